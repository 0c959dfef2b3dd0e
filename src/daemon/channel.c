// SPDX-License-Identifier: MIT
// Sends and receives messages. An attachment travels as a memfd, after the other descriptors.
#include "daemon/channel.h"

#include <sys/mman.h>

struct wire_notice {
    uint32_t kind;
    uint32_t nr_fds;
    uint64_t attachment_bytes;
    struct measure_answer answer;
};

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE((CHANNEL_MAX_FDS + 1) * sizeof(int))];
};

int channel_send_appeal(int channel, const struct appeal *appeal)
{
    return send(channel, appeal, sizeof(*appeal), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

static int check_size(ssize_t received, size_t expected)
{
    if (received == 0 || (received < 0 && errno == ECONNRESET))
        return -EPIPE;
    if (received < 0)
        return -errno;
    return (size_t)received == expected ? 0 : -EPROTO;
}

static bool is_valid(const struct appeal *appeal)
{
    const struct measure_request *request = &appeal->request;

    if (appeal->zero || (appeal->kind != APPEAL_HEARTBEAT && appeal->kind != APPEAL_MEASURE))
        return false;
    if (appeal->kind == APPEAL_MEASURE && request->verb == MEASURE_START)
        return request->lifetime_s >= 1 && request->lifetime_s <= MEASURE_MAX_LIFETIME_S;
    return request->verb < MEASURE_VERB_COUNT && !request->lifetime_s;
}

// With no room for control data, the kernel discards any descriptor that comes along.
int channel_receive_appeal(int channel, struct appeal *appeal)
{
    int result = check_size(recv(channel, appeal, sizeof(*appeal), MSG_DONTWAIT | MSG_TRUNC),
                            sizeof(*appeal));

    return result == 0 && !is_valid(appeal) ? -EPROTO : result;
}

int channel_send_notice(int channel, const struct notice *notice)
{
    struct wire_notice wire = {notice->kind, notice->nr_fds, notice->attachment_bytes,
                               notice->answer};
    struct iovec part = {&wire, sizeof(wire)};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    size_t fd_bytes = notice->nr_fds * sizeof(int);
    union control control = {.bytes = ""};
    CLEANUP(close) int attachment = -1;

    memcpy(CMSG_DATA(&control.header), notice->fds, fd_bytes);
    if (notice->attachment_bytes) {
        attachment = memfd_create("xenpmud-attachment", MFD_CLOEXEC);
        if (attachment < 0)
            return -errno;
        if (write(attachment, notice->attachment, notice->attachment_bytes) !=
            (ssize_t)notice->attachment_bytes)
            return -ENOMEM;
        memcpy(CMSG_DATA(&control.header) + fd_bytes, &attachment, sizeof(int));
        fd_bytes += sizeof(int);
    }
    if (fd_bytes) {
        control.header.cmsg_len = CMSG_LEN(fd_bytes);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(fd_bytes);
    }
    return sendmsg(channel, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

static void map_attachment(struct notice *notice, int fd, size_t size_bytes)
{
    void *memory = mmap(NULL, size_bytes, PROT_READ, MAP_PRIVATE, fd, 0);

    if (memory != MAP_FAILED) {
        notice->attachment = memory;
        notice->attachment_bytes = size_bytes;
    }
    close(fd);
}

int channel_receive_notice(int channel, struct notice *notice)
{
    struct wire_notice wire;
    struct iovec part = {&wire, sizeof(wire)};
    union control control;
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    int result = check_size(recvmsg(channel, &message, MSG_DONTWAIT), sizeof(wire));
    size_t count = 0;

    if (result < 0)
        return result;
    *notice = (struct notice){.kind = wire.kind, .answer = wire.answer};
    if (CMSG_FIRSTHDR(&message))
        count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (size_t i = 0; i < count; i++) {
        int fd;

        memcpy(&fd, CMSG_DATA(&control.header) + i * sizeof(int), sizeof(int));
        if (i < wire.nr_fds)
            notice->fds[notice->nr_fds++] = fd;
        else
            map_attachment(notice, fd, wire.attachment_bytes);
    }
    return 0;
}

void notice_release_attachment(struct notice *notice)
{
    if (notice->attachment)
        munmap((void *)TAKE(notice->attachment), notice->attachment_bytes);
}
