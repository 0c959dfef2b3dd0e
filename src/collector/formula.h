// SPDX-License-Identifier: MIT
// Arithmetic over event counts: the language of built-in and users' metrics.
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define FORMULA_MAX_INPUTS 16
#define FORMULA_MAX_BYTES 1024
#define FORMULA_MAX_DEPTH 16
#define FORMULA_INPUT_BYTES 80

struct formula;

// The events that a formula names, as written, in the order of its inputs.
struct formula_names {
    unsigned int count;
    char text[FORMULA_MAX_INPUTS][FORMULA_INPUT_BYTES];
};

// The formula lives in the arena. Whether the names are events is for the caller to find out.
int formula_parse(const char *text, struct arena *, const struct formula **, struct formula_names *,
                  struct error *);

// `inputs` are counts over `seconds` of wall-clock time. NaN if the result is undefined: a zero
// divisor, an input that is NaN, or an overflow.
double formula_evaluate(const struct formula *, const double *inputs, double seconds);
