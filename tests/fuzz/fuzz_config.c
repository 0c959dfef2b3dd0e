// SPDX-License-Identifier: MIT
// Any bytes give either a sound plan or an error with a position.
#include <string.h>

#include "support/planning.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct hv_host host = host_of(MIDR_N2, 1 + (unsigned int)size % 14, ALL_EVENTS);
    CLEANUP(plan_free) struct plan *plan = NULL;
    struct error error;

    if (plan_text(data, size, &host, &plan, &error) < 0 && !strstr(error.text, "t.yaml:"))
        abort();
    return 0;
}
