// SPDX-License-Identifier: MIT
// Any text is refused, or evaluates to a finite number or NaN.
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "collector/formula.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const double inputs[FORMULA_MAX_INPUTS] = {3, 0, 1e300, NAN};
    CLEANUP(free) char *text = strndup((const char *)data, size);
    const struct formula *formula;
    struct formula_names names;
    struct arena arena = {0};
    struct error error;

    if (text && formula_parse(text, &arena, &formula, &names, &error) == 0 &&
        isinf(formula_evaluate(formula, inputs, 10)))
        abort();
    arena_release(&arena);
    return 0;
}
