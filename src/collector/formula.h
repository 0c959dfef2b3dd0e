// SPDX-License-Identifier: MIT
// Arithmetic over event counts: the language of built-in and users' metrics.
#pragma once

#define FORMULA_MAX_INPUTS 16

struct formula;

// `inputs` are counts over `seconds` of wall-clock time. NaN if the result is undefined: a zero
// divisor, an input that is NaN, or an overflow.
double formula_evaluate(const struct formula *, const double *inputs, double seconds);
