// SPDX-License-Identifier: MIT
// Turns a file's symbols into ranges that do not overlap, and finds an address among them.
#include "profiler/symbols.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

// Linux moves itself by a multiple of its segments' alignment.
#define KASLR_STEP_BYTES (64U << 10)
#define VECTORS_BYTES 0x800
// Against Spectre-BHB, Linux runs on one of three copies of its vectors.
#define HARDENED_COPIES 3

static int compare_starts(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

// Of two names for one address: a function before a label, then malloc before __libc_malloc.
static bool is_better(const struct symbol *a, const struct symbol *b)
{
    size_t a_marks = strspn(a->name, "_"), b_marks = strspn(b->name, "_");

    if (a->code != b->code || a->sized != b->sized)
        return a->code != b->code ? a->code : a->sized;
    if (a_marks != b_marks || a->global != b->global)
        return a_marks != b_marks ? a_marks < b_marks : a->global;
    return strcmp(a->name, b->name) < 0;
}

static void note_vectors(struct symbols *symbols, const struct symbol *symbol)
{
    if (!symbol->code || symbol->module || symbol->start < LINUX_MIN_ADDRESS)
        return;
    if (!strcmp(symbol->name, "vectors"))
        symbols->vectors = symbol->start;
    if (!strcmp(symbol->name, "__bp_harden_el1_vectors"))
        symbols->hardened_vectors = symbol->start;
}

static void arrange(struct symbols *symbols)
{
    struct symbol *list = symbols->list.items, *last = NULL;
    size_t kept = 0;

    if (symbols->list.count)
        qsort(list, symbols->list.count, sizeof(*list), compare_starts);

    for (size_t i = 0; i < symbols->list.count;) {
        struct symbol best = list[i];

        for (; i < symbols->list.count && list[i].start == best.start; i++) {
            note_vectors(symbols, &list[i]);
            if (is_better(&list[i], &best))
                best = list[i];
        }
        if (last && last->end > best.start) {
            if (last->sized && !best.sized)
                continue; // a label within a function
            last->end = best.start;
        }
        if (best.code) {
            last = &list[kept++];
            *last = best;
        }
    }
    symbols->list.count = kept;
}

int symbols_load(const char *path, struct symbols **out, struct error *error)
{
    CLEANUP(symbols_free) struct symbols *symbols = calloc(1, sizeof(*symbols));
    int result = symbols ? symbols_read_elf(symbols, path, error) : error_no_memory(error);

    if (result == -ENOEXEC)
        result = symbols_read_text(symbols, path, error);
    if (result < 0)
        return result;

    arrange(symbols);
    if (!symbols->list.count)
        return error_set(error, -EINVAL, "%s has no symbols for code; it is stripped or cut short",
                         path);
    *out = TAKE(symbols);
    return 0;
}

int symbols_load_program(const char *path, struct symbols **out, struct error *error)
{
    CLEANUP(symbols_free) struct symbols *program = calloc(1, sizeof(*program));
    CLEANUP(symbols_free) struct symbols *debug = NULL;
    char debug_path[PATH_MAX];
    int result = program ? symbols_read_elf(program, path, error) : error_no_memory(error);

    if (result < 0)
        return result;

    snprintf(debug_path, sizeof(debug_path), "/usr/lib/debug/.build-id/%.2s/%s.debug",
             program->build_id, program->build_id + 2);
    if (program->build_id[0] && symbols_load(debug_path, &debug, error) == 0 &&
        !strcmp(debug->build_id, program->build_id)) {
        // A debug file has no code, so only the program says where that lies.
        free(debug->segments.items);
        debug->segments = program->segments;
        program->segments.items = NULL;
        *out = TAKE(debug);
        return 0;
    }

    arrange(program);
    *out = TAKE(program);
    return 0;
}

void symbols_free(struct symbols *symbols)
{
    if (!symbols)
        return;
    free(symbols->list.items);
    free(symbols->segments.items);
    free(symbols->names);
    free(symbols);
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
    const struct symbol *list = symbols->list.items;
    size_t low = 0, high = symbols->list.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (list[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < list[low - 1].end ? &list[low - 1] : NULL;
}

uint64_t symbols_address(const struct symbols *symbols, uint64_t offset)
{
    for (size_t i = 0; i < symbols->segments.count; i++) {
        const struct segment *segment = &symbols->segments.items[i];

        if (offset - segment->offset < segment->size_bytes)
            return offset - segment->offset + segment->address;
    }
    return 0;
}

// The tables lie within one step of each other, so at most one of them can fit.
int symbols_kaslr_offset(const struct symbols *symbols, uint64_t vbar, uint64_t *offset)
{
    uint64_t shift = symbols->vectors && vbar ? vbar - symbols->vectors : 0;

    for (uint64_t copy = 0; shift % KASLR_STEP_BYTES; copy++) {
        if (!symbols->hardened_vectors || copy == HARDENED_COPIES)
            return -EINVAL;
        shift = vbar - (symbols->hardened_vectors + copy * VECTORS_BYTES);
    }
    *offset = shift;
    return 0;
}
