// SPDX-License-Identifier: MIT
// A plan, worked out into the places of its counts within a reading, so that the work done for
// each vCPU is a few flat loops.
#pragma once

#include "collector/plan.h"

// A reading is an array of words: the tail of a record, from running_ns to the end of its rows.
enum {
    READING_RUNNING_NS,
    READING_RUNNABLE_NS,
    READING_SWITCHES,
    READING_UNCOUNTED_NS,
    READING_ROWS,
};

// No count stands for more than this many times its own running time. It is four times what the
// longest rotation needs, and keeps a sliver of a turn from passing for a whole second.
#define LAYOUT_MAX_SCALE 64

// A set of rows, and the measure by which their share of all rows is judged.
struct share {
    uint32_t rows;
    bool by_cycles; // the guest's pinned cycles; otherwise time
};

// One series, summed over the rows of one share.
struct term {
    uint32_t share;
    uint16_t series;
    uint16_t nr_words; // at least one
    uint16_t words[XEN_HPMU_MAX_ROWS];
};

struct layout_core {
    const struct plan_core *plan;
    unsigned int first_word; // of its rows, in a reading
    unsigned int row_words;
    unsigned int nr_rows;
    unsigned int cycles_word; // within a row; 0 if the guest's cycles are not pinned
    unsigned int first_total; // of its series, among those of all cores
    unsigned int nr_shares;
    struct share *shares;
    unsigned int nr_terms; // term n, up to the number of series, is series n in all its rows
    struct term *terms;
    uint32_t *operands; // the term for each series of each input of each formula, in that order
};

struct layout {
    struct plan *plan;
    unsigned int nr_cores;
    unsigned int nr_words;  // in a reading
    unsigned int nr_totals; // the series of all cores
    struct layout_core cores[XEN_HPMU_MAX_CLASSES];
};

// Takes the plan, even if it fails.
int layout_new(struct plan *, struct layout **);
void layout_free(struct layout *);
DEFINE_CLEANUP(struct layout *, layout_free)

// Where `layout` keeps the total that `other` has for this core and series, or -1.
int layout_find_total(const struct layout *layout, const struct layout_core *other,
                      unsigned int series);
// The index of the core with this one's name, or -1.
int layout_find_core(const struct layout *, const struct layout_core *other);
// Whether both keep the same totals in the same places.
bool layout_same_totals(const struct layout *, const struct layout *);

// How the running time between two readings divides among one core's rows.
struct stretch {
    uint64_t ns;
    uint64_t cycles;
    uint64_t row_ns[XEN_HPMU_MAX_ROWS];
    uint64_t row_cycles[XEN_HPMU_MAX_ROWS];
};

void stretch_measure(struct stretch *, const struct layout_core *, const uint64_t *from,
                     const uint64_t *to);

// No difference reaches 2^63, and some CPUs convert a signed number much faster.
static inline double real(uint64_t difference)
{
    return (double)(int64_t)difference;
}

// Sets `counted_ns` to the time in a share's rows, and returns their part of the whole stretch,
// from 0 to 1. The stretch must not be empty.
static inline double stretch_share(const struct stretch *stretch, const struct share *share,
                                   uint64_t *counted_ns)
{
    uint64_t ns = 0, cycles = 0;

    if (share->rows & 1) { // only pinned events are in row 0, and they are in all rows
        *counted_ns = stretch->ns;
        return 1;
    }
    for (uint32_t rows = share->rows; rows; rows &= rows - 1) {
        ns += stretch->row_ns[__builtin_ctz(rows)];
        cycles += stretch->row_cycles[__builtin_ctz(rows)];
    }
    *counted_ns = ns;
    if (share->by_cycles && stretch->cycles)
        return real(cycles) / real(stretch->cycles);
    return real(ns) / real(stretch->ns);
}

// Rows only grow. Should one fall all the same, that is no growth, rather than 2^64 of it.
static inline uint64_t growth(uint64_t difference)
{
    return (int64_t)difference < 0 ? 0 : difference;
}

static inline uint64_t term_count(const struct term *term, const uint64_t *from, const uint64_t *to)
{
    uint64_t count = to[term->words[0]] - from[term->words[0]];

    for (size_t i = 1; i < term->nr_words; i++)
        count += to[term->words[i]] - from[term->words[i]];
    return growth(count);
}

// A count times a factor, to the nearest event. The bound keeps the conversion defined.
static inline uint64_t scaled(uint64_t count, double factor)
{
    double product = real(count) * factor + 0.5;

    return (uint64_t)(int64_t)MIN(product, 0x1p62);
}
