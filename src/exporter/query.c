// SPDX-License-Identifier: MIT
// Checks query parameters. One that is unknown, repeated or malformed is an error, never ignored.
#include "exporter/query.h"

#include <strings.h>

#include "exporter/format.h"
#include "exporter/measure.h"

static const char *const key_names[] = {"detail", "metrics", "domain", "by", "lifetime"};
static const char *const detail_names[] = {"metrics", "events", "vcpus"};
static const char *const by_names[] = {"domid", "name", "uuid"};

static int find_word(const char *word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!strcmp(word, words[i]))
            return (int)i;
    return -1;
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static bool is_uuid(const char *text)
{
    return strlen(text) == FORMAT_UUID_BYTES - 1 &&
           !text[strspn(text, "-0123456789abcdefABCDEF")] && text[8] == '-' && text[13] == '-' &&
           text[18] == '-' && text[23] == '-';
}

static int parse_value(enum query_key key, const char *value, struct query *query,
                       struct error *error)
{
    unsigned long long seconds;
    int index;

    switch (key) {
    case QUERY_DETAIL:
        index = find_word(value, detail_names, ARRAY_SIZE(detail_names));
        if (index < 0)
            return error_set(error, -EINVAL, "detail must be metrics, events or vcpus");
        query->detail = (enum detail)index;
        break;
    case QUERY_METRICS:
        query->metrics = value;
        break;
    case QUERY_DOMAIN:
        query->domain = value;
        break;
    case QUERY_BY:
        index = find_word(value, by_names, ARRAY_SIZE(by_names));
        if (index < 0)
            return error_set(error, -EINVAL, "by must be domid, name or uuid");
        query->by = (enum domain_key)(BY_DOMID + index);
        break;
    case QUERY_LIFETIME:
        seconds = is_number(value) ? strtoull(value, NULL, 10) : 0;
        if (seconds < 1 || seconds > MEASURE_MAX_LIFETIME_S)
            return error_set(error, -EINVAL, "lifetime must be from 1 to %u seconds",
                             MEASURE_MAX_LIFETIME_S);
        query->lifetime_s = (uint32_t)seconds;
        break;
    }
    return 0;
}

int query_parse(const struct request *request, unsigned int keys, struct query *query,
                struct error *error)
{
    unsigned int seen = 0;

    if (request->nr_parameters > REQUEST_MAX_PARAMETERS)
        return error_set(error, -E2BIG, "more than %d parameters", REQUEST_MAX_PARAMETERS);
    for (unsigned int i = 0; i < request->nr_parameters; i++) {
        const struct parameter *parameter = &request->parameters[i];
        int index = find_word(parameter->name, key_names, ARRAY_SIZE(key_names));
        unsigned int key = index < 0 ? 0 : 1U << index;

        if (!(key & keys))
            return error_set(error, -EINVAL, "unknown parameter \"%s\"", parameter->name);
        if (key & seen)
            return error_set(error, -EINVAL, "%s is given twice", parameter->name);
        seen |= key;
        if (parse_value((enum query_key)key, parameter->value, query, error) < 0)
            return -EINVAL;
    }
    if (query->domain && query->by == BY_FORM)
        query->by = is_number(query->domain) ? BY_DOMID
                    : is_uuid(query->domain) ? BY_UUID
                                             : BY_NAME;
    return 0;
}

bool query_wants_metric(const struct query *query, const char *name)
{
    size_t length = strlen(name);

    if (!query->metrics)
        return true;
    for (const char *at = query->metrics; *at;) {
        size_t word = strcspn(at, ",");

        if (word == length && !memcmp(at, name, length))
            return true;
        at += word + (at[word] == ',');
    }
    return false;
}

bool query_wants_domain(const struct query *query, const struct snapshot *snapshot,
                        const struct snapshot_domain *domain)
{
    char uuid[FORMAT_UUID_BYTES];

    if (!query->domain)
        return true;
    if (query->by == BY_DOMID)
        return is_number(query->domain) && strtoull(query->domain, NULL, 10) == domain->domid;
    if (query->by == BY_NAME)
        return !strcmp(query->domain, snapshot_string(snapshot, domain->name));
    format_uuid(uuid, domain->uuid);
    return !strcasecmp(query->domain, uuid);
}
