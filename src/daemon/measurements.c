// SPDX-License-Identifier: MIT
// Starts, reports, ends and expires measurements.
#include "daemon/measurements.h"

#include <gnutls/gnutls.h>
#include <string.h>
#include <sys/random.h>

#include "base/clock.h"

static void end(struct open_measurement *open)
{
    if (open->measurement)
        measurement_free(TAKE(open->measurement));
}

static void expire(struct measurements *all, uint64_t now_ns)
{
    for (size_t i = 0; i < ARRAY_SIZE(all->open); i++)
        if (all->open[i].expires_ns <= now_ns)
            end(&all->open[i]);
}

// The measurement that a request is about, or a free entry for the one it starts.
static int find(struct measurements *all, const struct measure_request *request,
                struct open_measurement **found)
{
    bool starting = request->verb == MEASURE_START;

    for (struct open_measurement *open = all->open; open < all->open + MEASURE_MAX_OPEN; open++) {
        if (starting
                ? !open->measurement
                : open->measurement && !gnutls_memcmp(open->id, request->id, sizeof(open->id))) {
            *found = open;
            return 0;
        }
    }
    return starting ? -ENOSPC : -ENOENT;
}

static bool take_allowance(struct measurements *all, uint64_t now_ns)
{
    uint64_t paid_until_ns = MAX(all->paid_until_ns, now_ns) + NS_PER_S / MEASURE_MAX_PER_S;

    if (all->nr_queued == MEASURE_MAX_WAITING || paid_until_ns > now_ns + NS_PER_S)
        return false;
    all->paid_until_ns = paid_until_ns;
    return true;
}

void measurements_ask(struct measurements *all, const struct measure_request *request,
                      uint32_t tick_ns, uint64_t now_ns)
{
    struct open_measurement *open = NULL;
    int result;

    expire(all, now_ns);
    result = find(all, request, &open);
    if (result == 0 && request->verb == MEASURE_END) {
        end(open);
    } else if (result == 0 && take_allowance(all, now_ns)) {
        // A running vCPU's counts are as old as its CPU's last tick.
        uint64_t due_ns = now_ns + tick_ns + tick_ns / 4 + MEASUREMENTS_MARGIN_NS;

        all->queue[all->nr_queued++] = (struct queued_request){*request, due_ns};
        if (request->verb != MEASURE_START)
            open->expires_ns = due_ns + open->lifetime_s * NS_PER_S;
        return;
    } else if (result == 0) {
        result = -EAGAIN;
    }
    all->answer(all->context, &(struct measure_answer){.tag = request->tag, .result = result},
                NULL);
}

uint64_t measurements_due_ns(const struct measurements *all)
{
    if (!all->nr_queued)
        return UINT64_MAX;
    return MAX(all->queue[0].due_ns, all->collected_ns + MEASUREMENTS_SPACING_NS);
}

static int start(struct measurements *all, struct open_measurement *open,
                 const struct measure_request *request, struct measure_answer *answer)
{
    int result = getentropy(open->id, sizeof(open->id)) < 0
                     ? -errno
                     : measurement_start(all->collector, &open->measurement);

    if (result < 0)
        return result;
    open->lifetime_s = answer->lifetime_s = request->lifetime_s;
    open->expires_ns = all->collected_ns + open->lifetime_s * NS_PER_S;
    memcpy(answer->id, open->id, sizeof(answer->id));
    return 0;
}

static void fulfil(struct measurements *all, const struct measure_request *request, int result)
{
    struct measure_answer answer = {.tag = request->tag};
    struct open_measurement *open = NULL;
    const struct snapshot *report = NULL;
    struct measurement *next = NULL;

    if (result == 0)
        result = find(all, request, &open);
    // A lap's successor starts first, since that call would invalidate the report.
    if (result == 0 && request->verb == MEASURE_LAP)
        result = measurement_start(all->collector, &next);
    if (result == 0)
        result = request->verb == MEASURE_START ? start(all, open, request, &answer)
                                                : measurement_report(open->measurement, &report);
    answer.result = result;
    // A lap whose report was lost must go on, or the next would leave a gap.
    if (result == 0)
        answer.result = result = all->answer(all->context, &answer, report);
    if (result < 0)
        all->answer(all->context, &answer, NULL);
    if (next && result == 0) {
        end(open);
        open->measurement = next;
    } else if (next) {
        measurement_free(next);
    }
}

void measurements_collected(struct measurements *all, int result, uint64_t began_ns)
{
    unsigned int done = 0;

    all->collected_ns = began_ns;
    // The causes that have a meaning of their own in an answer must not come from the hypervisor.
    for (; done < all->nr_queued && all->queue[done].due_ns <= began_ns; done++)
        fulfil(all, &all->queue[done].request, result < 0 ? -EIO : 0);
    all->nr_queued -= done;
    memmove(all->queue, all->queue + done, all->nr_queued * sizeof(*all->queue));
    expire(all, began_ns);
}

void measurements_drop_requests(struct measurements *all)
{
    all->nr_queued = 0;
}

void measurements_release(struct measurements *all)
{
    expire(all, UINT64_MAX);
}
