// SPDX-License-Identifier: MIT
// Measures and cuts text by the columns that it takes, and shortens numbers.
#include "ctl/cell.h"

#include <langinfo.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unictype.h>
#include <unistr.h>
#include <wchar.h>

#include "base/macros.h"
#include "base/text.h"

#define MAX_MARKS 4 // on one character: ncurses keeps no more
#define PIECE_BYTES sizeof("\\U0010ffff")
#define DEFAULT_COLUMNS 80

bool cell_has_unicode(void)
{
    return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

// Terminals disagree on the width of what these join, select or colour.
static bool changes_neighbours(ucs4_t c)
{
    return uc_is_general_category(c, UC_CATEGORY_Cf) || uc_is_property_variation_selector(c) ||
           (c >= 0x1f3fb && c <= 0x1f3ff);
}

// Returns its width. `marks` counts the zero-width characters since the last other one.
static int spell(ucs4_t c, char piece[static PIECE_BYTES], int *marks)
{
    int width = 1;

    if (c >= 0x80)
        width = cell_has_unicode() && !changes_neighbours(c) ? wcwidth((wchar_t)c) : -1;
    *marks = width ? 0 : *marks + 1;
    if (width < 0 || *marks > MAX_MARKS)
        return snprintf(piece, PIECE_BYTES, c > 0xffff ? "\\U%08x" : "\\u%04x", c);
    piece[u8_uctomb((uint8_t *)piece, c, PIECE_BYTES - 1)] = '\0';
    return width;
}

struct cell cell_text(const char *text, int max_width)
{
    const char *ellipsis = cell_has_unicode() ? "\u2026" : "+";
    char printable[CELL_BYTES], piece[PIECE_BYTES];
    int marks = MAX_MARKS; // one at the start would join the cell before
    int cut_width = 0;
    struct cell cell;
    char *end = cell.text, *cut = cell.text;
    ucs4_t c;

    cell.width = 0;
    *end = '\0';
    text_printable(printable, sizeof(printable), text);
    for (const uint8_t *at = (uint8_t *)printable; max_width > 0 && (at = u8_next(&c, at));) {
        cell.width += spell(c, piece, &marks);
        if (cell.width > max_width || end + 2 * PIECE_BYTES > cell.text + CELL_BYTES) {
            stpcpy(cut, ellipsis);
            cell.width = cut_width + 1;
            break;
        }
        end = stpcpy(end, piece);
        if (cell.width < max_width) {
            cut = end;
            cut_width = cell.width;
        }
    }
    return cell;
}

void cell_print_wrapped(const char *text, int indent, int width, FILE *out)
{
    const struct cell cell = cell_text(text, CELL_ANY_WIDTH);
    int column = indent;

    for (const char *word = cell.text; *word; word += strspn(word, " ")) {
        int length = (int)strcspn(word, " ");

        if (column > indent && column + 1 + length > width) {
            fprintf(out, "\n%*s", indent, "");
            column = indent;
        }
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, word);
        word += length;
    }
    fputc('\n', out);
}

int cell_terminal_width(FILE *stream)
{
    struct winsize size;

    if (ioctl(fileno(stream), TIOCGWINSZ, &size) < 0)
        return 0;
    return size.ws_col ?: DEFAULT_COLUMNS; // a serial line has no size
}

static struct figure scaled(double value, double base, const char *const prefixes[static 7])
{
    struct figure figure = {CELL_ABSENT};
    size_t power = 0;

    for (; fabs(value) >= 999.5 && power < 6; power++)
        value /= base;
    if (value == 0)
        return (struct figure){"0"};
    if (!isnan(value))
        snprintf(figure.text, sizeof(figure.text),
                 fabs(value) < 0.1 || fabs(value) >= 999.5 ? "%.2g%s"
                 : fabs(value) < 9.995                     ? "%.2f%s"
                 : fabs(value) < 99.95                     ? "%.1f%s"
                                                           : "%.0f%s",
                 value, prefixes[power]);
    return figure;
}

struct figure cell_si(double value)
{
    return scaled(value, 1000, (const char *const[]){"", "k", "M", "G", "T", "P", "E"});
}

struct figure cell_bytes(double value)
{
    return scaled(value, 1024, (const char *const[]){"", "K", "M", "G", "T", "P", "E"});
}

struct figure cell_fixed(double value, int decimals, int max_width)
{
    struct figure figure;

    for (; !isnan(value) && decimals >= 0; decimals--)
        if (snprintf(figure.text, sizeof(figure.text), "%.*f", decimals, value) <= max_width)
            return figure;
    return cell_si(value);
}

struct figure cell_grouped(long long value)
{
    struct figure figure = {""};
    char digits[24], *end = figure.text;
    int left = snprintf(digits, sizeof(digits), "%lld", value);

    for (const char *digit = digits; *digit; digit++) {
        *end++ = *digit;
        if (--left && left % 3 == 0 && *digit != '-')
            *end++ = ',';
    }
    return figure;
}
