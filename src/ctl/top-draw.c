// SPDX-License-Identifier: MIT
// The lines of top's views, for the screen and for batch mode alike.
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/clock.h"
#include "ctl/top.h"

#define BADGE " SIMULATED "
#define NOTICE_MAX_LINES 3
#define LIST_NAME_COLUMNS 29
#define LIST_FIGURE_COLUMNS 10

static bool is_visible(const struct canvas *canvas)
{
    return canvas->line >= canvas->first && canvas->line < canvas->end;
}

static int room_of(const struct canvas *canvas)
{
    return canvas->width ? canvas->width - canvas->column : CELL_ANY_WIDTH;
}

static void pad(struct canvas *canvas, enum style style, int columns)
{
    static const char spaces[] = "                                ";

    for (columns = MIN(columns, room_of(canvas)); columns > 0;) {
        int part = MIN(columns, (int)strlen(spaces));

        if (is_visible(canvas))
            canvas->put(canvas, style, spaces + strlen(spaces) - part);
        canvas->column += part;
        columns -= part;
    }
}

// A negative width aligns it to the left, as in printf.
static void put_cell(struct canvas *canvas, enum style style, struct cell cell, int width)
{
    pad(canvas, style, width - cell.width);
    if (cell.width > room_of(canvas))
        cell = cell_text(cell.text, room_of(canvas));
    if (is_visible(canvas))
        canvas->put(canvas, style, cell.text);
    canvas->column += cell.width;
    pad(canvas, style, -width - cell.width);
}

static void put_text(struct canvas *canvas, enum style style, const char *text, int width)
{
    put_cell(canvas, style, cell_text(text, abs(width)), width);
}

void canvas_print(struct canvas *canvas, enum style style, const char *format, ...)
{
    char text[CELL_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    put_cell(canvas, style, cell_text(text, CELL_ANY_WIDTH), 0);
}

void canvas_end_line(struct canvas *canvas, enum style style)
{
    if (is_visible(canvas))
        canvas->end_line(canvas, style);
    canvas->line++;
    canvas->column = 0;
}

// Left out if it is unknown, or does not fit whole.
static void draw_fact(struct canvas *canvas, const char *label, const char *value, const char *unit)
{
    const char *gap = canvas->column ? "  " : "";

    if (!strcmp(value, CELL_ABSENT) ||
        (int)(strlen(gap) + strlen(label) + 1 + strlen(value) + strlen(unit)) > room_of(canvas))
        return;
    canvas_print(canvas, STYLE_PLAIN, "%s%s ", gap, label);
    canvas_print(canvas, STYLE_STRONG, "%s%s", value, unit);
}

static void draw_title(const struct top *top, struct canvas *canvas)
{
    const json_t *xen = json_object_get(top->host, "hypervisor");
    bool simulated = document_is_simulated(top->host);
    json_t *core;
    size_t i;

    canvas_print(canvas, STYLE_STRONG, "xenpmuctl top ");
    if (simulated)
        canvas_print(canvas, STYLE_BADGE, BADGE);
    else
        canvas_print(canvas, STYLE_PLAIN, " Xen %s", document_text(xen, "version"));
    json_array_foreach(json_object_get(xen, "cores"), i, core)
        canvas_print(canvas, STYLE_PLAIN, "%s%zu x %s", i ? ", " : "  ",
                     json_array_size(json_object_get(core, "cpus")), document_text(core, "core"));
    draw_fact(canvas, "Window", cell_fixed(document_number(top->host, "window_seconds"), 1, 4).text,
              " s");
    draw_fact(canvas, "From", strstr(client_url(top->client), "//") + 2, "");
    canvas_end_line(canvas, STYLE_PLAIN);
}

static void draw_summary(const struct top *top, struct canvas *canvas)
{
    const json_t *d = top->document, *totals = json_object_get(d, "totals");
    char capacity[32];

    if (top->view == VIEW_DOMAINS) {
        snprintf(capacity, sizeof(capacity), "%% of %.0f%%", 100 * document_number(totals, "cpus"));
        draw_fact(canvas, "Domains", cell_fixed(document_number(totals, "domains"), 0, 6).text, "");
        draw_fact(canvas, "CPU", cell_fixed(100 * document_number(totals, "cpu_ratio"), 0, 7).text,
                  capacity);
        draw_fact(canvas, "Steal",
                  cell_fixed(100 * document_number(totals, "steal_ratio"), 0, 7).text, "%");
        draw_fact(canvas, "Memory traffic",
                  cell_si(document_number(totals, "memory_bytes_per_second")).text, "B/s");
        d = totals;
    } else if (top->view == VIEW_CPUS) {
        canvas_print(canvas, STYLE_PLAIN, "Physical CPUs, whoever ran on them");
    } else if (d) {
        canvas_print(canvas, STYLE_PLAIN, "Domain %.0f ", document_number(d, "domid"));
        put_cell(canvas, STYLE_STRONG, cell_text(document_text(d, "name"), room_of(canvas) / 2), 0);
        draw_fact(canvas, "State", document_text(d, "state"), "");
    }
    draw_fact(canvas, "vCPUs", cell_fixed(document_number(d, "online_vcpus"), 0, 6).text, "");
    draw_fact(canvas, "Memory", cell_bytes(document_number(d, "memory_bytes")).text, "");
    if (top->view == VIEW_DOMAIN && d)
        draw_fact(canvas, "UUID", document_text(d, "uuid"), "");
    canvas_end_line(canvas, STYLE_PLAIN);
}

static void draw_notice(struct canvas *canvas, enum style style, const char *text)
{
    for (int line = 1; *text; line++) {
        int room = room_of(canvas), length = (int)strlen(text);
        const char *space = length > room ? memrchr(text, ' ', (size_t)room + 1) : NULL;

        if (space && line < NOTICE_MAX_LINES)
            length = (int)(space - text);
        canvas_print(canvas, style, "%.*s", length, text);
        canvas_end_line(canvas, style);
        text += length + (text[length] == ' ');
    }
}

static void draw_notices(const struct top *top, struct canvas *canvas)
{
    struct error notice = top->failure;

    if (*notice.text && top->document)
        error_format(&notice, "the data is stale, from %.0f s ago: %s",
                     (double)(clock_now_ns() - top->answered_ns) / NS_PER_S, top->failure.text);
    if (*notice.text || document_is_stale(top->host, &notice))
        draw_notice(canvas, STYLE_ALARM, notice.text);
    if (document_lacks_pmu(top->host, &notice))
        draw_notice(canvas, STYLE_BADGE, notice.text);
}

static int alignment(const struct layout *layout, size_t i)
{
    return layout->columns[i]->notation == NOTATION_TEXT ? -layout->widths[i] : layout->widths[i];
}

static void draw_headings(const struct top *top, const struct layout *layout, struct canvas *canvas)
{
    static const char *const arrows[2][2] = {{"^", "v"}, {"\u25b2", "\u25bc"}};
    const struct column *sorted = top_sort_column(top);

    for (size_t i = 0; i < layout->count; i++) {
        const struct column *column = layout->columns[i];
        enum style style = column == sorted ? STYLE_SORTED : STYLE_HEADING;
        int end = canvas->column + layout->widths[i] + 1;

        put_cell(canvas, style, cell_text(column->heading, layout->widths[i]),
                 MAX(alignment(layout, i), 0));
        // Scripts read batch mode's headings.
        if (column == sorted && canvas->end != SIZE_MAX)
            canvas_print(canvas, style, "%s", arrows[cell_has_unicode()][top_descends(top)]);
        if (i + 1 < layout->count)
            pad(canvas, style, end - canvas->column);
    }
    canvas_end_line(canvas, STYLE_HEADING);
}

void top_draw_head(const struct top *top, const struct layout *layout, struct canvas *canvas)
{
    draw_title(top, canvas);
    draw_summary(top, canvas);
    draw_notices(top, canvas);
    canvas_end_line(canvas, STYLE_PLAIN);
    if (top->view != VIEW_DOMAIN)
        draw_headings(top, layout, canvas);
}

static enum style style_of(const struct top *top, const struct column *column,
                           const struct row *row)
{
    const json_t *value = column_value(column, row);

    if (*top->failure.text || !document_flag(top->host, "up") || json_is_null(value))
        return STYLE_FAINT;
    if (column->warning_level > 0 && json_number_value(value) >= column->warning_level)
        return STYLE_WARNING;
    return column == top_sort_column(top) ? STYLE_STRONG : STYLE_PLAIN;
}

static void draw_row(const struct top *top, const struct layout *layout, const struct row *row,
                     bool selected, struct canvas *canvas)
{
    for (size_t i = 0; is_visible(canvas) && i < layout->count; i++) {
        const struct column *column = layout->columns[i];
        enum style style = selected ? STYLE_SELECTED : style_of(top, column, row);

        pad(canvas, style, i > 0);
        put_cell(canvas, style, column_cell(column, row, layout->widths[i]), alignment(layout, i));
    }
    canvas_end_line(canvas, selected ? STYLE_SELECTED : STYLE_PLAIN);
}

static void draw_event_line(struct canvas *canvas, enum style style,
                            const char *const texts[static 5])
{
    put_text(canvas, style, texts[0], -LIST_NAME_COLUMNS);
    pad(canvas, style, 1);
    put_text(canvas, style, texts[1], -LIST_FIGURE_COLUMNS);
    for (size_t i = 2; i < 5; i++)
        put_text(canvas, style, texts[i], LIST_FIGURE_COLUMNS);
    canvas_end_line(canvas, style);
}

static void draw_events(const json_t *core, struct canvas *canvas)
{
    char heading[64];
    json_t *event;
    size_t i;

    snprintf(heading, sizeof(heading), "EVENT on %s", document_text(core, "core"));
    canvas_end_line(canvas, STYLE_PLAIN);
    draw_event_line(canvas, STYLE_HEADING,
                    (const char *const[]){heading, "MODE", "PER SEC", "TOTAL", "COV%"});
    json_array_foreach(json_object_get(core, "events"), i, event)
        draw_event_line(canvas, STYLE_PLAIN,
                        (const char *const[]){
                            document_text(event, "event"),
                            document_text(event, "mode"),
                            cell_si(document_number(event, "per_second")).text,
                            cell_si(document_number(event, "count")).text,
                            document_flag(event, "exact")
                                ? "exact"
                                : cell_fixed(100 * document_number(event, "coverage"), 0, 3).text,
                        });
}

static void draw_column_line(struct canvas *canvas, const struct column *column,
                             const struct row *row)
{
    put_text(canvas, STYLE_PLAIN, column->heading, -LIST_FIGURE_COLUMNS);
    if (row)
        put_cell(canvas, STYLE_STRONG, column_cell(column, row, 6), 6);
    canvas_print(canvas, STYLE_PLAIN, "  %s", column->help);
    canvas_end_line(canvas, STYLE_PLAIN);
}

static void draw_domain(const struct top *top, struct canvas *canvas)
{
    json_t *core;
    size_t i;

    json_array_foreach(json_object_get(top->document, "cores"), i, core) {
        const struct row row = {.owner = top->document, .core = core};

        draw_events(core, canvas);
        canvas_end_line(canvas, STYLE_PLAIN);
        canvas_print(canvas, STYLE_HEADING, "METRIC on %s", document_text(core, "core"));
        canvas_end_line(canvas, STYLE_HEADING);
        for (size_t j = 0; j < top->nr_columns; j++)
            if (top->columns[j].place == PLACE_METRICS)
                draw_column_line(canvas, &top->columns[j], &row);
    }
}

void top_draw_body(const struct top *top, const struct layout *layout, size_t selected,
                   struct canvas *canvas)
{
    if (top->view == VIEW_DOMAIN)
        draw_headings(top, layout, canvas);
    for (size_t i = 0; i < top->nr_rows; i++)
        draw_row(top, layout, &top->rows[i], i == selected, canvas);
    if (top->view == VIEW_DOMAIN)
        draw_domain(top, canvas);
}

void top_draw_help(const struct top *top, struct canvas *canvas)
{
    static const char *const keys[][2] = {
        {"Up Down", "Move; so do j, k, Page Up, Page Down, Home and End."},
        {"Left Right", "Sort by another column, which comes into view; so do < and >."},
        {"r", "Reverse the order."},
        {"/", "Show only the domains whose name contains a text, or of that ID."},
        {"Enter", "Open a domain: its vCPUs, its events by mode, and every metric."},
        {"c", "Switch between domains and physical CPUs."},
        {"Esc", "Go back, or drop the filter."},
        {"Space", "Refresh now."},
        {"q", "Quit."},
    };

    canvas_print(canvas, STYLE_HEADING, "KEY");
    canvas_end_line(canvas, STYLE_HEADING);
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        draw_column_line(canvas, &(struct column){.heading = keys[i][0], .help = keys[i][1]}, NULL);
    canvas_end_line(canvas, STYLE_PLAIN);
    canvas_print(canvas, STYLE_HEADING, "COLUMN");
    canvas_end_line(canvas, STYLE_HEADING);
    for (size_t i = 0; i < top->nr_columns; i++)
        draw_column_line(canvas, &top->columns[i], NULL);
}
