// SPDX-License-Identifier: MIT
// The loop of known length, its measurement, and the tolerances.
#include "ctl/doctor-loop.h"

#include <math.h>
#include <sched.h>
#include <string.h>

#include "base/clock.h"
#include "ctl/document.h"

#define FEATURES_PATH "/sys/hypervisor/properties/features"
#define XENFEAT_DOM0 11
#define NR_PARTS 1000
#define TURNS_PER_PART ((uint64_t)LOOP_INSTRUCTIONS / NR_PARTS / 2)
#define CORE_MIN_SHARE 0.1
#define LIFETIME_S 600

#ifdef __aarch64__
#define HAVE_LOOP true
#define LOOP_CODE "1: subs %0, %0, #1\n b.ne 1b"
#else
#define HAVE_LOOP false
#define LOOP_CODE ""
#endif

bool loop_can_run(void)
{
    FILE *file = fopen(FEATURES_PATH, "re");
    char features[32] = "";

    if (file) {
        if (!fgets(features, sizeof(features), file))
            *features = '\0';
        fclose(file);
    }
    return HAVE_LOOP && strtoull(features, NULL, 16) >> XENFEAT_DOM0 & 1;
}

// Returns the time that it would have taken undisturbed, going by the quickest of its parts. The
// kernel's own figure would include interrupts and, on some kernels, stolen time.
static double run_loop(void)
{
    uint64_t quickest_ns = UINT64_MAX, before_ns = clock_now_ns();

    for (int part = 0; part < NR_PARTS; part++) {
        uint64_t turns = TURNS_PER_PART, after_ns;

        __asm__ volatile(LOOP_CODE : "+r"(turns) : : "cc", "memory");
        after_ns = clock_now_ns();
        quickest_ns = MIN(quickest_ns, after_ns - before_ns);
        before_ns = after_ns;
    }
    return (double)quickest_ns * NR_PARTS / NS_PER_S;
}

static double exact_count(const json_t *core, const char *event, const char *mode)
{
    json_t *count;
    size_t i;

    json_array_foreach(json_object_get(core, "events"), i, count)
        if (document_has(count, "event", event) && document_has(count, "mode", mode) &&
            document_flag(count, "exact"))
            return document_number(count, "count");
    return NAN;
}

// The loop is in user space, so that mode alone is the closer measure where it is counted.
static double count_of(const json_t *core, const char *event)
{
    return fmin(exact_count(core, event, "user"), exact_count(core, event, "guest"));
}

static int read_sample(const json_t *report, int vcpu, struct loop_sample *sample, json_t *cores,
                       struct error *error)
{
    const json_t *dom0 = json_array_get(json_object_get(report, "domains"), 0);
    json_t *usage, *core;
    size_t i, j;

    json_array_foreach(json_object_get(dom0, "vcpus"), i, usage) {
        if (document_number(usage, "vcpu") != vcpu)
            continue;
        sample->running_s = document_number(usage, "cpu_seconds");
        sample->uncounted_s = document_number(usage, "uncounted_seconds");
        json_array_foreach(json_object_get(usage, "cores"), j, core) {
            double instructions = count_of(core, "inst_retired");

            sample->instructions += instructions;
            sample->cycles += count_of(core, "cpu_cycles");
            if (instructions >= CORE_MIN_SHARE * LOOP_INSTRUCTIONS &&
                json_object_set_new(cores, document_text(core, "core"), json_true()) < 0)
                return error_no_memory(error);
        }
        return 0;
    }
    return error_set(error, -ENOENT, "xenpmud has no record of dom0's vCPU %d", vcpu);
}

int loop_measure(struct client *client, int vcpu, struct loop_sample *sample, json_t *cores,
                 struct error *error)
{
    CLEANUP(json_decref) json_t *started = NULL;
    CLEANUP(json_decref) json_t *report = NULL;
    struct error ignored;
    cpu_set_t only;
    int result;

    // Linux numbers its CPUs as Xen numbers the vCPUs.
    CPU_ZERO(&only);
    CPU_SET((size_t)vcpu, &only);
    if (sched_setaffinity(0, sizeof(only), &only) < 0)
        return error_set(error, -errno, "cannot move to vCPU %d: %m", vcpu);
    result = client_call(client, "POST", &started, error, "measurements?lifetime=%d", LIFETIME_S);
    if (result < 0)
        return result;

    *sample = (struct loop_sample){.loop_s = run_loop()};
    result =
        client_call(client, "GET", &report, error,
                    "measurements/%s?domain=0&detail=vcpus&metrics=", document_text(started, "id"));
    client_call(client, "DELETE", NULL, &ignored, "measurements/%s", document_text(started, "id"));
    return result ?: read_sample(report, vcpu, sample, cores, error);
}

enum loop_verdict loop_judge(const struct loop_sample *sample)
{
    double excess = sample->instructions / LOOP_INSTRUCTIONS - 1;
    double other_work = fmax(0, sample->running_s / sample->loop_s - 1);

    if (sample->uncounted_s > 0)
        return LOOP_UNCOUNTED;
    // The cycles cover at least the loop, and at most all that the vCPU ran.
    if (sample->cycles < LOOP_MIN_CLOCK_HZ * sample->loop_s ||
        sample->cycles > LOOP_MAX_CLOCK_HZ * sample->running_s)
        return LOOP_BAD_CLOCK;
    if (isnan(excess))
        return LOOP_NO_INSTRUCTIONS;
    if (excess < -LOOP_SHORTFALL)
        return LOOP_TOO_FEW;
    if (excess <= LOOP_EXCESS)
        return LOOP_AGREES;
    return excess <= LOOP_EXCESS + LOOP_MAX_SPEEDUP * other_work ? LOOP_DISTURBED : LOOP_TOO_MANY;
}
