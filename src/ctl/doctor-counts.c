// SPDX-License-Identifier: MIT
// doctor's last check: where and how often to run the loop, and what to say of the result.
#include <math.h>
#include <sched.h>

#include "ctl/cell.h"
#include "ctl/doctor-loop.h"
#include "ctl/doctor.h"
#include "ctl/document.h"

#define LINK "counts"
#define MAX_VCPUS 4
#define MAX_ATTEMPTS 3
#define REPORT_IT "; please report this, with all of this output"

static const char *obstacle(const struct doctor *doctor)
{
    if (doctor->broken)
        return "a link above is broken";
    if (document_is_simulated(doctor->host))
        return "a simulated host runs no code";
    if (!client_is_local(doctor->client) || !loop_can_run())
        return "the loop must run in dom0 of the daemon's host, so run doctor there";
    return NULL;
}

static void say_no_instructions(struct doctor *doctor, const struct loop_sample *sample)
{
    CLEANUP(json_decref) json_t *offer = NULL;
    struct error ignored;
    bool offered = false;
    json_t *core;
    size_t i;

    client_call(doctor->client, "GET", &offer, &ignored, "events");
    json_array_foreach(json_object_get(offer, "cores"), i, core)
        offered |= document_find(core, "events", "name", "inst_retired") != NULL;
    if (!isnan(sample->cycles))
        doctor_say(doctor, "cycles", OUTCOME_OK, "%.2f GHz while the loop ran, which is plausible",
                   sample->cycles / sample->running_s / 1e9);
    doctor_say(doctor, LINK, OUTCOME_UNCHECKED, "%s",
               offered ? "instructions are not counted exactly; add inst_retired to `pinned`"
                       : "this core has no instruction event; QEMU has one only with -icount");
}

static void say_verdict(struct doctor *doctor, int vcpu, const struct loop_sample *sample,
                        enum loop_verdict verdict)
{
    static const struct {
        enum outcome outcome;
        const char *remark;
    } verdicts[] = {
        [LOOP_AGREES] = {OUTCOME_OK, ""},
        [LOOP_DISTURBED] = {OUTCOME_UNCHECKED, ", but the vCPU had too much other work for that to "
                                               "tell; try again when dom0 is quieter"},
        [LOOP_UNCOUNTED] = {OUTCOME_UNCHECKED, ", but it ran on a CPU that is not counted; move it "
                                               "with `xl vcpu-pin`"},
        [LOOP_TOO_FEW] = {OUTCOME_BROKEN, ", so events are being lost" REPORT_IT},
        [LOOP_TOO_MANY] = {OUTCOME_BROKEN, ", more than other work explains" REPORT_IT},
        [LOOP_BAD_CLOCK] = {OUTCOME_BROKEN, ", and no core has such a clock" REPORT_IT},
    };
    char instructions[96] = "no count of instructions", clock[32] = "";

    if (verdict == LOOP_NO_INSTRUCTIONS) {
        say_no_instructions(doctor, sample);
        return;
    }
    if (!isnan(sample->instructions))
        snprintf(instructions, sizeof(instructions), "%s (%+.2f%%)",
                 cell_grouped(llround(sample->instructions)).text,
                 100 * (sample->instructions / LOOP_INSTRUCTIONS - 1));
    if (!isnan(sample->cycles))
        snprintf(clock, sizeof(clock), " at %.2f GHz", sample->cycles / sample->running_s / 1e9);
    doctor_say(doctor, LINK, verdicts[verdict].outcome, "vCPU %d: %s%s%s", vcpu, instructions,
               clock, verdicts[verdict].remark);
}

// Returns whether another vCPU is worth trying.
static bool check_vcpu(struct doctor *doctor, int vcpu, json_t *proven_cores)
{
    enum loop_verdict verdict = LOOP_DISTURBED;
    struct loop_sample sample = {0};
    struct error error;

    // Other work only adds to a count, so one attempt that agrees is proof.
    for (int attempt = 0;
         attempt < MAX_ATTEMPTS && (verdict == LOOP_DISTURBED || verdict == LOOP_TOO_MANY);
         attempt++) {
        CLEANUP(json_decref) json_t *cores = json_object();

        if (loop_measure(doctor->client, vcpu, &sample, cores, &error) < 0) {
            doctor_say(doctor, LINK, OUTCOME_BROKEN, "%s", error.text);
            return false;
        }
        verdict = loop_judge(&sample);
        if (verdict == LOOP_AGREES && json_object_update(proven_cores, cores) == 0)
            doctor->proven = true;
    }
    say_verdict(doctor, vcpu, &sample, verdict);
    return verdict != LOOP_NO_INSTRUCTIONS;
}

// Spread from the first to the last, since vCPUs that are pinned to different cores lie apart.
static void check_vcpus(struct doctor *doctor, const cpu_set_t *allowed, json_t *proven_cores)
{
    int count = CPU_COUNT(allowed), wanted = MIN(count, MAX_VCPUS), seen = 0, done = 0;

    for (size_t vcpu = 0; vcpu < CPU_SETSIZE && done < wanted; vcpu++) {
        if (!CPU_ISSET(vcpu, allowed) || seen++ != done * (count - 1) / MAX(wanted - 1, 1))
            continue;
        if (!check_vcpu(doctor, (int)vcpu, proven_cores))
            break;
        done++;
    }
}

void doctor_check_counts(struct doctor *doctor)
{
    CLEANUP(json_decref) json_t *proven_cores = json_object();
    const json_t *hypervisor = json_object_get(doctor->host, "hypervisor");
    cpu_set_t allowed;
    json_t *core;
    size_t i;

    if (obstacle(doctor)) {
        doctor_say(doctor, LINK, OUTCOME_UNCHECKED, "%s", obstacle(doctor));
        return;
    }
    if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0) {
        doctor_say(doctor, LINK, OUTCOME_UNCHECKED, "cannot list dom0's vCPUs: %m");
        return;
    }
    printf("\nA loop of %s instructions, which may count from %+g%% to %+g%%:\n",
           cell_grouped((long long)LOOP_INSTRUCTIONS).text, -100 * LOOP_SHORTFALL,
           100 * LOOP_EXCESS);
    fflush(stdout);
    check_vcpus(doctor, &allowed, proven_cores);

    json_array_foreach(json_object_get(hypervisor, "cores"), i, core)
        if (doctor->proven && !json_object_get(proven_cores, document_text(core, "core")))
            doctor_say(doctor, LINK, OUTCOME_UNCHECKED,
                       "the loop was not proven on a %s; try again after `xl vcpu-pin 0 0 %.0f`",
                       document_text(core, "core"),
                       json_number_value(json_array_get(json_object_get(core, "cpus"), 0)));
}
