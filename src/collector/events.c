// SPDX-License-Identifier: MIT
// A counter reads zero for an event that the core lacks, so an event is offered only on evidence:
// the PMU's own bitmaps where they reach, and otherwise what is known of the core.
#include "collector/events.h"

#include <ctype.h>
#include <string.h>

#include <account.h>

#include "base/number.h"
#include "collector/vendor.h"

#define EVENT_L1D_CACHE 0x04
#define EXTENDED_EVENTS 0x4000
#define BITMAP_EVENTS 64

static const struct {
    const char *name;
    const char *suffix;
    const char *letters;
    uint8_t bits;
} modes[MODE_COUNT] = {
    [MODE_GUEST] = {"guest", "", "uk", XEN_HPMU_MODE_user | XEN_HPMU_MODE_kernel},
    [MODE_USER] = {"user", ":u", "u", XEN_HPMU_MODE_user},
    [MODE_KERNEL] = {"kernel", ":k", "k", XEN_HPMU_MODE_kernel},
    [MODE_HYPERVISOR] = {"hypervisor", ":h", "h", XEN_HPMU_MODE_hypervisor},
};

static const struct xen_hpmu_class generic_class = {
    .version = 4, // PMUv3.1, for 16-bit event numbers
    .nr_counters = 6,
    .counter_bits = 32,
    .flags = XEN_HPMU_CLASS_probed | XEN_HPMU_CLASS_cycles,
    .common_events = UINT64_MAX,
    .extended_events = UINT64_MAX,
};

const char *mode_name(enum mode mode)
{
    return modes[mode].name;
}

const char *mode_suffix(enum mode mode)
{
    return modes[mode].suffix;
}

uint8_t mode_bits(enum mode mode)
{
    return modes[mode].bits;
}

int mode_parse(const char *text, enum mode *mode, struct error *error)
{
    for (enum mode i = 0; i < MODE_COUNT; i++) {
        if (strcasecmp(text, modes[i].name) == 0 || strcasecmp(text, modes[i].letters) == 0) {
            *mode = i;
            return 0;
        }
    }
    return error_set(error, -EINVAL,
                     "unknown mode \"%.64s\"; the modes are u (user), k (kernel), h (hypervisor) "
                     "and uk (guest)",
                     text);
}

int event_split(const char *text, char name[EVENT_NAME_BYTES], enum mode *mode, struct error *error)
{
    size_t length = strcspn(text, ":");

    if (!length)
        return error_set(error, -EINVAL, "an event's name is missing");
    if (length >= EVENT_NAME_BYTES)
        return error_set(error, -EINVAL, "an event's name is too long: the limit is %d characters",
                         EVENT_NAME_BYTES - 1);
    if (strpbrk(text, ", "))
        return error_set(error, -EINVAL, "\"%.128s\" is not one event; write a list as [a, b]",
                         text);

    for (size_t i = 0; i < length; i++)
        name[i] = (char)tolower((unsigned char)text[i]);
    name[length] = '\0';
    *mode = MODE_GUEST;
    return text[length] ? mode_parse(text + length + 1, mode, error) : 0;
}

// A NULL core stands for all of them.
static bool find_vendor_event(const struct core *core, const char *name, struct arm_event *found)
{
    struct vendor_cursor cursor = {.core = core};

    for (size_t i = 0; !core && i < nr_known_cores; i++)
        if (find_vendor_event(&known_cores[i], name, found))
            return true;

    while (vendor_next(&cursor, found))
        if (strcasecmp(found->name, name) == 0)
            return true;
    return false;
}

bool event_identify(struct event *event, struct suggestion *suggestion)
{
    const struct arm_event *known = arm_event_find(event->name);
    struct arm_event vendor;

    if (known) {
        snprintf(event->name, sizeof(event->name), "%s", known->name);
        return true;
    }
    if (find_vendor_event(NULL, event->name, &vendor))
        return true;

    arm_event_suggest(suggestion);
    for (size_t i = 0; i < nr_known_cores; i++)
        for (struct vendor_cursor cursor = {.core = &known_cores[i]};
             vendor_next(&cursor, &vendor);)
            suggestion_offer(suggestion, vendor.name);
    return false;
}

const struct xen_hpmu_class *event_target_class(const struct event_target *target)
{
    return target->host ? &target->host->pmu.classes[target->class] : &generic_class;
}

static const struct core *target_core(const struct event_target *target)
{
    return target->host ? core_find(event_target_class(target)->midr) : NULL;
}

// Every core that has a cache must count l1d_cache. One that does not is an emulator, which takes
// a real core's MIDR and has none of its other events.
static bool is_emulated(const struct xen_hpmu_class *class)
{
    return !(class->common_events >> EVENT_L1D_CACHE & 1);
}

// `documented` says whether a real core of this kind has the event.
static bool counts(const struct event_target *target, uint16_t code, bool documented)
{
    const struct xen_hpmu_class *class = event_target_class(target);
    const struct xen_hpmu_event event = {.number = code, .modes = mode_bits(MODE_GUEST)};
    const struct hv_host *host = target->host;

    if (!pmu_event_valid(class, &event))
        return false;
    if (!host || (code & ~EXTENDED_EVENTS) < BITMAP_EVENTS)
        return true;
    if (!host->lists_events)
        return documented && !is_emulated(class);

    for (size_t i = 0; i < host->nr_events[target->class]; i++)
        if (host->events[target->class][i] == code)
            return true;
    return false;
}

static bool documents(const struct core *core, const struct arm_event *event)
{
    struct vendor_cursor cursor = {.core = core};
    struct arm_event vendor;

    if (core && core->ranges[0])
        return core_lists(core, event->code);

    while (vendor_next(&cursor, &vendor))
        if (vendor.code == event->code && arm_event_find(vendor.name) == event)
            return true;
    return false;
}

// The user's word is taken for a code, unless the core's table contradicts it.
static bool counts_code(const struct event_target *target, const struct event *event)
{
    const struct core *core = target_core(target);

    if (event->only_on && target->host && event->only_on != core)
        return false;
    return counts(target, event->code,
                  !core || !core->ranges[0] || !arm_event_by_code(event->code) ||
                      core_lists(core, event->code));
}

bool event_lookup(const struct event_target *target, const struct event *event, uint16_t *code,
                  const char **help)
{
    const struct core *core = target_core(target);
    const struct arm_event *known = arm_event_find(event->name);
    struct arm_event vendor;

    if (event->coded) {
        known = arm_event_by_code(event->code);
        *code = event->code;
        *help = known ? known->help : "An event that the configuration gives by its code.";
        return counts_code(target, event);
    }

    // A core's own table comes first: a few give an architectural name another number.
    if ((core || (!target->host && !known)) && find_vendor_event(core, event->name, &vendor) &&
        (!known || known->code != vendor.code) && counts(target, vendor.code, true))
        known = &vendor;
    else if (!known || !counts(target, known->code, documents(core, known)))
        return false;

    *code = known->code;
    *help = known->help;
    return true;
}

int event_resolve(const struct hv_host *host, unsigned int class, const char *text,
                  struct xen_hpmu_event *out, struct error *error)
{
    const struct event_target target = {host, class};
    struct event event = {0};
    struct suggestion suggestion = {.word = event.name};
    char core[CORE_NAME_BYTES];
    const char *help;
    enum mode mode;
    uint64_t number;
    uint16_t code;
    int r = event_split(text, event.name, &mode, error);

    if (r < 0)
        return r;
    if (strncmp(event.name, "0x", 2) == 0) {
        if (integer_parse(event.name, &number) < 0 || number > UINT16_MAX)
            return error_set(error, -EINVAL, "\"%s\" is not a code from 0x0 to 0xffff", event.name);
        event.coded = true;
        event.code = (uint16_t)number;
    } else if (!event_identify(&event, &suggestion)) {
        return error_set(error, -EINVAL, "unknown event \"%s\"%s", event.name, suggestion.hint);
    }

    if (!event_lookup(&target, &event, &code, &help))
        return error_set(error, -ENOENT, "%s has no event \"%s\"",
                         core_name(event_target_class(&target)->midr, core), event.name);

    *out = (struct xen_hpmu_event){.number = code, .modes = mode_bits(mode)};
    return 0;
}
