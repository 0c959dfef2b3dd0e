// SPDX-License-Identifier: MIT
// Drives the hypervisor: puts plans in force without losing a count, and runs each collection.
#include <string.h>

#include "base/log.h"
#include "collector/collector-private.h"
#include "collector/request.h"

// Guests that run this long on one kind of core cannot have spent all of it in Xen.
#define STALL_NS (100 * NS_PER_MS)

static void regime_free(struct regime *regime)
{
    if (!regime)
        return;
    free(regime->part);
    free(regime->sum);
    layout_free(regime->layout);
    free(regime);
}
DEFINE_CLEANUP(struct regime *, regime_free)

static int regime_new(struct hv *hv, const struct plan_request *request, struct regime **out,
                      struct error *error)
{
    CLEANUP(regime_free) struct regime *regime = calloc(1, sizeof(*regime));
    struct plan *plan;
    int ret;

    if (!regime)
        return error_no_memory(error);
    ret = hv->ops->describe(hv, plan_request_excluded(request), &regime->host, error);
    if (ret < 0)
        return ret;
    ret = plan_make(request, &regime->host, &plan, error);
    if (ret < 0)
        return ret;
    if (layout_new(plan, &regime->layout) < 0)
        return error_no_memory(error);
    regime->part = tally_new(regime->layout);
    regime->sum = tally_new(regime->layout);
    if (!regime->part || !regime->sum)
        return error_no_memory(error);
    *out = TAKE(regime);
    return 0;
}

int collector_new(struct hv *hv, struct collector **out)
{
    struct collector *collector = calloc(1, sizeof(*collector));

    if (!collector)
        return -ENOMEM;
    collector->hv = hv;
    *out = collector;
    return 0;
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    roster_clear(&collector->roster);
    regime_free(collector->regime);
    regime_free(collector->successor);
    plan_request_free(collector->request);
    free(collector->imitations);
    free(collector->buffer.data);
    free(collector);
}

static void set_status(struct collector *collector, enum hv_status status)
{
    if (status == collector->status)
        return;
    collector->status = status;
    if (status == HV_OK)
        log_info("the PMU is available again");
    else
        log_warning("%s", hv_status_remedy(status));
}

static void watch_for_stall(struct collector *collector)
{
    const struct intake *guests = &collector->roster.intakes[XEN_HPMU_RECORD_vcpu];
    const struct layout *layout = collector->regime->layout;
    const char *stalled = NULL;

    for (unsigned int i = 0; i < layout->nr_cores; i++) {
        unsigned int word = layout->cores[i].cycles_word;

        if (!word)
            continue;
        if (guests->counts[i][word - 1] != collector->cycles[i]) {
            collector->cycles[i] = guests->counts[i][word - 1];
            collector->cycles_grew_ns[i] = guests->ns[i];
        }
        if (guests->ns[i] - collector->cycles_grew_ns[i] >= STALL_NS)
            stalled = layout->cores[i].plan->name;
    }
    if (stalled && !collector->stalled)
        log_warning("guests run on the %s CPUs, yet the PMU counts no cycles; check that the "
                    "firmware, or a hypervisor beneath Xen, lets it count",
                    stalled);
    collector->stalled = stalled;
}

static int imitate_records(struct collector *collector, const struct hv_domain *domains,
                           size_t count, struct hv_records *records)
{
    if (count > collector->max_imitations) {
        void *grown =
            reallocarray(collector->imitations, 2 * count, sizeof(*collector->imitations));

        if (!grown)
            return -ENOMEM;
        collector->imitations = grown;
        collector->max_imitations = 2 * count;
    }
    roster_imitate_records(&collector->roster, domains, count, collector->imitations);
    records->data = collector->imitations;
    records->size_bytes = count * sizeof(*collector->imitations);
    return 0;
}

// Brings the roster up to date under the present regime.
static int gather(struct collector *collector, uint64_t now_ns, struct error *error)
{
    const struct regime *regime = collector->regime;
    bool has_driver = regime->host.status != HV_NO_DRIVER;
    struct hv_records records = {.status = HV_NO_DRIVER};
    struct hv *hv = collector->hv;
    const struct hv_domain *domains;
    size_t count;
    int ret = has_driver ? hv->ops->read(hv, regime->epoch, &records, error) : 0;

    if (ret < 0)
        return ret;
    ret = hv->ops->list(hv, &domains, &count, error);
    if (ret < 0)
        return ret;
    if (!has_driver && imitate_records(collector, domains, count, &records) < 0)
        return error_no_memory(error);
    ret = roster_update(&collector->roster, regime->layout, &records, collector->history.latest,
                        now_ns, error);
    if (ret < 0)
        return ret;

    set_status(collector, hv_counting_status(&regime->host, records.status));
    collector->halted = records.halted;
    watch_for_stall(collector);
    return roster_match(&collector->roster, domains, count) < 0 ? error_no_memory(error) : 0;
}

static void log_new_notes(const struct plan *plan, const struct plan *old)
{
    for (unsigned int i = 0; i < plan->nr_notes; i++) {
        bool known = false;

        for (unsigned int j = 0; old && !known && j < old->nr_notes; j++)
            known = strcmp(plan->notes[i], old->notes[j]) == 0;
        if (!known)
            log_info("%s", plan->notes[i]);
    }
}

static void enthrone_successor(struct collector *collector)
{
    struct regime *old = collector->regime;

    collector->regime = TAKE(collector->successor);
    collector->buffer.plan_bytes = 0;
    log_new_notes(collector->regime->layout->plan, old ? old->layout->plan : NULL);
    regime_free(old);
}

// Reads the last counts of the present regime, and passes the totals on to its successor. After a
// failure it can be tried again, for as long as the hypervisor is not configured anew.
static int hand_over(struct collector *collector, uint64_t now_ns, struct error *error)
{
    const struct regime *old = collector->regime, *new = collector->successor;
    bool same_epoch = old && old->epoch == new->epoch;
    int ret = 0;

    if (same_epoch && layout_same_totals(old->layout, new->layout)) {
        enthrone_successor(collector);
        return 0;
    }

    // If someone else has had the counters meanwhile, those counts are gone for good.
    if (old && (ret = gather(collector, now_ns, error)) < 0 && ret != -ESTALE)
        return ret;
    if (roster_move(&collector->roster, old ? old->layout : NULL, new->layout, same_epoch) < 0)
        return error_no_memory(error);
    collector->nr_moves++;
    if (!same_epoch) {
        memset(collector->cycles, 0, sizeof(collector->cycles));
        memset(collector->cycles_grew_ns, 0, sizeof(collector->cycles_grew_ns));
    }
    enthrone_successor(collector);

    // The window opens now, if there are readings to open it with, or else at the next collection.
    if (!old)
        ret = gather(collector, now_ns, error);
    if (ret < 0)
        history_clear(&collector->history);
    else
        history_restart(&collector->history, now_ns);
    return 0;
}

static bool counts_alike(const struct regime *a, const struct regime *b)
{
    return (a->host.status == HV_NO_DRIVER) == (b->host.status == HV_NO_DRIVER) &&
           memcmp(&a->layout->plan->config, &b->layout->plan->config,
                  sizeof(struct xen_hpmu_config)) == 0;
}

// Once the hypervisor has a new configuration there is no way back that keeps every count. So from
// there on this succeeds, and leaves what it could not finish to the next collection.
static int start(struct collector *collector, const struct plan_request *request, bool resume,
                 uint64_t now_ns, struct error *error)
{
    CLEANUP(regime_free) struct regime *regime = NULL;
    bool configured = false;
    int ret;

    if (collector->successor && (ret = hand_over(collector, now_ns, error)) < 0)
        return ret;
    ret = regime_new(collector->hv, request, &regime, error);
    if (ret < 0)
        return ret;

    if (collector->regime && !resume && counts_alike(collector->regime, regime)) {
        regime->epoch = collector->regime->epoch;
    } else if (regime->host.status != HV_NO_DRIVER) {
        ret = collector->hv->ops->configure(collector->hv, &regime->layout->plan->config,
                                            &regime->epoch, error);
        if (ret < 0)
            return ret;
        configured = true;
    }

    collector->successor = TAKE(regime);
    ret = hand_over(collector, now_ns, error);
    if (ret < 0 && !configured) {
        regime_free(TAKE(collector->successor));
        return ret;
    }
    return 0;
}

int collector_apply(struct collector *collector, const struct plan_request *request,
                    const struct collector_settings *settings, uint64_t now_ns, struct error *error)
{
    int ret = start(collector, request, collector->displaced, now_ns, error);
    struct plan_request *old = collector->request;

    if (ret < 0)
        return ret;
    collector->request = plan_request_ref(request);
    plan_request_free(old);
    collector->settings = *settings;
    return 0;
}

static int refresh(struct collector *collector, uint64_t now_ns, struct error *error)
{
    int ret = collector->successor ? hand_over(collector, now_ns, error) : 0;

    return ret < 0 ? ret : gather(collector, now_ns, error);
}

int collector_collect(struct collector *collector, uint64_t now_ns,
                      const struct snapshot **snapshot, struct error *error)
{
    struct view view = {0};
    int ret;

    if (!collector->request)
        return error_set(error, -EINVAL, "there is no plan to collect by");
    ret = refresh(collector, now_ns, error);
    collector->displaced = ret == -ESTALE;
    if (ret == 0 && collector->halted && collector->status == HV_OK) {
        ret = start(collector, collector->request, true, now_ns, error);
        if (ret == 0)
            ret = refresh(collector, now_ns, error);
    }
    if (ret < 0)
        return ret;

    view.domains = collector->roster.listed;
    view.nr_domains = collector->roster.nr_listed;
    view.window = history_advance(&collector->history, now_ns, collector->settings.interval_ns,
                                  collector->settings.window_ns);
    ret = snapshot_write(collector, &view, snapshot);
    if (ret == -E2BIG)
        return error_set(error, ret,
                         "a snapshot would exceed %u MiB; count fewer events or metrics",
                         SNAPSHOT_MAX_BYTES >> 20);
    return ret < 0 ? error_no_memory(error) : 0;
}
