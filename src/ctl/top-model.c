// SPDX-License-Identifier: MIT
// Fetches what top shows, and makes filtered and sorted rows of it.
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "ctl/top.h"

static bool is_wanted(const struct top *top, const json_t *owner)
{
    char id[16];

    if (!*top->filter || top->view != VIEW_DOMAINS)
        return true;
    snprintf(id, sizeof(id), "%.0f", document_number(owner, "domid"));
    return strcasestr(document_text(owner, "name"), top->filter) || !strcmp(id, top->filter);
}

// A table has one row for each owner, that of its busiest kind of core. With NULL rows, it counts.
static size_t add_rows(const struct top *top, json_t *owner, struct row *rows, size_t count)
{
    const json_t *cores = json_object_get(owner, "cores");
    size_t nr_rows = top->view == VIEW_DOMAIN ? MAX(json_array_size(cores), 1) : 1;

    if (!is_wanted(top, owner))
        return count;
    for (size_t i = 0; rows && i < nr_rows; i++)
        rows[count + i] =
            (struct row){owner, json_array_get(cores, i), i > 0, count + i, NAN, NULL};
    return count + nr_rows;
}

static size_t list_rows(const struct top *top, struct row *rows)
{
    static const char *const keys[] = {
        [VIEW_DOMAINS] = "domains", [VIEW_CPUS] = "cpus", [VIEW_DOMAIN] = "vcpus"};
    size_t count = 0, i;
    json_t *owner;

    if (top->view == VIEW_DOMAIN && top->document)
        count = add_rows(top, top->document, rows, count);
    json_array_foreach(json_object_get(top->document, keys[top->view]), i, owner)
        count = add_rows(top, owner, rows, count);
    return count;
}

// What is absent comes last in either direction.
static int compare_rows(const void *first, const void *second, void *descending)
{
    const struct row *a = first, *b = second;
    int absent = (!a->text && isnan(a->number)) - (!b->text && isnan(b->number));
    int order = a->text && b->text ? strverscmp(a->text, b->text)
                                   : (a->number > b->number) - (a->number < b->number);

    if (absent || order)
        return absent ?: *(bool *)descending ? -order : order;
    return (a->position > b->position) - (a->position < b->position);
}

int top_arrange(struct top *top)
{
    const struct column *column = top_sort_column(top);
    bool descending = top_descends(top);

    free(top->rows);
    top->rows = calloc(list_rows(top, NULL) + 1, sizeof(*top->rows));
    top->nr_rows = top->rows ? list_rows(top, top->rows) : 0;
    if (!top->rows)
        return error_no_memory(&top->failure);
    if (!column)
        return 0;

    for (struct row *row = top->rows; row < top->rows + top->nr_rows; row++) {
        const json_t *value = column_value(column, row);

        row->text = json_string_value(value);
        row->number = json_is_number(value) ? json_number_value(value) : NAN;
    }
    qsort_r(top->rows, top->nr_rows, sizeof(*top->rows), compare_rows, &descending);
    return 0;
}

// Whether the daemon may count other events than it did: it reloaded or restarted, or Xen changed.
static bool has_changed(const json_t *before, const json_t *now)
{
    return !json_equal(json_object_get(before, "reload"), json_object_get(now, "reload")) ||
           !json_equal(json_object_get(before, "pmu"), json_object_get(now, "pmu")) ||
           document_number(json_object_get(now, "collection"), "attempts") <
               document_number(json_object_get(before, "collection"), "attempts");
}

static int fetch_host(struct top *top, struct error *error)
{
    CLEANUP(json_decref) json_t *host = NULL;
    json_t *offer;
    int result = client_call(top->client, "GET", &host, error, "host");

    if (result == 0 && (*top->failure.text || has_changed(top->host, host))) {
        result = client_call(top->client, "GET", &offer, error, "events");
        if (result == 0) {
            json_decref(top->offer);
            top->offer = offer;
            top_choose_columns(top);
        }
    }
    if (result < 0)
        return result;
    json_decref(top->host);
    top->host = TAKE(host);
    return 0;
}

// The daemon's work and ours grow with the number of metrics, and a screen shows few.
static void list_metrics(const struct top *top, int width, char *query, size_t size)
{
    struct layout layout;
    size_t used = (size_t)snprintf(query, size, "&metrics=");

    top_lay_out(top, width, true, &layout);
    for (size_t i = 0; i < layout.count && used < size; i++)
        if (layout.columns[i]->place == PLACE_METRICS)
            used += (size_t)snprintf(query + used, size - used, "%s,", layout.columns[i]->key);
    if (!width || used >= size)
        *query = '\0';
}

static int fetch_document(struct top *top, int width, json_t **document, struct error *error)
{
    CLEANUP(free) char *domain = client_escape(top->client, top->domain);
    char metrics[1024];

    if (!domain)
        return error_no_memory(error);
    if (top->view == VIEW_DOMAIN)
        return client_call(top->client, "GET", document, error, "domains/%s", domain);
    list_metrics(top, width, metrics, sizeof(metrics));
    return client_call(top->client, "GET", document, error, "%s?detail=metrics%s",
                       top->view == VIEW_CPUS ? "cpus" : "domains", metrics);
}

int top_refresh(struct top *top, int width)
{
    json_t *document = NULL;
    struct error error;
    int result = fetch_host(top, &error) ?: fetch_document(top, width, &document, &error);

    if (result < 0 && result != -ECANCELED)
        top->failure = error;
    if (result < 0)
        return result;
    json_decref(top->document);
    top->document = document;
    top->answered_ns = clock_now_ns();
    *top->failure.text = '\0';
    return top_arrange(top);
}

void top_set_view(struct top *top, enum view view)
{
    json_decref(TAKE(top->document));
    top->nr_rows = 0;
    top->view = view;
    top_choose_columns(top);
}

void top_release(struct top *top)
{
    json_decref(top->host);
    json_decref(top->offer);
    json_decref(top->document);
    free(top->rows);
}
