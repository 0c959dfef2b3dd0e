// SPDX-License-Identifier: MIT
// The messages between the two processes, each of one fixed size, over a SOCK_SEQPACKET pair.
// Nothing here blocks. Snapshots and health go by way of boards instead.
#pragma once

#include "exporter/http.h"

#define CHANNEL_HEARTBEAT_NS (10 * NS_PER_S)
#define CHANNEL_MAX_FDS HTTP_MAX_LISTENERS

// All that the HTTP process can say to the privileged one.
struct appeal {
    enum {
        APPEAL_HEARTBEAT = 1,
        APPEAL_MEASURE
    } kind;
    uint32_t zero;
    struct measure_request request;
};

int channel_send_appeal(int channel, const struct appeal *);

// -EAGAIN: there is none. -EPIPE: the other side has gone. -EPROTO: it is not a valid appeal.
int channel_receive_appeal(int channel, struct appeal *);

enum notice_kind {
    NOTICE_BOARDS,   // descriptors: the health's board, then the snapshots'
    NOTICE_SETTINGS, // attachment: struct http_settings; descriptors: the listeners
    NOTICE_ANSWER,   // attachment: for a report, its snapshot
};

// What the privileged process says.
struct notice {
    enum notice_kind kind;
    struct measure_answer answer;
    unsigned int nr_fds;
    int fds[CHANNEL_MAX_FDS];
    const void *attachment;
    size_t attachment_bytes;
};

int channel_send_notice(int channel, const struct notice *);

// The caller owns the descriptors, and releases the attachment. If the process is out of
// descriptors or memory, they are missing from the notice.
int channel_receive_notice(int channel, struct notice *);
void notice_release_attachment(struct notice *);
