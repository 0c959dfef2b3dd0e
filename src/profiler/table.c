// SPDX-License-Identifier: MIT
// A row is a list of the profile's strings. Shares go by events rather than samples, since the
// period changes during a recording.
#include "profiler/table.h"

#include <inttypes.h>
#include <string.h>
#include <uniwidth.h>

#include "base/clock.h"
#include "base/text.h"

#define PRINTABLE_BYTES (4 * PROFILE_MAX_NAME_BYTES)
#define MAX_IMAGE_COLUMNS 60
#define MAX_CELLS (PROFILE_MAX_DEPTH + 4)

// Cells that are no strings. A frame with no symbol is its image's name with this bit set.
#define CELL_NO_SYMBOL UINT32_C(0x80000000)
#define CELL_NO_PLACE UINT32_C(0x40000000)
#define CELL_STRING(cell) ((cell) & ~(CELL_NO_SYMBOL | CELL_NO_PLACE))

struct row {
    uint64_t samples, events;
    uint32_t key;
};

struct table {
    const struct profile *profile;
    const struct table_request *request;
    struct intern keys;
    VECTOR(struct row) rows;
    uint64_t samples, events;
};

static bool is_wanted(const struct table *table, const struct stack *stack)
{
    const struct table_request *request = table->request;
    bool domain = !request->nr_domains, mode = !request->nr_modes;

    for (size_t i = 0; !domain && i < request->nr_domains; i++)
        domain = profile_in_domain(table->profile, stack, request->domains[i]);
    for (size_t i = 0; !mode && i < request->nr_modes; i++)
        mode =
            !strcmp(profile_string(table->profile, stack->labels[LABEL_MODE]), request->modes[i]);
    return domain && mode;
}

static uint32_t symbol_cell(const struct profile *profile, const struct location *location)
{
    if (location->symbol)
        return location->symbol;
    return location->address ? CELL_NO_SYMBOL | profile->images.items[location->image].name
                             : CELL_NO_PLACE;
}

// Returns the number of cells.
static size_t make_key(const struct table *table, const struct stack *stack,
                       uint32_t cells[MAX_CELLS])
{
    const struct profile *profile = table->profile;
    const struct location *locations = profile->locations.items;
    uint32_t frames[PROFILE_MAX_DEPTH + 1];
    size_t count = 0;

    if (table->request->kind != TABLE_FOLDED) {
        const struct location *leaf = &locations[profile->frames.items[stack->first_frame]];

        cells[0] = profile->images.items[leaf->image].name;
        cells[1] = table->request->kind == TABLE_SYMBOLS ? symbol_cell(profile, leaf) : 0;
        return 2;
    }

    cells[count++] = stack->labels[LABEL_DOMAIN];
    cells[count++] = stack->labels[LABEL_MODE];
    if (stack->labels[LABEL_PROGRAM])
        cells[count++] = stack->labels[LABEL_PROGRAM];
    for (size_t depth = profile_unwind(profile, stack, frames); depth--;)
        cells[count++] = symbol_cell(profile, &locations[frames[depth]]);
    return count;
}

static int add_stack(struct table *table, const struct stack *stack)
{
    uint32_t cells[MAX_CELLS];
    int key = intern_add(&table->keys, cells, make_key(table, stack, cells) * sizeof(*cells));

    if (key < 0 || ((size_t)key == table->rows.count &&
                    vector_push(&table->rows, (struct row){.key = (uint32_t)key}) < 0))
        return -ENOMEM;
    table->rows.items[key].samples += stack->samples;
    table->rows.items[key].events += stack->events;
    table->samples += stack->samples;
    table->events += stack->events;
    return 0;
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;

    if (a->events != b->events)
        return a->events > b->events ? -1 : 1;
    return (a->key > b->key) - (a->key < b->key);
}

static const char *printable(const struct table *table, uint32_t cell, char out[PRINTABLE_BYTES])
{
    if (cell == CELL_NO_PLACE)
        return "(unknown place)";
    text_printable(out, PRINTABLE_BYTES, profile_string(table->profile, CELL_STRING(cell)));
    return out;
}

static int columns(const char *text)
{
    return u8_strwidth((const uint8_t *)text, "UTF-8");
}

static void print_rows(const struct table *table, FILE *out)
{
    bool by_symbol = table->request->kind == TABLE_SYMBOLS;
    char text[PRINTABLE_BYTES];
    int width = columns("image");

    for (uint32_t i = 0; by_symbol && i < table->rows.count; i++) {
        const uint32_t *cells = intern_key(&table->keys, i);
        int needed = columns(printable(table, cells[0], text));

        width = MAX(width, MIN(needed, MAX_IMAGE_COLUMNS));
    }

    fprintf(out, "# %" PRIu64 " samples of %s in %.1f s, standing for %" PRIu64 " events\n",
            table->samples, printable(table, table->profile->event, text),
            (double)table->profile->duration_ns / NS_PER_S, table->events);
    fprintf(out, "# samples  percent  %-*s%s\n", width, "image", by_symbol ? "  symbol" : "");

    for (size_t i = 0; i < table->rows.count; i++) {
        const struct row *row = &table->rows.items[i];
        const uint32_t *cells = intern_key(&table->keys, row->key);
        const char *image = printable(table, cells[0], text);
        int padding = width - columns(image);

        fprintf(out, "%9" PRIu64 "  %7.2f  %s", row->samples,
                100.0 * (double)row->events / (double)MAX(table->events, 1), image);
        if (by_symbol)
            fprintf(out, "%*s  %s", MAX(padding, 0), "",
                    cells[1] & CELL_NO_SYMBOL ? "(no symbols)" : printable(table, cells[1], text));
        fputc('\n', out);
    }
}

static void print_frame(const struct table *table, uint32_t cell, FILE *out)
{
    char buffer[PRINTABLE_BYTES];

    if (cell & CELL_NO_SYMBOL)
        fputc('[', out);
    // A semicolon would start another frame.
    for (const char *text = printable(table, cell, buffer); *text;) {
        size_t length = strcspn(text, ";");

        fwrite(text, 1, length, out);
        text += length;
        if (*text) {
            fputs("\\x3b", out);
            text++;
        }
    }
    if (cell & CELL_NO_SYMBOL)
        fputc(']', out);
}

static void print_folded(const struct table *table, FILE *out)
{
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct row *row = &table->rows.items[i];
        const uint32_t *cells = intern_key(&table->keys, row->key);
        size_t count = table->keys.keys.items[row->key].size_bytes / sizeof(*cells);

        for (size_t cell = 0; cell < count; cell++) {
            print_frame(table, cells[cell], out);
            fputc(cell + 1 < count ? ';' : ' ', out);
        }
        fprintf(out, "%" PRIu64 "\n", row->events);
    }
}

int table_print(const struct profile *profile, const struct table_request *request, FILE *out)
{
    struct table table = {.profile = profile, .request = request};
    int result = 0;

    for (size_t i = 0; !result && i < profile->stacks.count; i++)
        if (is_wanted(&table, &profile->stacks.items[i]))
            result = add_stack(&table, &profile->stacks.items[i]);

    if (!result) {
        if (table.rows.count)
            qsort(table.rows.items, table.rows.count, sizeof(struct row), compare_rows);
        (request->kind == TABLE_FOLDED ? print_folded : print_rows)(&table, out);
    }
    intern_release(&table.keys);
    free(table.rows.items);
    return result;
}
