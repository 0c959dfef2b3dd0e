// SPDX-License-Identifier: MIT
// Each life of a domain has images of its own, since a reboot moves its kernel.
#include "profiler/recorder.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/number.h"
#include "collector/plan.h"
#include "profiler/local.h"
#include "profiler/recent.h"
#include "profiler/resolve.h"

#define IDLE_DOMID 0x7fff
#define IDLE_NAME "idle"
#define XEN_IMAGE 0
#define CALL_BYTES 4
#define NOT_WANTED INT_MAX // as a stack's number
// KPTI's trampolines, and the vectors in them, span less than this.
#define TRAMPOLINE_BYTES 0x4000

struct domain {
    bool wanted;
    uint32_t name, domid;  // strings
    uint32_t stem;         // the string that its images' names start with
    uint32_t kernel, user; // images
    uint64_t vbar_lead;    // by how many votes its kernel's VBAR_EL1 is ahead
};

struct recorder {
    struct recorder_request request;
    struct profile *profile;
    struct aggregate aggregate;
    uint64_t nr_samples;
    struct intern lives; // a domain's generation and domid
    VECTOR(struct domain) domains;
    struct intern stems;
    bool listed; // during this batch
    struct local local;
    struct recent recent;
    int own_kernel; // its image, or -1
    VECTOR(const struct xen_hpmu_sample *) own_user_samples;
    // Strings, or 0 until they are needed:
    uint32_t modes[MODE_COUNT];
    uint32_t vcpus[XEN_HPMU_MAX_CPUS];
    uint32_t names[IDLE_DOMID + 1]; // the last that each domid was known by
};

// A domain that is gone by the time its samples are drained keeps the name that it was listed with.
static int list_domains(struct recorder *recorder, struct error *error)
{
    struct hv *hv = recorder->request.hv;
    const struct hv_domain *domains;
    size_t count;
    int result = hv->ops->list(hv, &domains, &count, error);

    for (size_t i = 0; !result && i < count; i++) {
        int name = domains[i].name
                       ? profile_add_string(recorder->profile, "%s", domains[i].name)
                       : profile_add_string(recorder->profile, "Domain-%u", domains[i].domid);

        if (name < 0)
            return error_no_memory(error);
        recorder->names[domains[i].domid & IDLE_DOMID] = (uint32_t)name;
    }
    return result;
}

static bool is_wanted(const struct recorder *recorder, const struct domain *domain)
{
    const struct stack probe = {
        .labels = {[LABEL_DOMAIN] = domain->name, [LABEL_DOMID] = domain->domid}};
    bool wanted = !recorder->request.nr_domains;

    for (size_t i = 0; !wanted && i < recorder->request.nr_domains; i++)
        wanted = profile_in_domain(recorder->profile, &probe, recorder->request.domains[i]);
    return wanted;
}

// The domain's name or, for later bearers of that, "name#2" and so on.
static int choose_stem(struct recorder *recorder, uint32_t name)
{
    size_t taken = recorder->stems.keys.count;
    int stem = (int)name;

    // With the name cut short there is always room for the number, and for what follows the stem.
    for (unsigned int bearer = 1; stem >= 0 && recorder->stems.keys.count == taken; bearer++) {
        char number[16] = "";

        if (bearer > 1)
            snprintf(number, sizeof(number), "#%u", bearer);
        stem = profile_add_string(recorder->profile, "%.*s%s", PROFILE_MAX_NAME_BYTES / 4,
                                  profile_string(recorder->profile, name), number);
        if (intern_add(&recorder->stems, &stem, sizeof(stem)) < 0)
            return -ENOMEM;
    }
    return stem;
}

static int add_images(struct recorder *recorder, struct domain *domain)
{
    struct profile *profile = recorder->profile;
    int stem = choose_stem(recorder, domain->name);

    if (stem < 0)
        return stem;
    domain->stem = (uint32_t)stem;

    int kernel =
        profile_add_image(profile, "%s" IMAGE_KERNEL, profile_string(profile, domain->stem));
    int user = profile_add_image(profile, "%s" IMAGE_USER, profile_string(profile, domain->stem));

    domain->kernel = (uint32_t)kernel;
    domain->user = (uint32_t)user;
    return kernel < 0 || user < 0 ? -ENOMEM : 0;
}

static int add_domain(struct recorder *recorder, uint16_t domid)
{
    struct profile *profile = recorder->profile;
    struct error error;

    if (!recorder->listed && list_domains(recorder, &error) < 0)
        log_warning("%s", error.text);
    recorder->listed = true;

    int number = profile_add_string(profile, "%u", domid);
    int name = domid == IDLE_DOMID ? profile_add_string(profile, IDLE_NAME)
                                   : (int)recorder->names[domid & IDLE_DOMID]
                                         ?: profile_add_string(profile, "Domain-%u", domid);
    struct domain domain = {.name = (uint32_t)name, .domid = (uint32_t)number};

    if (number < 0 || name < 0)
        return -ENOMEM;
    domain.wanted = is_wanted(recorder, &domain);
    if (domain.wanted && domid != IDLE_DOMID && add_images(recorder, &domain) < 0)
        return -ENOMEM;
    return vector_push(&recorder->domains, domain);
}

// NULL if memory runs out.
static struct domain *find_domain(struct recorder *recorder, const struct xen_hpmu_sample *sample)
{
    const uint64_t life[] = {sample->generation, sample->domid};
    int index = intern_add(&recorder->lives, life, sizeof(life));

    if (index < 0 ||
        ((size_t)index == recorder->domains.count && add_domain(recorder, sample->domid) < 0))
        return NULL;
    return &recorder->domains.items[index];
}

// A kernel has other vectors while it boots and, with KPTI, while it is in its trampolines. The
// majority of its other distinct samples have the ones that its symbols name.
static void vote_for_vbar(struct profile *profile, struct domain *domain,
                          const struct xen_hpmu_sample *sample)
{
    uint64_t *vbar = &profile->images.items[domain->kernel].vbar;

    if (!sample->pc || sample->vbar < LINUX_MIN_ADDRESS ||
        sample->pc - sample->vbar + TRAMPOLINE_BYTES < 2 * TRAMPOLINE_BYTES)
        return;
    if (!domain->vbar_lead)
        *vbar = sample->vbar;
    domain->vbar_lead += *vbar == sample->vbar ? 1 : UINT64_MAX;
}

static int set_labels(struct recorder *recorder, const struct domain *domain,
                      const struct xen_hpmu_sample *sample, enum mode mode, uint32_t *labels)
{
    uint32_t *known = &recorder->vcpus[sample->vcpu % XEN_HPMU_MAX_CPUS];
    int vcpu = (int)*known ?: profile_add_string(recorder->profile, "%u", sample->vcpu);

    labels[LABEL_DOMAIN] = domain->name;
    labels[LABEL_DOMID] = domain->domid;
    labels[LABEL_VCPU] = *known = (uint32_t)MAX(vcpu, 0);
    labels[LABEL_MODE] = recorder->modes[mode];
    labels[LABEL_PROGRAM] = 0;
    return MIN(vcpu, 0);
}

// On its way in and out, a kernel still has user space's registers, from the other half of memory.
static bool is_return_address(uint64_t address, uint64_t pc)
{
    return address > CALL_BYTES && address % CALL_BYTES == 0 && (address ^ pc) <= INT64_MAX;
}

// A return address stands for the call before it, which may be its function's last instruction.
static void set_places(const struct xen_hpmu_sample *sample, uint32_t image, bool stacks,
                       struct aggregate_sample *entry)
{
    bool linked = stacks && is_return_address(sample->lr, sample->pc);

    entry->link = (struct place){linked ? sample->lr - CALL_BYTES : 0, image};
    entry->frames[0] = (struct place){sample->pc, image};
    entry->depth = 1;
    for (size_t i = 0; i < sample->depth; i++) {
        uint64_t address = sample_stack(sample)[i];

        if (!is_return_address(address, sample->pc))
            break;
        entry->frames[entry->depth++] = (struct place){address - CALL_BYTES, image};
    }
}

static int locate_in_task(struct recorder *recorder, const struct domain *domain,
                          const struct task *task, struct aggregate_sample *entry)
{
    struct profile *profile = recorder->profile;
    int name = intern_find(&profile->strings, task->name, strlen(task->name));

    if (name < 0)
        name = profile_add_string(profile, "%s", task->name);
    entry->labels[LABEL_PROGRAM] = (uint32_t)name;

    int result = MIN(name, 0);

    if (!result && entry->link.address)
        result = local_locate(&recorder->local, profile, domain->stem, task, &entry->link);
    for (size_t i = 0; !result && i < entry->depth; i++)
        result = local_locate(&recorder->local, profile, domain->stem, task, &entry->frames[i]);
    return result;
}

// Returns the number of the sample's stack.
static int add_new_sample(struct recorder *recorder, const struct xen_hpmu_sample *sample,
                          uint16_t own_domid)
{
    struct domain *domain = find_domain(recorder, sample);
    const struct task *task = NULL;
    enum mode mode = MODE_HYPERVISOR;
    uint32_t image = XEN_IMAGE;
    struct aggregate_sample entry;

    if (!domain || !domain->wanted)
        return domain ? NOT_WANTED : -ENOMEM;

    if (sample->mode == XEN_HPMU_MODE_user) {
        mode = MODE_USER;
        image = domain->user;
        if (sample->domid == own_domid)
            task = tasks_find(&recorder->local.tasks, sample->contextidr);
    } else if (sample->mode == XEN_HPMU_MODE_kernel) {
        mode = MODE_KERNEL;
        image = domain->kernel;
        vote_for_vbar(recorder->profile, domain, sample);
        if (sample->domid == own_domid)
            recorder->own_kernel = (int)image;
    }

    entry.events = sample->period;
    set_places(sample, image, recorder->request.stacks, &entry);
    if (set_labels(recorder, domain, sample, mode, entry.labels) < 0 ||
        (task && locate_in_task(recorder, domain, task, &entry) < 0))
        return -ENOMEM;
    return aggregate_add(&recorder->aggregate, &entry);
}

static int add_sample(struct recorder *recorder, const struct xen_hpmu_sample *sample,
                      uint16_t own_domid)
{
    struct profile *profile = recorder->profile;
    struct recent_sample *recent = recent_slot(&recorder->recent, sample);
    int stack = recent->stack;

    if (!recent_matches(&recorder->recent, recent, sample)) {
        uint64_t simplified = profile->simplified;

        stack = add_new_sample(recorder, sample, own_domid);
        if (stack < 0)
            return stack;
        if (profile->simplified == simplified)
            recent_keep(&recorder->recent, recent, sample, stack);
    } else if (stack != NOT_WANTED) {
        profile->stacks.items[stack].samples++;
        profile->stacks.items[stack].events += sample->period;
    }
    recorder->nr_samples += stack != NOT_WANTED;
    return 0;
}

static int advance(struct recorder *recorder, uint64_t time_ns)
{
    if (!tasks_due(&recorder->local.tasks, time_ns))
        return 0;
    recent_forget(&recorder->recent);
    return tasks_advance(&recorder->local.tasks, time_ns);
}

static int compare_times(const void *left, const void *right)
{
    const struct xen_hpmu_sample *const *a = left, *const *b = right;

    return ((*a)->time_ns > (*b)->time_ns) - ((*a)->time_ns < (*b)->time_ns);
}

// In order of time, so that each meets its thread's mappings as they then were.
static int add_own_user_samples(struct recorder *recorder, const struct sample_batch *batch)
{
    const struct xen_hpmu_sample **samples = recorder->own_user_samples.items;
    size_t count = recorder->own_user_samples.count;
    int result = 0;

    if (count)
        qsort(samples, count, sizeof(const void *), compare_times);
    for (size_t i = 0; !result && i < count; i++)
        result = advance(recorder, samples[i]->time_ns + batch->clock_offset_ns)
                     ?: add_sample(recorder, samples[i], batch->own_domid);
    return result ?: advance(recorder, batch->complete_ns);
}

int recorder_add(struct recorder *recorder, const struct sample_batch *batch)
{
    const struct xen_hpmu_sample *sample = NULL;
    bool tasks_change = tasks_due(&recorder->local.tasks, UINT64_MAX);
    int result = 0;

    recorder->listed = false;
    recorder->own_user_samples.count = 0;
    recorder->profile->lost = batch->lost;
    recorder->profile->throttled_ns = batch->throttled_ns;

    while (!result && (sample = sample_next(batch, sample))) {
        if (tasks_change && sample->domid == batch->own_domid && sample->mode == XEN_HPMU_MODE_user)
            result = vector_push(&recorder->own_user_samples, sample);
        else
            result = add_sample(recorder, sample, batch->own_domid);
    }
    return result ?: add_own_user_samples(recorder, batch);
}

static bool is_listed(const struct recorder *recorder, const char *domain)
{
    int name = intern_find(&recorder->profile->strings, domain, strlen(domain));
    uint64_t domid;

    if (integer_parse(domain, &domid) == 0)
        return domid < IDLE_DOMID && recorder->names[domid];
    return name >= 0 || !strcmp(domain, IDLE_NAME);
}

int recorder_new(const struct recorder_request *request, struct recorder **out, struct error *error)
{
    CLEANUP(recorder_free) struct recorder *recorder = calloc(1, sizeof(*recorder));

    if (!recorder || !(recorder->profile = profile_new()))
        return error_no_memory(error);
    recorder->request = *request;
    recorder->aggregate.profile = recorder->profile;
    recorder->own_kernel = -1;

    int string = profile_add_string(recorder->profile, "%s", request->event);

    recorder->profile->event = (uint32_t)string;
    for (enum mode mode = MODE_USER; string >= 0 && mode < MODE_COUNT; mode++) {
        string = profile_add_string(recorder->profile, "%s", mode_name(mode));
        recorder->modes[mode] = (uint32_t)string;
    }
    if (string < 0 || profile_add_image(recorder->profile, IMAGE_XEN) != XEN_IMAGE)
        return error_no_memory(error);

    int result = list_domains(recorder, error);

    if (result < 0)
        return result;
    for (size_t i = 0; i < request->nr_domains; i++)
        if (!is_listed(recorder, request->domains[i]))
            log_warning("there is no domain \"%s\" yet", request->domains[i]);
    *out = TAKE(recorder);
    return 0;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    profile_free(recorder->profile);
    aggregate_release(&recorder->aggregate);
    intern_release(&recorder->lives);
    intern_release(&recorder->stems);
    free(recorder->domains.items);
    free(recorder->own_user_samples.items);
    local_release(&recorder->local);
    free(recorder);
}

struct tasks *recorder_tasks(struct recorder *recorder)
{
    return &recorder->local.tasks;
}

uint64_t recorder_nr_samples(const struct recorder *recorder)
{
    return recorder->nr_samples;
}

struct profile *recorder_finish(struct recorder *recorder, const char *xen_build_id)
{
    struct profile *profile = recorder->profile;
    int build_id = profile_add_string(profile, "%s", xen_build_id);
    struct error error;

    aggregate_release(&recorder->aggregate);
    if (build_id < 0 || local_resolve_programs(&recorder->local, profile) < 0)
        return NULL;
    profile->images.items[XEN_IMAGE].build_id = (uint32_t)build_id;

    if (resolve_xen(profile, &error) < 0)
        log_warning("%s", error.text);
    if (recorder->own_kernel >= 0 &&
        local_resolve_kernel(profile, (size_t)recorder->own_kernel, &error) < 0)
        log_warning("this domain's kernel will have no symbols: %s", error.text);
    return profile;
}
