// SPDX-License-Identifier: MIT
// A scenario's top level: its cores, and its lists of domains, faults and timed changes.

#include <string.h>

#include "hv-interface/sim/parse.h"

#define DEFAULT_MIDR 0x410fd0c0 // Neoverse N1
#define DEFAULT_COUNTERS 6
#define DEFAULT_TIMESLICE_NS (10 * NS_PER_MS)
#define MAX_CHANGES SCENARIO_MAX_HOST_VCPUS // in each list
#define MIDR_MODEL_MASK 0xff0ffff0
#define EXTENDED_EVENTS 0x4000
#define PMUVER_V3P1 4
#define PMUVER_V3P5 6
#define PMUVER_MAX 14

// A core's keys before they are interpreted. Each of `cores` starts from the top level's.
struct core_keys {
    uint32_t midr, cpus, counters, counter_bits, pmu_version;
    bool pmu, cycle_counter;
    const struct yaml_value *lacks, *scale;
};

#define CORE_FIELDS(keys)                                                                          \
    INTEGER("midr", &(keys).midr, 0, UINT32_MAX),                                                  \
        INTEGER("cpus", &(keys).cpus, 1, XEN_HPMU_MAX_CPUS),                                       \
        INTEGER("counters", &(keys).counters, 0, XEN_HPMU_MAX_SLOTS - 1),                          \
        INTEGER("counter_bits", &(keys).counter_bits, 32, 64),                                     \
        INTEGER("pmu_version", &(keys).pmu_version, 1, PMUVER_MAX), FLAG("pmu", &(keys).pmu),      \
        FLAG("cycle_counter", &(keys).cycle_counter), VALUE("lacks", &(keys).lacks),               \
        VALUE("scale", &(keys).scale)

typedef int change_parser(struct scenario *, const struct yaml_value *, struct change *,
                          struct error *);

void scenario_free(struct scenario *scenario)
{
    if (!scenario)
        return;

    for (size_t i = 0; i < scenario->change_count; i++)
        change_clear(&scenario->changes[i]);
    free(scenario->changes);
    workload_release(scenario->idle);
    free(scenario);
}

// A list that is absent is empty.
static int get_list(const struct yaml_value *list, size_t max_count,
                    const struct yaml_value **items, size_t *count, struct error *error)
{
    *count = 0;
    return list ? yaml_get_list(list, max_count, items, count, error) : 0;
}

static int add_changes(struct scenario *scenario, const struct yaml_value *list,
                       change_parser *parse, struct error *error)
{
    const struct yaml_value *items;
    size_t count;
    int result = get_list(list, MAX_CHANGES, &items, &count, error);

    if (result < 0 || !count)
        return result;

    struct change *changes =
        reallocarray(scenario->changes, scenario->change_count + count, sizeof(*changes));

    if (!changes)
        return error_no_memory(error);
    scenario->changes = changes;

    for (size_t i = 0; i < count && !result; i++) {
        struct change *change = &changes[scenario->change_count++];

        *change = (struct change){.every_ns = NEVER, .until_ns = NEVER};
        result = parse(scenario, &items[i], change, error);
    }
    return result;
}

static void implement(struct xen_hpmu_class *class, unsigned int number, bool implemented)
{
    uint64_t *events = number < EXTENDED_EVENTS ? &class->common_events : &class->extended_events;
    unsigned int bit = number < EXTENDED_EVENTS ? number : number - EXTENDED_EVENTS;

    if (bit < 64)
        *events = (*events & ~(UINT64_C(1) << bit)) | (uint64_t)implemented << bit;
}

static int parse_core_events(struct scenario *scenario, const struct core_keys *keys,
                             struct core_spec *core, struct error *error)
{
    const struct yaml_value *items;
    size_t count;
    int result = keys->scale ? yaml_check_mapping(keys->scale, error) : 0;

    for (size_t i = 0; i < scenario->event_count; i++) {
        implement(&core->class, scenario->events[i], true);
        core->scale[i] = 1;
    }

    for (size_t i = 0; keys->scale && i < keys->scale->count && !result; i++) {
        const struct yaml_value *item = &keys->scale->items[i];
        int index = parse_event(scenario, item->key, &item->key_at, error);

        result = index < 0 ? index : yaml_get_double(item, 0, 1, &core->scale[index], error);
    }

    if (result < 0 || (result = get_list(keys->lacks, SCENARIO_MAX_EVENTS, &items, &count, error)))
        return result;
    for (size_t i = 0; i < count; i++) {
        int index = parse_event(scenario, items[i].text, &items[i].at, error);

        if (index < 0)
            return index;
        implement(&core->class, scenario->events[index], false);
        core->scale[index] = 0;
    }
    return 0;
}

// Xen takes CPUs with one implementer and part number for one class.
static int check_distinct(const struct scenario *scenario, const struct core_keys *keys,
                          const struct position *at, struct error *error)
{
    size_t classes = 1;

    for (size_t i = 0; keys->pmu && i < scenario->core_count; i++) {
        if (!scenario->cores[i].has_pmu)
            continue;
        if (!((scenario->cores[i].class.midr ^ keys->midr) & MIDR_MODEL_MASK))
            return error_at(error, at, "each of cores needs a midr with its own part number");
        if (++classes > XEN_HPMU_MAX_CLASSES)
            return error_at(error, at, "at most %d cores can have a PMU", XEN_HPMU_MAX_CLASSES);
    }
    return 0;
}

static int add_core(struct scenario *scenario, const struct core_keys *keys,
                    const struct position *at, struct error *error)
{
    bool needs_wide = scenario->top_rate > SCENARIO_MAX_NARROW_RATE;
    uint32_t bits = keys->counter_bits ?: (needs_wide ? 64 : 32);
    int result = check_distinct(scenario, keys, at, error);

    if (result < 0)
        return result;
    if (bits != 32 && bits != 64)
        return error_at(error, at, "counter_bits is 32 or 64");
    if (bits == 32 && needs_wide)
        return error_at(error, at, "a rate above %g needs counter_bits: 64",
                        SCENARIO_MAX_NARROW_RATE);
    if ((scenario->cpu_count += keys->cpus) > XEN_HPMU_MAX_CPUS)
        return error_at(error, at, "too many CPUs: the limit is %d", XEN_HPMU_MAX_CPUS);
    if (bits == 32)
        scenario->rate_limit = SCENARIO_MAX_NARROW_RATE;

    struct core_spec *core = &scenario->cores[scenario->core_count++];

    core->cpus = keys->cpus;
    core->has_pmu = keys->pmu;
    core->class = (struct xen_hpmu_class){
        .midr = keys->midr,
        .version = (uint8_t)(keys->pmu_version ?: (bits == 64 ? PMUVER_V3P5 : PMUVER_V3P1)),
        .nr_counters = (uint8_t)keys->counters,
        .counter_bits = (uint8_t)bits,
        .flags = XEN_HPMU_CLASS_probed | (keys->cycle_counter ? XEN_HPMU_CLASS_cycles : 0),
    };
    return parse_core_events(scenario, keys, core, error);
}

// One for each vCPU that the scenario creates, and enough for those that it places.
static uint32_t default_cpus(const struct scenario *scenario)
{
    uint64_t vcpus = 0, placed = 1;

    for (size_t i = 0; i < scenario->change_count; i++) {
        const struct domain_spec *spec = &scenario->changes[i].domain;

        if (scenario->changes[i].kind != CHANGE_CREATE)
            continue;
        vcpus += (uint64_t)spec->vcpus * spec->copies;
        if (spec->cpu != UNSTATED)
            placed = MAX(placed, spec->cpu + spec->vcpus);
    }
    return (uint32_t)MIN(MAX(vcpus, placed), XEN_HPMU_MAX_CPUS);
}

static int add_cores(struct scenario *scenario, struct core_keys shared,
                     const struct yaml_value *list, const struct position *at, struct error *error)
{
    const struct yaml_value *items;
    size_t count;
    int result = get_list(list, SCENARIO_MAX_CORES, &items, &count, error);

    scenario->cores_known = true;
    scenario->rate_limit = SCENARIO_MODES * SCENARIO_MAX_RATE;
    if (!result && count && shared.cpus)
        return error_at(error, &list->key_at, "with cores, give cpus in each of its entries");
    shared.cpus = shared.cpus ?: (count ? 1 : default_cpus(scenario));
    if (!result && !count)
        return add_core(scenario, &shared, at, error);

    for (size_t i = 0; i < count && !result; i++) {
        struct core_keys keys = shared;
        const struct field fields[] = {CORE_FIELDS(keys)};

        result = parse_fields(&items[i], fields, ARRAY_SIZE(fields), error)
                     ?: add_core(scenario, &keys, &items[i].at, error);
    }
    return result;
}

static int parse_offline(struct scenario *scenario, const struct yaml_value *list,
                         struct error *error)
{
    const struct yaml_value *items;
    size_t count;
    uint64_t cpu;
    int result = get_list(list, XEN_HPMU_MAX_CPUS, &items, &count, error);

    // Xen's boot CPU is always online.
    for (size_t i = 0; i < count && !result; i++)
        if (!(result = yaml_get_integer(&items[i], 1, scenario->cpu_count - 1, &cpu, error)))
            scenario->offline.bits[cpu / 64] |= UINT64_C(1) << (cpu % 64);
    return result;
}

static int parse_root(struct scenario *scenario, const struct yaml_value *root, struct error *error)
{
    const struct yaml_value *cores = NULL, *offline = NULL, *status = NULL, *idle = NULL;
    const struct yaml_value *domains = NULL, *faults = NULL, *timeline = NULL;
    struct core_keys core = {
        .midr = DEFAULT_MIDR, .counters = DEFAULT_COUNTERS, .pmu = true, .cycle_counter = true};
    const struct field fields[] = {
        CORE_FIELDS(core),
        VALUE("cores", &cores),
        VALUE("offline", &offline),
        INTEGER("seed", &scenario->seed, 0, UINT32_MAX),
        PERIOD("timeslice", &scenario->timeslice_ns),
        VALUE("status", &status),
        FLAG("counting", &scenario->counting),
        VALUE("idle_rates", &idle),
        VALUE("domains", &domains),
        VALUE("faults", &faults),
        VALUE("timeline", &timeline),
    };
    int result = parse_fields(root, fields, ARRAY_SIZE(fields), error);

    if (!result && status)
        result = parse_status(status, &scenario->status, error);
    result = result ?: add_changes(scenario, domains, parse_creation, error);
    result = result ?: add_changes(scenario, faults, parse_fault, error);
    result = result ?: add_changes(scenario, timeline, parse_change, error);
    result = result ?: parse_workload(scenario, idle, NULL, &scenario->idle, error);
    // The cores come last, since the rates decide which events they implement.
    result = result ?: add_cores(scenario, core, cores, &root->at, error);
    return result ?: parse_offline(scenario, offline, error);
}

static int scenario_new(const struct yaml_file *file, struct scenario **out, struct error *error)
{
    CLEANUP(scenario_free) struct scenario *scenario = calloc(1, sizeof(*scenario));

    if (!scenario)
        return error_no_memory(error);
    scenario->timeslice_ns = DEFAULT_TIMESLICE_NS;
    scenario->counting = true;

    int result = parse_root(scenario, yaml_root(file), error);

    if (!result)
        *out = TAKE(scenario);
    return result;
}

int scenario_load(const char *path, struct scenario **scenario, struct error *error)
{
    CLEANUP(yaml_file_free) struct yaml_file *file = NULL;

    return yaml_load(path, &file, error) ?: scenario_new(file, scenario, error);
}

int scenario_parse(const char *text, struct scenario **scenario, struct error *error)
{
    CLEANUP(yaml_file_free) struct yaml_file *file = NULL;

    return yaml_load_bytes("scenario", text, strlen(text), &file, error)
               ?: scenario_new(file, scenario, error);
}
