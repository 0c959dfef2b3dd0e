// SPDX-License-Identifier: MIT
// What the parts of the scenario's parser share.
#pragma once

#include "base/clock.h"
#include "base/yaml.h"
#include "hv-interface/sim/scenario.h"

#define SCENARIO_MAX_TIME_NS (NS_PER_S * 3600 * 24 * 365)

// A key of a mapping, and the variable that gets its value if it is present.
struct field {
    const char *key;
    uint32_t *integer;
    uint64_t *duration_ns;
    bool *flag;
    const struct yaml_value **value; // for the caller to read
    uint64_t min, max;
};

#define INTEGER(key, to, low, high)                                                                \
    ((struct field){key, .integer = (to), .min = (low), .max = (high)})
#define TIME(key, to) ((struct field){key, .duration_ns = (to), .max = SCENARIO_MAX_TIME_NS})
#define PERIOD(key, to)                                                                            \
    ((struct field){key, .duration_ns = (to), .min = SCENARIO_MIN_PERIOD_NS,                       \
                    .max = SCENARIO_MAX_TIME_NS})
#define FLAG(key, to) ((struct field){key, .flag = (to)})
#define VALUE(key, to) ((struct field){key, .value = (to)})

// parse-values.c
int parse_fields(const struct yaml_value *, const struct field *, size_t count, struct error *);
// The index of the value among the words.
int parse_word(const struct yaml_value *, const char *const *words, size_t count, struct error *);
int parse_status(const struct yaml_value *, enum hv_status *, struct error *);
// The index of a name or number among the scenario's events, to which it is added if need be.
int parse_event(struct scenario *, const char *text, const struct position *, struct error *);
// Either of `rates` and `phases` may be NULL. If both are, there is no workload.
int parse_workload(struct scenario *, const struct yaml_value *rates,
                   const struct yaml_value *phases, struct workload **, struct error *);

// parse-changes.c. Each fills in a zeroed change, which the caller clears even on failure.
int parse_creation(struct scenario *, const struct yaml_value *, struct change *, struct error *);
int parse_fault(struct scenario *, const struct yaml_value *, struct change *, struct error *);
int parse_change(struct scenario *, const struct yaml_value *, struct change *, struct error *);
