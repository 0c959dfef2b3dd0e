// SPDX-License-Identifier: MIT
// Matches the events of `stat -e` with those that the daemon counts.
#include <ctype.h>
#include <string.h>

#include "base/log.h"
#include "collector/formula.h"
#include "ctl/stat.h"

int stat_events_add(struct stat_events *events, const char *list, struct error *error)
{
    CLEANUP(free) char *copy = strdup(list);

    if (!copy)
        return error_no_memory(error);
    for (char *rest = copy; rest;) {
        const char *item = strsep(&rest, ",");
        struct wanted_event *wanted = &events->wanted[events->count];

        if (events->count == STAT_MAX_EVENTS)
            return error_set(error, -EINVAL, "-e is limited to %d events", STAT_MAX_EVENTS);
        item += strspn(item, " ");
        if (event_split(item, wanted->name, &wanted->mode, error) < 0)
            return -EINVAL;
        snprintf(wanted->label, sizeof(wanted->label), "%.*s", (int)strcspn(item, ":"), item);
        wanted->code = -1;
        events->count++;
    }
    return 0;
}

// 0x11, or r11 as in perf. -1 if it is neither.
static long parse_code(const char *name)
{
    const char *digits = name + (name[0] == 'r' ? 1 : !strncmp(name, "0x", 2) ? 2 : 0);
    char *end;
    long code = strtol(digits, &end, 16);

    return digits > name && isxdigit((unsigned char)*digits) && !*end && code <= UINT16_MAX ? code
                                                                                            : -1;
}

// Whether some core counts or offers it under this very name.
static bool is_listed(const json_t *offer, struct suggestion *name)
{
    json_t *core, *entry;
    size_t i, j;

    json_array_foreach(json_object_get(offer, "cores"), i, core) {
        if (document_find(core, "counted", "event", name->word) ||
            document_find(core, "events", "name", name->word))
            return true;
        json_array_foreach(json_object_get(core, "counted"), j, entry)
            suggestion_offer(name, document_text(entry, "event"));
    }
    return false;
}

int stat_events_identify(struct stat_events *events, const json_t *offer, struct error *error)
{
    for (struct wanted_event *w = events->wanted; w < events->wanted + events->count; w++) {
        struct suggestion suggestion = {.word = w->name};
        struct event event = {0};

        if (is_listed(offer, &suggestion))
            continue;
        w->code = parse_code(w->name);
        memcpy(event.name, w->name, sizeof(event.name));
        if (w->code < 0 && !event_identify(&event, &suggestion))
            return error_set(error, -EINVAL, "unknown event \"%s\"%s", w->label,
                             *suggestion.hint ? suggestion.hint : "; see xenpmuctl list");
        memcpy(w->name, event.name, sizeof(w->name));
    }
    return 0;
}

static long code_of(const json_t *entry)
{
    return entry ? parse_code(document_text(entry, "code")) : -1;
}

// -1 if the core lacks it.
static long find_code(const struct wanted_event *wanted, const json_t *core)
{
    return wanted->code >= 0 ? wanted->code
                             : code_of(document_find(core, "counted", "event", wanted->name)
                                           ?: document_find(core, "events", "name", wanted->name));
}

// The configuration may count it under another name, or under two.
static const json_t *find_series(const struct wanted_event *wanted, const json_t *core,
                                 enum mode mode)
{
    long code = find_code(wanted, core);
    json_t *series, *found = NULL;
    size_t i;

    json_array_foreach(json_object_get(core, "counted"), i, series)
        if (code_of(series) == code && document_has(series, "mode", mode_name(mode)) &&
            (!found || document_has(series, "event", wanted->name)))
            found = series;
    return found;
}

// Returns how many series stand for it: user and kernel together stand for guest.
static size_t find_all_series(const struct wanted_event *wanted, const json_t *core,
                              const json_t *series[static 2])
{
    series[0] = find_series(wanted, core, wanted->mode);
    if (series[0] || wanted->mode != MODE_GUEST)
        return series[0] != NULL;
    series[0] = find_series(wanted, core, MODE_USER);
    series[1] = find_series(wanted, core, MODE_KERNEL);
    return series[0] && series[1] ? 2 : 0;
}

void stat_events_advise(const struct stat_events *events, const json_t *offer)
{
    for (const struct wanted_event *w = events->wanted; w < events->wanted + events->count; w++) {
        bool half = w->mode == MODE_USER || w->mode == MODE_KERNEL;
        const json_t *series[2];
        json_t *core;
        size_t i;

        json_array_foreach(json_object_get(offer, "cores"), i, core) {
            char entry[2 * EVENT_NAME_BYTES + 32];

            if (find_code(w, core) < 0 || find_all_series(w, core, series))
                continue;
            if (w->code >= 0)
                snprintf(entry, sizeof(entry), "{name: NAME, code: %#lx, mode: %s}", w->code,
                         mode_name(w->mode));
            else if (half && find_series(w, core, MODE_GUEST))
                snprintf(entry, sizeof(entry), "%s:u and %s:k", w->name, w->name);
            else
                snprintf(entry, sizeof(entry), "%s%s", w->name, mode_suffix(w->mode));
            log_warning("%s%s is not being counted; add %s to `pinned` or a group in "
                        "xenpmud.yaml, and reload xenpmud",
                        w->label, mode_suffix(w->mode), entry);
            break;
        }
    }
}

static const char *suffix_of(const json_t *series)
{
    for (enum mode mode = 0; mode < MODE_COUNT; mode++)
        if (document_has(series, "mode", mode_name(mode)))
            return mode_suffix(mode);
    return "";
}

static struct stat_row make_row(const char *name, const json_t *series, const json_t *usage)
{
    struct stat_row row = {.supported = true};
    json_t *count;
    size_t i;

    snprintf(row.label, sizeof(row.label), "%s%s", name, suffix_of(series));
    json_array_foreach(json_object_get(usage, "events"), i, count)
        if (document_has(count, "event", document_text(series, "event")) &&
            document_has(count, "mode", document_text(series, "mode")))
            row.count = count;
    return row;
}

size_t stat_rows(const struct stat_events *events, const json_t *core, const json_t *usage,
                 struct stat_row *rows, size_t max_rows)
{
    size_t count = 0, i;
    json_t *entry;

    json_array_foreach(events->count ? NULL : json_object_get(core, "counted"), i, entry)
        if (count < max_rows)
            rows[count++] = make_row(document_text(entry, "event"), entry, usage);

    for (i = 0; i < events->count && count + 2 <= max_rows; i++) {
        const struct wanted_event *wanted = &events->wanted[i];
        const json_t *series[2];
        size_t nr_series = find_all_series(wanted, core, series);

        for (size_t j = 0; j < nr_series; j++)
            rows[count++] = make_row(wanted->label, series[j], usage);
        if (nr_series)
            continue;
        rows[count] = (struct stat_row){.supported = core && find_code(wanted, core) >= 0};
        snprintf(rows[count++].label, sizeof(rows->label), "%s%s", wanted->label,
                 mode_suffix(wanted->mode));
    }
    return count;
}

static size_t find_row(const char *name, enum mode mode, const struct stat_row *rows,
                       size_t nr_rows)
{
    size_t i = 0;

    // A bare name also stands for its user and kernel halves.
    while (i < nr_rows &&
           !(document_has(rows[i].count, "event", name) &&
             (mode == MODE_GUEST ? !document_has(rows[i].count, "mode", mode_name(MODE_HYPERVISOR))
                                 : document_has(rows[i].count, "mode", mode_name(mode)))))
        i++;
    return i;
}

size_t stat_row_of_formula(const char *formula, const json_t *core, const struct stat_row *rows,
                           size_t nr_rows)
{
    struct arena arena = {0};
    const struct formula *parsed;
    struct formula_names names;
    struct event event = {0};
    struct error ignored;
    enum mode mode;
    int result = formula_parse(formula, &arena, &parsed, &names, &ignored);

    arena_release(&arena);
    if (result < 0 || !names.count || event_split(names.text[0], event.name, &mode, &ignored) < 0)
        return nr_rows;
    if (!document_find(core, "counted", "event", event.name))
        event_identify(&event, &(struct suggestion){.word = names.text[0]});
    return find_row(event.name, mode, rows, nr_rows);
}
