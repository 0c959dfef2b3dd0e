// SPDX-License-Identifier: MIT
// From an event as a user writes it to a number that one core really counts.
#pragma once

#include "collector/cores.h"
#include "collector/plan.h"

#define EVENT_NAME_BYTES 64

// An event whatever the core: a name, or a name and the code that the user gave it.
struct event {
    char name[EVENT_NAME_BYTES]; // in lower case
    bool coded;
    uint16_t code;
    const struct core *only_on; // where the code is valid; NULL for every core
};

// One kind of core in a host. With a NULL host, it is a generic one that has every event.
struct event_target {
    const struct hv_host *host;
    unsigned int class;
};

// "", ":u", ":k" or ":h".
const char *mode_suffix(enum mode);
// As XEN_HPMU_MODE_* bits.
uint8_t mode_bits(enum mode);
// From a mode's name or suffix letters.
int mode_parse(const char *text, enum mode *, struct error *);

// Splits "Name:u" into a name in lower case and a mode.
int event_split(const char *text, char name[EVENT_NAME_BYTES], enum mode *, struct error *);

// Replaces an alias by Arm's name. If no Arm core has the event, offers every name that one has.
bool event_identify(struct event *, struct suggestion *);

const struct xen_hpmu_class *event_target_class(const struct event_target *);

// Whether the core counts the event, and if so its number and a static description.
bool event_lookup(const struct event_target *, const struct event *, uint16_t *code,
                  const char **help);

// All of the above for one event of a probed class: a name or 0xCODE, with an optional mode.
// -EINVAL if it is no event, and -ENOENT if this core lacks it.
int event_resolve(const struct hv_host *, unsigned int class, const char *text,
                  struct xen_hpmu_event *, struct error *);
