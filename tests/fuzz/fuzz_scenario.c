// SPDX-License-Identifier: MIT
// Parses a scenario, and runs whatever opens for a moment.

#include <string.h>

#include "base/clock.h"
#include "hv-interface/simulator.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(free) char *text = strndup((const char *)data, size);
    CLEANUP(sim_close) struct sim *sim = NULL;
    const struct hv_domain *domains;
    struct error error;
    size_t count;

    if (!text || sim_open(text, &sim, &error) < 0)
        return 0;
    sim_advance(sim, 5 * NS_PER_MS);
    sim_hv(sim)->ops->list(sim_hv(sim), &domains, &count, &error);
    return 0;
}
