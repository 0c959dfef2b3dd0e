// SPDX-License-Identifier: MIT
// Members of the API's documents, the status that opens them, and their forms for scripts.
#include "ctl/document.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "collector/roster.h"

const char *document_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

double document_number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

bool document_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

bool document_has(const json_t *object, const char *key, const char *text)
{
    return !strcmp(document_text(object, key), text);
}

json_t *document_find(const json_t *object, const char *list_key, const char *key, const char *text)
{
    json_t *entry;
    size_t i;

    json_array_foreach(json_object_get(object, list_key), i, entry)
        if (document_has(entry, key, text))
            return entry;
    return NULL;
}

bool document_is_simulated(const json_t *document)
{
    return document_has(document, "source", "simulator");
}

bool document_is_stale(const json_t *document, struct error *notice)
{
    if (document_flag(document, "up"))
        return false;
    error_format(notice, "the data is stale: xenpmud last collected %.0f s ago",
                 document_number(document, "age_seconds"));
    return true;
}

bool document_lacks_pmu(const json_t *document, struct error *notice)
{
    const json_t *pmu = json_object_get(document, "pmu");

    if (document_has(pmu, "status", "ok"))
        return false;
    error_format(notice, "no PMU counts: %s", document_text(pmu, "remedy"));
    return true;
}

void document_warn(const json_t *document)
{
    struct error notice;

    if (document_is_simulated(document))
        log_warning(NOTICE_SIMULATED);
    if (document_is_stale(document, &notice))
        log_warning("%s", notice.text);
    if (document_lacks_pmu(document, &notice))
        log_warning("%s", notice.text);
}

int document_print(const json_t *document, FILE *out)
{
    CLEANUP(free)
    char *text = json_dumps(document, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));

    if (!text)
        return -ENOMEM;
    fprintf(out, "%s\n", text);
    return 0;
}

// Control characters are spelled out, so a field has no tab, CR or newline, and can be shown.
void document_print_text_field(const char *text, FILE *out)
{
    char printable[ROSTER_MAX_NAME_BYTES * sizeof("\\xff")];
    char first;

    text_printable(printable, sizeof(printable), text);
    first = printable[strspn(printable, " ")];
    fputs(first && strchr("=+-@", first) ? "\"'" : "\"", out);
    for (const char *at = printable; *at; at++) {
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    fputc('"', out);
}

void document_print_field(const json_t *value, FILE *out)
{
    if (json_is_string(value))
        document_print_text_field(json_string_value(value), out);
    else if (json_is_integer(value))
        fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        fprintf(out, "%.15g", json_real_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "true" : "false", out);
}
