// SPDX-License-Identifier: MIT
// Text and numbers made ready for a terminal's columns. A cell is returned by value, so that
// `cell_si(x).text` can be passed to printf.
#pragma once

#include <stdbool.h>
#include <stdio.h>

#define CELL_BYTES 2048
#define CELL_ABSENT "-"
#define CELL_ANY_WIDTH CELL_BYTES

struct cell {
    int width; // in columns
    char text[CELL_BYTES];
};

struct figure {
    char text[32];
};

bool cell_has_unicode(void);

// Anyone's text, cut to `max_width` columns. What the locale lacks, and whatever could drive the
// terminal or upset its columns, is spelled out as \xNN or \uNNNN.
struct cell cell_text(const char *text, int max_width);

// Writes the text from column `indent` on, and breaks it at spaces to fit `width`.
void cell_print_wrapped(const char *text, int indent, int width, FILE *);

// That of the terminal, or 0 if the stream is none.
int cell_terminal_width(FILE *);

// Each gives CELL_ABSENT for NAN.
struct figure cell_si(double);                                 // 1.50, 12.3k, 456M
struct figure cell_bytes(double);                              // in powers of 1024
struct figure cell_fixed(double, int decimals, int max_width); // with fewer decimals if need be
struct figure cell_grouped(long long);                         // 1,234,567
