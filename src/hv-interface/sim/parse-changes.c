// SPDX-License-Identifier: MIT
// The entries of a scenario's `domains`, `faults` and `timeline`, each of which is one change.

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "hv-interface/sim/parse.h"

#define DEFAULT_MEMORY_MIB 512
#define DEFAULT_PERIOD_NS (100 * NS_PER_MS)
#define MAX_MEMORY_MIB (16 << 20)
#define MAX_ERRNO 255

// The keys that both a new domain and an update to one take, before they are interpreted.
struct traits {
    const struct yaml_value *name, *name_hex, *uuid, *state, *duty, *rates, *phases;
    uint64_t period_ns;
};

#define TRAIT_FIELDS(traits, spec)                                                                 \
    VALUE("name", &(traits).name), VALUE("name_hex", &(traits).name_hex),                          \
        VALUE("uuid", &(traits).uuid), VALUE("state", &(traits).state),                            \
        VALUE("rates", &(traits).rates), VALUE("phases", &(traits).phases),                        \
        VALUE("duty", &(traits).duty), PERIOD("period", &(traits).period_ns),                      \
        INTEGER("cpu", &(spec)->cpu, 0, XEN_HPMU_MAX_CPUS - 1)

static const struct domain_spec default_domain = {
    .demand = {.burst_ns = NEVER},
    .domid = UNSTATED,
    .cpu = UNSTATED,
    .state = UNSTATED,
    .vcpus = 1,
    .copies = 1,
    .memory_mib = DEFAULT_MEMORY_MIB,
    .trap_period_ns = NEVER,
    .lifetime_ns = NEVER,
};

void change_clear(struct change *change)
{
    free(change->target);
    free(change->domain.name);
    workload_release(change->domain.workload);
}

// Pairs of hexadecimal digits, with any dashes between pairs. Returns the number of bytes, or -1.
static ssize_t decode_hex(const char *text, uint8_t *out, size_t size_bytes)
{
    size_t used = 0;

    for (; *(text += strspn(text, "-")); text += 2) {
        if (used == size_bytes || !isxdigit((uint8_t)text[0]) || !isxdigit((uint8_t)text[1]))
            return -1;
        out[used++] = (uint8_t)strtoul((char[]){text[0], text[1], 0}, NULL, 16);
    }
    return (ssize_t)used;
}

static int copy_text(const struct yaml_value *value, char **copy, struct error *error)
{
    const char *text;
    int result = yaml_get_string(value, &text, error);

    if (!result && !(*copy = strdup(text)))
        return error_no_memory(error);
    return result;
}

static int parse_name(const struct traits *traits, struct domain_spec *spec, struct error *error)
{
    const struct yaml_value *value = traits->name ?: traits->name_hex;

    spec->has_name = value;
    if (traits->name && traits->name_hex)
        return error_at(error, &traits->name_hex->key_at, "give name or name_hex, not both");
    if (!value || value->kind == YAML_NULL)
        return 0;

    int result = copy_text(value, &spec->name, error);

    if (result < 0 || traits->name)
        return result;

    ssize_t length = decode_hex(value->text, (uint8_t *)spec->name, strlen(value->text));

    if (length < 0 || memchr(spec->name, 0, (size_t)length))
        return error_at(error, &value->at, "name_hex: expected pairs of hex digits other than 00");
    spec->name[length] = 0;
    return 0;
}

static int parse_demand(const struct traits *traits, struct domain_spec *spec, struct error *error)
{
    uint64_t period_ns = traits->period_ns ?: DEFAULT_PERIOD_NS;
    double duty;
    int result = yaml_get_double(traits->duty, 0, 1, &duty, error);

    if (result < 0)
        return result;
    spec->has_demand = true;
    spec->demand.period_ns = period_ns;
    spec->demand.burst_ns = duty < 1 ? (uint64_t)llround(duty * (double)period_ns) : NEVER;
    return 0;
}

static int parse_state(const struct yaml_value *value, uint32_t *state, struct error *error)
{
    const char *words[HV_STATE_COUNT];

    for (enum hv_state each = HV_RUNNING; each < HV_STATE_COUNT; each++)
        words[each] = hv_state_name(each);

    int index = parse_word(value, words, ARRAY_SIZE(words), error);

    if (index >= 0)
        *state = (uint32_t)index;
    return MIN(index, 0);
}

static int parse_traits(struct scenario *scenario, const struct yaml_value *mapping,
                        const struct traits *traits, struct domain_spec *spec, struct error *error)
{
    int result = parse_name(traits, spec, error);

    if (traits->period_ns && !traits->duty)
        return error_at(error, &mapping->at, "period needs a duty beside it");

    spec->has_uuid = traits->uuid;
    if (traits->uuid &&
        decode_hex(traits->uuid->text, spec->uuid, sizeof(spec->uuid)) != sizeof(spec->uuid))
        return error_at(error, &traits->uuid->at, "uuid: expected 32 hex digits");

    if (!result && traits->state)
        result = parse_state(traits->state, &spec->state, error);
    if (!result && traits->duty)
        result = parse_demand(traits, spec, error);
    return result
               ?: parse_workload(scenario, traits->rates, traits->phases, &spec->workload, error);
}

int parse_creation(struct scenario *scenario, const struct yaml_value *value, struct change *change,
                   struct error *error)
{
    struct domain_spec *spec = &change->domain;
    struct traits traits = {0};
    const struct field fields[] = {
        TRAIT_FIELDS(traits, spec),
        INTEGER("domid", &spec->domid, 0, SCENARIO_DOMIDS - 1),
        INTEGER("vcpus", &spec->vcpus, 1, SCENARIO_MAX_VCPUS),
        INTEGER("copies", &spec->copies, 1, SCENARIO_MAX_HOST_VCPUS),
        INTEGER("memory_mib", &spec->memory_mib, 0, MAX_MEMORY_MIB),
        PERIOD("trap_period", &spec->trap_period_ns),
        PERIOD("lifetime", &spec->lifetime_ns),
    };

    change->kind = CHANGE_CREATE;
    *spec = default_domain;
    return parse_fields(value, fields, ARRAY_SIZE(fields), error)
               ?: parse_traits(scenario, value, &traits, spec, error);
}

static int parse_errno(const struct yaml_value *value, int *number, struct error *error)
{
    if (!strcasecmp(value->text, "hang"))
        return 0;

    for (*number = 1; *number <= MAX_ERRNO; ++*number)
        if (strerrorname_np(*number) && !strcasecmp(value->text, strerrorname_np(*number)))
            return 0;
    return error_at(error, &value->at, "error: expected an errno's name, such as EIO, or hang");
}

int parse_fault(struct scenario *scenario __attribute__((unused)), const struct yaml_value *value,
                struct change *change, struct error *error)
{
    static const char *const calls[CALL_COUNT] = {"describe", "configure", "read", "list"};
    struct fault *fault = &change->fault;
    const struct yaml_value *call = NULL, *outcome = NULL;
    const struct field fields[] = {
        VALUE("call", &call),
        VALUE("error", &outcome),
        INTEGER("nth", &fault->nth, 1, UINT32_MAX),
        TIME("from", &fault->from_ns),
        TIME("until", &fault->until_ns),
    };

    change->kind = CHANGE_FAULT;
    fault->until_ns = NEVER;

    int result = parse_fields(value, fields, ARRAY_SIZE(fields), error);

    if (result < 0)
        return result;
    if (!call || !outcome)
        return error_at(error, &value->at, "a fault needs a call and an error");
    if ((result = parse_word(call, calls, CALL_COUNT, error)) < 0)
        return result;
    fault->call = (enum call)result;
    return parse_errno(outcome, &fault->error, error);
}

static int parse_action(struct scenario *scenario, const struct yaml_value *value,
                        struct change *change, struct error *error)
{
    switch (change->kind) {
    case CHANGE_CREATE:
        return parse_creation(scenario, value, change, error);
    case CHANGE_FAULT:
        return parse_fault(scenario, value, change, error);
    case CHANGE_COUNTING:
        return yaml_get_bool(value, &change->counting, error);
    case CHANGE_TAKEOVER:
        return MIN(parse_word(value, (const char *[]){"true"}, 1, error), 0);
    case CHANGE_STATUS:
        if (parse_status(value, &change->status, error) < 0 ||
            (change->status != HV_OK && change->status != HV_GUEST_OWNS_PMU) ||
            (scenario->status != HV_OK && scenario->status != HV_GUEST_OWNS_PMU))
            return error_at(error, &value->at,
                            "status can change only between ok and guest_owns_pmu");
        return 0;
    default:
        return copy_text(value, &change->target, error);
    }
}

int parse_change(struct scenario *scenario, const struct yaml_value *value, struct change *change,
                 struct error *error)
{
    const struct yaml_value *actions[CHANGE_TAKEOVER + 1] = {0};
    struct traits traits = {0};
    size_t action_count = 0;
    const struct field fields[] = {
        TIME("at", &change->at_ns),
        PERIOD("every", &change->every_ns),
        TIME("until", &change->until_ns),
        VALUE("create", &actions[CHANGE_CREATE]),
        VALUE("domain", &actions[CHANGE_UPDATE]),
        VALUE("destroy", &actions[CHANGE_DESTROY]),
        VALUE("reboot", &actions[CHANGE_REBOOT]),
        VALUE("status", &actions[CHANGE_STATUS]),
        VALUE("counting", &actions[CHANGE_COUNTING]),
        VALUE("fault", &actions[CHANGE_FAULT]),
        VALUE("takeover", &actions[CHANGE_TAKEOVER]),
        TRAIT_FIELDS(traits, &change->domain),
    };

    change->domain = default_domain;
    change->every_ns = change->until_ns = NEVER;

    int result = parse_fields(value, fields, ARRAY_SIZE(fields), error);

    if (result < 0)
        return result;
    for (enum change_kind kind = 0; kind < ARRAY_SIZE(actions); kind++) {
        if (actions[kind]) {
            change->kind = kind;
            action_count++;
        }
    }
    if (action_count != 1)
        return error_at(error, &value->at,
                        "a change needs exactly one of create, domain, destroy, reboot, status, "
                        "counting, fault and takeover");

    if (change->kind == CHANGE_UPDATE)
        result = parse_traits(scenario, value, &traits, &change->domain, error);
    else if (memcmp(&traits, &(struct traits){0}, sizeof(traits)) != 0 ||
             change->domain.cpu != UNSTATED)
        return error_at(error, &value->at, "a domain's keys go beside \"domain\" or in \"create\"");
    return result ?: parse_action(scenario, actions[change->kind], change, error);
}

int change_parse(struct scenario *scenario, const char *text, struct change *change,
                 struct error *error)
{
    CLEANUP(yaml_file_free) struct yaml_file *file = NULL;

    return yaml_load_bytes("change", text, strlen(text), &file, error)
               ?: parse_change(scenario, yaml_root(file), change, error);
}
