// SPDX-License-Identifier: MIT
// Joins the sampler, the pace, the watch on this domain's threads and the recorder.
#include "profiler/session.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "collector/events.h"
#include "profiler/build-id.h"
#include "profiler/pace.h"
#include "profiler/pprof.h"
#include "profiler/task-watch.h"

struct session {
    struct hv *hv;
    struct recorder *recorder;
    struct task_watch *watch; // NULL if programs cannot be told apart
    struct sampler *sampler;
    struct pace pace;
    struct session_status status;
    uint64_t started_ns;
    uint64_t started_date_ns;
};

// A kind of core that lacks the event is left out, as long as another has it.
static int choose_events(const struct hv_host *host, const char *text,
                         struct xen_hpmu_sampling *sampling, uint16_t *number, struct error *error)
{
    int result = error_set(error, -ENOSPC, "cannot sample: every CPU is quiet or excluded");
    struct error lacking = {""};

    for (unsigned int class = 0; class < host->pmu.nr_classes; class ++) {
        struct xen_hpmu_event *event = &sampling->events[class];

        if (!(host->pmu.classes[class].flags & XEN_HPMU_CLASS_probed))
            continue;
        if (event_resolve(host, class, text, event, error) < 0) {
            lacking = *error;
            continue;
        }
        if (!strchr(text, ':'))
            event->modes |= XEN_HPMU_MODE_hypervisor;
        *number = event->number;
        result = 0;
    }
    if (!result && lacking.text[0])
        log_warning("%s, so its CPUs are not sampled", lacking.text);
    return result;
}

static int prepare(struct session *session, const struct session_request *request,
                   struct xen_hpmu_sampling *sampling, struct error *error)
{
    struct hv_host host = {0};
    uint16_t number = 0;
    int result = hv_open_xen(&session->hv, error)
                     ?: session->hv->ops->describe(session->hv, &request->excluded, &host, error);

    if (result < 0)
        return result;
    if (host.status != HV_OK)
        return error_set(error, -ENOTSUP, "cannot sample: %s", hv_status_remedy(host.status));

    result = choose_events(&host, request->event, sampling, &number, error);
    if (result < 0)
        return result;
    if (request->period)
        pace_fix_period(&session->pace, request->period);
    else
        pace_fix_frequency(&session->pace, request->frequency_hz, number);

    const struct recorder_request wanted = {
        .hv = session->hv,
        .event = request->event,
        .stacks = request->stacks,
        .domains = request->domains,
        .nr_domains = request->nr_domains,
    };

    return recorder_new(&wanted, &session->recorder, error);
}

int session_start(const struct session_request *request, struct session **out, struct error *error)
{
    CLEANUP(session_free) struct session *session = calloc(1, sizeof(*session));
    struct xen_hpmu_sampling sampling = {
        .flags = request->stacks ? XEN_HPMU_SAMPLING_stacks : 0,
        .excluded = request->excluded,
    };
    int result = session ? prepare(session, request, &sampling, error) : error_no_memory(error);

    if (result < 0)
        return result;
    if (task_watch_open(recorder_tasks(session->recorder), &session->watch, error) < 0)
        log_warning("this domain's programs cannot be told apart: %s", error->text);

    result = sampler_start(&sampling, session->pace.period, &session->sampler, error);
    if (result < 0)
        return result;
    session->started_ns = clock_now_ns();
    session->started_date_ns = clock_read_ns(CLOCK_REALTIME);
    session->status.drain_ns = session->pace.drain_ns;
    session->status.nr_cpus = sampler_nr_cpus(session->sampler);
    *out = TAKE(session);
    return 0;
}

int session_drain(struct session *session, struct error *error)
{
    uint64_t elapsed_ns = clock_now_ns() - session->started_ns;
    struct sample_batch batch;
    int result = sampler_drain(session->sampler, session->pace.period, &batch, error);

    if (result < 0)
        return result;
    // After the samples, so that whatever came before any of them is known.
    if ((session->watch && task_watch_poll(session->watch) < 0) ||
        recorder_add(session->recorder, &batch) < 0)
        return error_no_memory(error);

    if (session->status.nr_cpus && !sampler_nr_cpus(session->sampler))
        log_warning("sampling has paused: xenpmud or a guest has taken the counters");
    pace_update(&session->pace, &batch, elapsed_ns - session->status.elapsed_ns);
    session->status = (struct session_status){
        .elapsed_ns = elapsed_ns,
        .samples = recorder_nr_samples(session->recorder),
        .lost = batch.lost,
        .throttled_ns = batch.throttled_ns,
        .nr_cpus = sampler_nr_cpus(session->sampler),
        .drain_ns = session->pace.drain_ns,
    };
    return 0;
}

const struct session_status *session_status(const struct session *session)
{
    return &session->status;
}

int session_save(struct session *session, const char *path, struct error *error)
{
    uint8_t id[SAMPLER_BUILD_ID_MAX_BYTES];
    char build_id[BUILD_ID_TEXT_BYTES];

    build_id_format(build_id, id, sampler_build_id(session->sampler, id));
    sampler_stop(TAKE(session->sampler));
    task_watch_close(TAKE(session->watch));

    struct profile *profile = recorder_finish(session->recorder, build_id);

    if (!profile)
        return error_no_memory(error);
    profile->start_ns = session->started_date_ns;
    profile->duration_ns = session->status.elapsed_ns;
    profile_warn(profile);
    return pprof_save(profile, path, error);
}

void session_free(struct session *session)
{
    if (!session)
        return;
    sampler_stop(session->sampler);
    task_watch_close(session->watch);
    recorder_free(session->recorder);
    hv_close(session->hv);
    free(session);
}
