// SPDX-License-Identifier: MIT
// Confines the HTTP process, and joins its server to the channel and the boards.
#include "daemon/frontend.h"

#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/log.h"
#include "daemon/board.h"
#include "daemon/channel.h"
#include "daemon/sandbox.h"
#include "exporter/api.h"
#include "exporter/process.h"

#define CHANNEL STDIN_FILENO
#define OWN_MAPPING_BYTES (128 << 10)

struct subscription {
    struct board board;
    struct buffer copy;
    uint64_t version;
};

struct frontend {
    struct subscription health, snapshot;
    struct routes routes;
};

static int refresh(struct subscription *subscription)
{
    return board_read(&subscription->board, &subscription->copy, &subscription->version);
}

static int look(void *context, struct view *view)
{
    struct frontend *frontend = context;
    struct subscription *snapshot = &frontend->snapshot;
    // The health is posted last, so the snapshot is at least as new as it says.
    int result = refresh(&frontend->health);

    if (result >= 0)
        result = refresh(snapshot);
    if (result > 0 && !snapshot_valid(snapshot->copy.data, snapshot->copy.size)) {
        snapshot->version = 0;
        result = -EBADMSG;
    }
    if (result < 0)
        return result;
    memcpy(&view->health, frontend->health.copy.data, sizeof(view->health));
    view->version = snapshot->version;
    view->snapshot = snapshot->version ? (const void *)snapshot->copy.data : NULL;
    view->age_ns = view->snapshot ? clock_now_ns() - view->snapshot->taken_ns : 0;
    return 0;
}

static int measure(void *context, const struct measure_request *request)
{
    (void)context;
    return channel_send_appeal(CHANNEL,
                               &(struct appeal){.kind = APPEAL_MEASURE, .request = *request});
}

static int obey(struct frontend *frontend, const struct notice *notice, struct error *error)
{
    switch (notice->kind) {
    case NOTICE_BOARDS:
        if (notice->nr_fds != 2 ||
            board_attach(&frontend->health.board, notice->fds[0], sizeof(struct health)) < 0 ||
            board_attach(&frontend->snapshot.board, notice->fds[1], SNAPSHOT_MAX_BYTES) < 0)
            return error_set(error, -ENOMEM, "cannot map the shared memory");
        close(notice->fds[0]);
        close(notice->fds[1]);
        return 0;
    case NOTICE_SETTINGS:
        if (!notice->attachment)
            return error_set(error, -EMFILE, "too few descriptors are left to take new settings");
        return http_configure(notice->attachment, notice->fds, notice->nr_fds, error);
    case NOTICE_ANSWER:
        routes_measured(&frontend->routes, &notice->answer, notice->attachment);
    }
    return 0;
}

// Returns 0 once the privileged process has gone.
static int serve(struct frontend *frontend, struct error *error)
{
    for (uint64_t heartbeat_ns = 0;;) {
        struct notice notice;
        int result;

        if (clock_now_ns() >= heartbeat_ns) {
            channel_send_appeal(CHANNEL, &(struct appeal){.kind = APPEAL_HEARTBEAT});
            heartbeat_ns = clock_now_ns() + CHANNEL_HEARTBEAT_NS;
        }
        if (!http_step(CHANNEL, heartbeat_ns))
            continue;
        result = channel_receive_notice(CHANNEL, &notice);
        if (result == -EPIPE)
            return 0;
        if (result < 0)
            return error_set(error, result, "cannot read a message: %s", strerror(-result));
        result = obey(frontend, &notice, error);
        notice_release_attachment(&notice);
        if (result < 0)
            return result;
    }
}

static int start(struct frontend *frontend, struct error *error)
{
    static const struct routes_ops ops = {look, measure, http_replied};
    int result;

    frontend->routes.ops = &ops;
    frontend->routes.context = frontend;
    close(FRONTEND_BINARY_FD);
    prctl(PR_SET_NAME, FRONTEND_NAME);
    // Left to itself, malloc raises this until freed pages stay in the heap.
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    // These two read files on first use.
    tzset();
    json_object_seed(0);

    http_claim_descriptors();
    result = process_watch(error);
    if (result == 0)
        result = sandbox_drop_privileges(error);
    // After the change of user, which clears it. An earlier death shows on the channel.
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
    if (result == 0)
        result = http_start(&frontend->routes, error);
    return result < 0 ? result : sandbox_filter_system_calls(error);
}

void frontend_main(void)
{
    static struct frontend frontend;
    struct error error;
    int result = start(&frontend, &error);

    if (result == 0)
        result = serve(&frontend, &error);
    if (result < 0)
        log_error("%s", error.text);
    // Libraries' exit handlers may make calls that the filter forbids.
    _exit(result < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}
