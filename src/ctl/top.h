// SPDX-License-Identifier: MIT
// What `top` knows and shows: the latest documents, and the rows and columns made of them.
#pragma once

#include <stdint.h>

#include "ctl/cell.h"
#include "ctl/client.h"
#include "ctl/document.h"

#define TOP_MAX_COLUMNS 128
#define TOP_TEXT_BYTES 1025 // holds a domain's name
#define TOP_MIN_NAME_COLUMNS 8

enum view {
    VIEW_DOMAINS,
    VIEW_CPUS,
    VIEW_DOMAIN,
};

// Where in a row a column's member is.
enum place {
    PLACE_OWNER,
    PLACE_CORE,
    PLACE_METRICS,
};

enum notation {
    NOTATION_TEXT,
    NOTATION_WHOLE,
    NOTATION_PERCENT,
    NOTATION_TENTHS,
    NOTATION_HUNDREDTHS,
    NOTATION_SI,
    NOTATION_BYTES,
    NOTATION_COVERAGE,
};

struct column {
    const char *key; // the API's name for it
    const char *heading;
    enum notation notation;
    int rank;             // as the terminal narrows, the highest goes first; 0 never does
    const char *help;     // NULL for a metric, which the daemon describes
    double warning_level; // 0 for none
    enum place place;
    unsigned int views; // a bit for each that has it; 0 for all
};

struct row {
    json_t *owner;      // a domain, vCPU or CPU
    const json_t *core; // an entry of its `cores`, or NULL
    bool continued;     // the row before is about the same owner
    size_t position;    // in the document
    double number;      // in the sort column,
    const char *text;   // or this
};

// The columns that fit a width, in order.
struct layout {
    size_t count;
    const struct column *columns[TOP_MAX_COLUMNS];
    int widths[TOP_MAX_COLUMNS];
};

struct top {
    struct client *client;
    enum view view;
    char domain[TOP_TEXT_BYTES]; // of VIEW_DOMAIN
    char filter[TOP_TEXT_BYTES];
    char sort[TOP_TEXT_BYTES]; // a column's key or heading
    bool reverse;
    bool for_script; // every metric is wanted, and a row for each kind of core

    json_t *host, *offer;
    json_t *document; // of the view; NULL until it has come
    uint64_t answered_ns;
    struct error failure; // of the latest refresh; empty if it succeeded

    size_t nr_columns;
    struct column columns[TOP_MAX_COLUMNS];
    size_t nr_rows;
    struct row *rows;
};

// top-model.c

// Asks for no more than `width` columns can show; 0 is no limit. A failure keeps the old data.
int top_refresh(struct top *, int width);
// Filters and sorts the rows anew.
int top_arrange(struct top *);
void top_set_view(struct top *, enum view);
void top_release(struct top *);

// top-columns.c

// Lists the view's columns, given the offer.
void top_choose_columns(struct top *);
// NULL if the view has none of that key or heading.
const struct column *top_find_column(const struct top *, const char *name);
const struct column *top_sort_column(const struct top *);
bool top_descends(const struct top *);
// With `narrowest`, it has every column that any rows could leave room for.
void top_lay_out(const struct top *, int width, bool narrowest, struct layout *);
const json_t *column_value(const struct column *, const struct row *);
struct cell column_cell(const struct column *, const struct row *, int width);

// top-draw.c

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_WARNING,
    STYLE_ALARM,
    STYLE_BADGE,
    STYLE_HEADING,
    STYLE_SORTED,
    STYLE_SELECTED,
    STYLE_COUNT,
};

// Where lines go. Of those that are drawn, only the ones from `first` to before `end` are put.
struct canvas {
    void (*put)(const struct canvas *, enum style, const char *text);
    void (*end_line)(const struct canvas *, enum style);
    int width; // 0 for no limit
    size_t first, end;
    size_t line; // the pen's place
    int column;
};

void canvas_print(struct canvas *, enum style, const char *format, ...) PRINTF(3, 4);
// The style fills the rest of the line.
void canvas_end_line(struct canvas *, enum style);

// The summary, the notices and the table's headings.
void top_draw_head(const struct top *, const struct layout *, struct canvas *);
// `selected` is a row's index, or SIZE_MAX.
void top_draw_body(const struct top *, const struct layout *, size_t selected, struct canvas *);
void top_draw_help(const struct top *, struct canvas *);

// top-screen.c

// Returns after `iterations` refreshes, unless that is 0, or when the user quits.
int top_interact(struct top *, uint64_t delay_ns, uint64_t iterations, struct error *);
