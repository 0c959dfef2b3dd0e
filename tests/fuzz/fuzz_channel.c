// SPDX-License-Identifier: MIT
// Whatever the HTTP process sends, the privileged one answers each valid request once, and never
// shows a measurement to someone who lacks its id.
//
// The input is a series of records: a byte of flags, a byte of delay, and an appeal.
#include "daemon/channel.h"
#include "daemon/measurements.h"
#include "support/rig.h"

enum {
    WRONG_SIZE = 1,
    KNOWS_ID = 2,
    TIDY = 4,
    COLLECT = 8,
    COLLECTION_FAILS = 16
};

static int pair[2], unanswered;
static uint8_t last_id[16];

// A request's tag says whether it was given an id.
static int check_answer(void *context, const struct measure_answer *answer,
                        const struct snapshot *report)
{
    (void)context;
    if (report && (!answer->tag || !snapshot_valid(report, report->size_bytes)))
        abort();
    if (answer->lifetime_s)
        memcpy(last_id, answer->id, sizeof(last_id));
    unanswered--;
    return 0;
}

static void send_appeal(uint8_t flags, const uint8_t *bytes)
{
    struct appeal appeals[2] = {0}, *appeal = appeals;

    memcpy(appeal, bytes, sizeof(*appeal));
    appeal->request.tag = flags & KNOWS_ID;
    if (flags & KNOWS_ID)
        memcpy(appeal->request.id, last_id, sizeof(last_id));
    else
        memset(appeal->request.id, bytes[0], sizeof(last_id)); // the fuzzer spies on comparisons
    if (flags & TIDY) {
        appeal->kind = APPEAL_MEASURE;
        appeal->zero = 0;
        appeal->request.verb %= MEASURE_VERB_COUNT;
        appeal->request.lifetime_s = appeal->request.verb == MEASURE_START;
    }
    send(pair[1], appeals, flags & WRONG_SIZE ? bytes[0] % sizeof(appeals) : sizeof(*appeal), 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const size_t record_bytes = 2 + sizeof(struct appeal);
    static struct rig *rig;
    struct measurements all = {.answer = check_answer};
    uint64_t now_ns = 0;

    if (!rig) {
        rig = rig_open("domains: [{name: web, rates: " RIG_RATES "}]", "");
        rig_run(rig, NS_PER_S);
        if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) < 0)
            abort();
    }
    all.collector = rig->collector;
    for (; size >= record_bytes; data += record_bytes, size -= record_bytes) {
        struct appeal appeal;

        now_ns += data[1] * data[1] * NS_PER_MS / 16;
        send_appeal(data[0], data + 2);
        if (channel_receive_appeal(pair[0], &appeal) == 0 && appeal.kind == APPEAL_MEASURE) {
            unanswered++;
            measurements_ask(&all, &appeal.request, XEN_HPMU_MIN_TICK_NS, now_ns);
        }
        if (data[0] & COLLECT)
            measurements_collected(&all, data[0] & COLLECTION_FAILS ? -EIO : 0, now_ns);
    }
    measurements_collected(&all, 0, now_ns + NS_PER_S);
    measurements_release(&all);
    if (unanswered)
        abort();
    return 0;
}
