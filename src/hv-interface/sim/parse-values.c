// SPDX-License-Identifier: MIT
// The values that a scenario is made of: tables of keys, words, events, rates and phases.

#include <stdio.h>
#include <string.h>

#include "base/arm-events.h"
#include "base/number.h"
#include "hv-interface/sim/parse.h"

#define MAX_FIELDS 32
// Of a rate that names no mode.
#define KERNEL_SHARE 0.25

enum {
    USER,
    KERNEL,
    HYPERVISOR
};

static int read_field(const struct yaml_value *value, void *context, struct error *error)
{
    const struct field *field = context;
    uint64_t integer;

    while (strcasecmp(field->key, value->key) != 0)
        field++;

    if (field->duration_ns)
        return yaml_get_duration(value, field->min, field->max, field->duration_ns, error);
    if (field->flag)
        return yaml_get_bool(value, field->flag, error);
    if (field->value) {
        *field->value = value;
        return 0;
    }

    int result = yaml_get_integer(value, field->min, field->max, &integer, error);

    if (!result)
        *field->integer = (uint32_t)integer;
    return result;
}

int parse_fields(const struct yaml_value *mapping, const struct field *fields, size_t count,
                 struct error *error)
{
    struct yaml_key keys[MAX_FIELDS];

    for (size_t i = 0; i < count; i++)
        keys[i] = (struct yaml_key){.name = fields[i].key, .read = read_field};
    return yaml_read_mapping(mapping, keys, count, (void *)fields, error);
}

int parse_word(const struct yaml_value *value, const char *const *words, size_t count,
               struct error *error)
{
    char known[ERROR_MAX_BYTES / 2] = "";

    for (size_t i = 0; i < count; i++) {
        size_t used = strlen(known);

        if (!strcasecmp(value->text, words[i]))
            return (int)i;
        snprintf(known + used, sizeof(known) - used, "%s%s", i ? ", " : "", words[i]);
    }
    return error_at(error, &value->at, "%s: expected one of %s", value->key, known);
}

int parse_status(const struct yaml_value *value, enum hv_status *status, struct error *error)
{
    const char *words[HV_NO_DRIVER + 1];

    for (enum hv_status each = HV_OK; each <= HV_NO_DRIVER; each++)
        words[each] = hv_status_name(each);

    int index = parse_word(value, words, ARRAY_SIZE(words), error);

    if (index >= 0)
        *status = (enum hv_status)index;
    return MIN(index, 0);
}

size_t scenario_event_index(const struct scenario *scenario, uint16_t number)
{
    for (size_t i = 0; i < scenario->event_count; i++)
        if (scenario->events[i] == number)
            return i;
    return SCENARIO_MAX_EVENTS;
}

int parse_event(struct scenario *scenario, const char *text, const struct position *at,
                struct error *error)
{
    const struct arm_event *named = arm_event_find(text);
    uint64_t number = named ? named->code : 0;

    if (!named && (integer_parse(text, &number) < 0 || number > UINT16_MAX)) {
        struct suggestion suggestion = {.word = text};

        arm_event_suggest(&suggestion);
        return error_at(error, at, "unknown event \"%.64s\"%s", text,
                        suggestion.hint[0] ? suggestion.hint : "; give its number, up to 0xffff");
    }

    size_t index = scenario_event_index(scenario, (uint16_t)number);

    if (index < SCENARIO_MAX_EVENTS)
        return (int)index;
    if (scenario->cores_known)
        return error_at(error, at, "the scenario's rates do not name the event \"%s\"", text);
    if (scenario->event_count == SCENARIO_MAX_EVENTS)
        return error_at(error, at, "too many events: the limit is %d", SCENARIO_MAX_EVENTS);

    scenario->events[scenario->event_count] = (uint16_t)number;
    return (int)scenario->event_count++;
}

// Rates by event and mode, and which of them a mapping has stated.
struct rate_table {
    double rates[SCENARIO_MAX_EVENTS][SCENARIO_MODES];
    uint8_t stated[SCENARIO_MAX_EVENTS];
};

// The XEN_HPMU_MODE_* bits that a key's suffix selects, or 0.
static uint8_t suffix_modes(const char *suffix)
{
    static const char *const suffixes[SCENARIO_MODES] = {":u", ":k", ":h"};

    for (unsigned int mode = 0; mode < SCENARIO_MODES; mode++)
        if (!strcasecmp(suffix, suffixes[mode]))
            return (uint8_t)(1U << mode);
    return *suffix ? 0 : XEN_HPMU_MODE_user | XEN_HPMU_MODE_kernel;
}

static int parse_rate(struct scenario *scenario, const struct yaml_value *item,
                      struct rate_table *table, struct error *error)
{
    const char *suffix = strchrnul(item->key, ':');
    CLEANUP(free) char *name = strndup(item->key, (size_t)(suffix - item->key));
    uint8_t modes = suffix_modes(suffix);
    double rate;

    if (!name)
        return error_no_memory(error);
    if (!modes)
        return error_at(error, &item->key_at, "unknown mode \"%.64s\"; use :u, :k or :h", suffix);

    int index = parse_event(scenario, name, &item->key_at, error);
    int result = index < 0 ? index : yaml_get_double(item, 0, SCENARIO_MAX_RATE, &rate, error);

    if (result < 0)
        return result;
    if (table->stated[index] & modes)
        return error_at(error, &item->key_at, "\"%s\" overlaps an earlier rate", item->key);
    table->stated[index] |= modes;

    double *rates = table->rates[index];

    if (*suffix) {
        rates[__builtin_ctz(modes)] = rate;
    } else {
        rates[KERNEL] = rate * KERNEL_SHARE;
        rates[USER] = rate - rates[KERNEL];
    }

    double total = rates[USER] + rates[KERNEL] + rates[HYPERVISOR];

    if (scenario->cores_known && total > scenario->rate_limit)
        return error_at(error, &item->at, "a rate above %g needs counter_bits: 64",
                        scenario->rate_limit);
    scenario->top_rate = MAX(scenario->top_rate, total);
    return 0;
}

// Lays the mapping's rates, if there is a mapping, over those in the table.
static int parse_rates(struct scenario *scenario, const struct yaml_value *mapping,
                       struct rate_table *table, struct error *error)
{
    int result = mapping ? yaml_check_mapping(mapping, error) : 0;

    memset(table->stated, 0, sizeof(table->stated));
    for (size_t i = 0; mapping && i < mapping->count && !result; i++)
        result = parse_rate(scenario, &mapping->items[i], table, error);
    return result;
}

// With no `value`, the phase has the base rates and no length.
static int parse_phase(struct scenario *scenario, const struct yaml_value *value,
                       const struct rate_table *base, struct phase *phase, struct error *error)
{
    struct rate_table table = *base;
    const struct yaml_value *rates = NULL;
    const struct field fields[] = {PERIOD("for", &phase->length_ns), VALUE("rates", &rates)};
    int result = value ? parse_fields(value, fields, ARRAY_SIZE(fields), error) : 0;

    if (result < 0 || (result = parse_rates(scenario, rates, &table, error)) < 0)
        return result;
    if (value && !phase->length_ns)
        return error_at(error, &value->at, "a phase needs its length, such as \"for: 10ms\"");
    if (!scenario->event_count)
        return 0;

    phase->rates = calloc(scenario->event_count, sizeof(*phase->rates));
    if (!phase->rates)
        return error_no_memory(error);
    phase->event_count = scenario->event_count;
    memcpy(phase->rates, table.rates, phase->event_count * sizeof(*phase->rates));
    return 0;
}

int parse_workload(struct scenario *scenario, const struct yaml_value *rates,
                   const struct yaml_value *phases, struct workload **out, struct error *error)
{
    struct rate_table base = {0};
    const struct yaml_value *items = NULL;
    size_t count = 0;
    int result = parse_rates(scenario, rates, &base, error);

    if (!result && phases)
        result = yaml_get_list(phases, SCENARIO_MAX_PHASES, &items, &count, error);
    if (result < 0 || (!rates && !phases))
        return result;

    struct workload *workload = calloc(1, sizeof(*workload) + MAX(count, 1) * sizeof(struct phase));

    if (!workload)
        return error_no_memory(error);
    workload->references = 1;
    workload->phase_count = MAX(count, 1);

    for (size_t i = 0; i < workload->phase_count && !result; i++) {
        result =
            parse_phase(scenario, count ? &items[i] : NULL, &base, &workload->phases[i], error);
        workload->cycle_ns += workload->phases[i].length_ns;
    }
    if (result < 0)
        workload_release(workload);
    else
        *out = workload;
    return result;
}

struct workload *workload_share(struct workload *workload)
{
    if (workload)
        workload->references++;
    return workload;
}

void workload_release(struct workload *workload)
{
    if (!workload || --workload->references)
        return;

    for (size_t i = 0; i < workload->phase_count; i++)
        free(workload->phases[i].rates);
    free(workload);
}
