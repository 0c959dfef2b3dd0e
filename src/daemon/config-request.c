// SPDX-License-Identifier: MIT
// Reads events, groups, metrics and CPU lists, and checks the names that the user invents.
#include "daemon/config-request.h"

#include <ctype.h>
#include <string.h>

#include "collector/cpu-list.h"

// The other xenpmu_domain_* families. A counter also takes its name without _total.
static const char *const domain_families[] = {
    "events", "coverage_ratio", "cpu_seconds",  "steal_seconds", "switches", "uncounted_seconds",
    "info",   "vcpus",          "memory_bytes", "state",
};

// What stands beside the metrics in xenpmuctl's tables and CSV.
static const char *const client_columns[] = {
    "time",
    "stale",
    "source",
    "domid",
    "name",
    "cpu",
    "vcpu",
    "mode",
    "core",
    "online_vcpus",
    "cpu_ratio",
    "steal_ratio",
    "cycles_per_second",
    "memory_traffic_share",
    "least_coverage",
};

static const char *const formula_words[] = {"seconds", "min", "max"};

// What is being read: the request, and one of its parts.
struct entry {
    struct plan_request *request;
    struct event_use *use;
    struct request_group *group;
    struct request_metric *metric;
};

static bool is_among(const char *word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(word, words[i]) == 0)
            return true;
    return false;
}

// Passes on a result, and points an error at the value.
static int locate(int r, const struct yaml_value *value, struct error *error)
{
    if (r < 0)
        error_locate(error, &value->at);
    return r;
}

// Copies the text as one line, so that a YAML block reads like a plain value.
static int keep_line(struct plan_request *request, const struct yaml_value *value,
                     const char **line, struct error *error)
{
    const char *text;
    int r = yaml_get_string(value, &text, error);
    if (r < 0)
        return r;

    char *copy = arena_string(&request->arena, text), *end = copy;
    if (!copy)
        return error_no_memory(error);

    for (; *text; text++) {
        if (iscntrl((unsigned char)*text) && !isspace((unsigned char)*text))
            return error_at(error, &value->at, "%s: contains a control character", value->key);
        if (!isspace((unsigned char)*text))
            *end++ = *text;
        else if (end > copy && text[1] && !isspace((unsigned char)text[1]))
            *end++ = ' ';
    }
    *end = '\0';
    *line = copy;
    return 0;
}

static int check_name(const char *name, const char *kind, bool hyphens, const struct position *at,
                      struct error *error)
{
    bool valid = isalpha((unsigned char)name[0]) || name[0] == '_';

    for (const char *c = name; *c; c++)
        valid &= isalnum((unsigned char)*c) || *c == '_' || (hyphens && *c == '-');
    if (!valid)
        return error_at(
            error, at,
            "invalid %s name \"%.64s\": use letters, digits%s and \"_\", and start with a letter",
            kind, name, hyphens ? ", \"-\"" : "");
    if (strlen(name) > CONFIG_MAX_NAME)
        return error_at(error, at, "the %s name is too long: the limit is %d characters", kind,
                        CONFIG_MAX_NAME);
    return 0;
}

static int read_event_name(const struct yaml_value *value, void *context, struct error *error)
{
    struct event_use *use = ((struct entry *)context)->use;
    const char *text;
    int r = yaml_get_string(value, &text, error);

    return r < 0 ? r : locate(event_split(text, use->event.name, &use->mode, error), value, error);
}

static int read_event_code(const struct yaml_value *value, void *context, struct error *error)
{
    struct event_use *use = ((struct entry *)context)->use;
    uint64_t code = 0;
    int r = check_name(use->event.name, "event", false, &use->at, error);

    if (r == 0 && is_among(use->event.name, formula_words, ARRAY_SIZE(formula_words)))
        return error_at(error, &use->at, "\"%s\" has a meaning in formulas; choose another name",
                        use->event.name);
    if (r == 0)
        r = yaml_get_integer(value, 0, UINT16_MAX, &code, error);

    use->event.coded = true;
    use->event.code = (uint16_t)code;
    return r;
}

static int read_event_mode(const struct yaml_value *value, void *context, struct error *error)
{
    struct event_use *use = ((struct entry *)context)->use;
    const char *text;
    int r = yaml_get_string(value, &text, error);

    if (r == 0 && use->mode != MODE_GUEST)
        return error_at(error, &value->at, "the name has a mode already, \"%s\"",
                        mode_suffix(use->mode));
    return r < 0 ? r : locate(mode_parse(text, &use->mode, error), value, error);
}

static int read_event_core(const struct yaml_value *value, void *context, struct error *error)
{
    struct event *event = &((struct entry *)context)->use->event;
    struct suggestion suggestion = {0};
    int r = yaml_get_string(value, &suggestion.word, error);

    if (r < 0)
        return r;
    if (!event->coded)
        return error_at(error, &value->key_at,
                        "\"core\" says where a code is valid, and this event has no code");

    for (size_t i = 0; i < nr_known_cores; i++) {
        if (strcasecmp(known_cores[i].name, suggestion.word) == 0) {
            event->only_on = &known_cores[i];
            return 0;
        }
        suggestion_offer(&suggestion, known_cores[i].name);
    }
    return error_at(error, &value->at, "unknown core \"%.64s\"%s", suggestion.word,
                    suggestion.hint);
}

static const struct yaml_key event_keys[] = {
    {"name", read_event_name, true},
    {"code", read_event_code, false},
    {"mode", read_event_mode, false},
    {"core", read_event_core, false},
};

static int new_list(struct plan_request *request, const struct yaml_value *value, size_t count,
                    struct event_list *list, struct error *error)
{
    list->uses = arena_array(&request->arena, count, sizeof(*list->uses));
    if (!list->uses)
        return error_no_memory(error);
    list->count = count;
    return position_copy(&list->at, &value->at, &request->arena, error);
}

static int read_events(const struct yaml_value *value, struct plan_request *request,
                       struct event_list *list, struct error *error)
{
    const struct yaml_value *items;
    size_t count = 0;
    int r = yaml_get_list(value, REQUEST_MAX_LIST, &items, &count, error);

    if (r == 0)
        r = new_list(request, value, count, list, error);

    for (size_t i = 0; r == 0 && i < count; i++) {
        struct entry entry = {request, .use = &list->uses[i]};

        entry.use->at = (struct position){list->at.file, items[i].at.line, items[i].at.column};
        if (items[i].kind == YAML_MAPPING)
            r = yaml_read_mapping(&items[i], event_keys, ARRAY_SIZE(event_keys), &entry, error);
        else
            r = read_event_name(&items[i], &entry, error);
    }
    return r;
}

// With its entries commented out, a list could mean either none or the default.
static int refuse_null(const struct yaml_value *value, struct error *error)
{
    if (value->kind != YAML_NULL)
        return 0;
    return error_at(error, &value->key_at,
                    "\"%s\" has no value; write [] for none, or remove the key for the default",
                    value->key);
}

int config_read_pinned(const struct yaml_value *value, struct plan_request *request,
                       struct error *error)
{
    int r = refuse_null(value, error);

    request->pinned_given = true;
    return r < 0 ? r : read_events(value, request, &request->pinned, error);
}

static int read_group_name(const struct yaml_value *value, void *context, struct error *error)
{
    struct entry *entry = context;
    struct request_group *group = entry->group;
    int r = keep_line(entry->request, value, &group->name, error);

    if (r == 0)
        r = check_name(group->name, "group", true, &value->at, error);
    if (r == 0 && builtin_group_find(group->name))
        return error_at(error, &value->at,
                        "\"%s\" is a built-in group; list it by name alone, or choose another name",
                        group->name);
    return r;
}

static int read_group_events(const struct yaml_value *value, void *context, struct error *error)
{
    struct entry *entry = context;
    int r = read_events(value, entry->request, &entry->group->events, error);

    if (r == 0 && !entry->group->events.count)
        return error_at(error, &value->key_at, "group \"%s\" has no events", entry->group->name);
    return r;
}

static const struct yaml_key group_keys[] = {
    {"name", read_group_name, true},
    {"events", read_group_events, true},
};

static int read_builtin_group(const struct yaml_value *value, struct request_group *group,
                              struct error *error)
{
    struct suggestion suggestion = {0};
    char known[ERROR_MAX_BYTES / 2] = "; the built-in groups are";
    int r = yaml_get_string(value, &suggestion.word, error);
    if (r < 0)
        return r;

    const struct builtin_group *builtin = builtin_group_find(suggestion.word);
    if (builtin) {
        *group = (struct request_group){.name = builtin->name, .builtin = true};
        return 0;
    }

    for (size_t i = 0; i < nr_builtin_groups; i++) {
        size_t used = strlen(known);

        suggestion_offer(&suggestion, builtin_groups[i].name);
        snprintf(known + used, sizeof(known) - used, "%s %s", i ? "," : "", builtin_groups[i].name);
    }
    return error_at(error, &value->at, "unknown group \"%.64s\"%s", suggestion.word,
                    suggestion.hint[0] ? suggestion.hint : known);
}

int config_read_groups(const struct yaml_value *value, struct plan_request *request,
                       struct error *error)
{
    const struct yaml_value *items;
    int r = refuse_null(value, error);

    request->groups_given = true;
    if (r == 0)
        r = yaml_get_list(value, REQUEST_MAX_GROUPS, &items, &request->nr_groups, error);

    for (size_t i = 0; r == 0 && i < request->nr_groups; i++) {
        struct entry entry = {request, .group = &request->groups[i]};

        if (items[i].kind == YAML_MAPPING)
            r = yaml_read_mapping(&items[i], group_keys, ARRAY_SIZE(group_keys), &entry, error);
        else
            r = read_builtin_group(&items[i], entry.group, error);

        for (size_t j = 0; r == 0 && j < i; j++)
            if (strcasecmp(request->groups[j].name, entry.group->name) == 0)
                r = error_at(error, &items[i].at, "duplicate group \"%s\", first given on line %u",
                             entry.group->name, items[j].at.line);
    }
    return r;
}

static int read_metric_name(const struct yaml_value *value, void *context, struct error *error)
{
    struct entry *entry = context;
    int r = keep_line(entry->request, value, &entry->metric->name, error);
    const char *name = entry->metric->name;

    if (r == 0)
        r = check_name(name, "metric", false, &value->at, error);
    if (r < 0)
        return r;

    const char *suffix = strrchr(name, '_');
    if (suffix && strcasecmp(suffix, "_total") == 0)
        return error_at(error, &value->at,
                        "metric \"%s\" would be a gauge, and \"_total\" is reserved for counters",
                        name);

    bool taken = is_among(name, domain_families, ARRAY_SIZE(domain_families)) ||
                 is_among(name, client_columns, ARRAY_SIZE(client_columns));
    for (size_t i = 0; i < nr_builtin_metrics; i++)
        taken |= strcasecmp(name, builtin_metrics[i].name) == 0;
    if (taken)
        return error_at(error, &value->at,
                        "\"%s\" is the name of a built-in metric or column; choose another", name);
    return 0;
}

static int read_metric_formula(const struct yaml_value *value, void *context, struct error *error)
{
    struct entry *entry = context;
    struct request_metric *metric = entry->metric;
    const struct formula *formula;
    struct formula_names names = {0};
    int r = keep_line(entry->request, value, &metric->formula, error);

    if (r == 0)
        r = locate(formula_parse(metric->formula, &entry->request->arena, &formula, &names, error),
                   value, error);
    if (r == 0 && !names.count)
        return error_at(error, &value->at, "the formula of \"%s\" names no event", metric->name);
    if (r == 0)
        r = new_list(entry->request, value, names.count, &metric->inputs, error);

    for (unsigned int i = 0; r == 0 && i < names.count; i++) {
        struct event_use *use = &metric->inputs.uses[i];

        use->at = metric->inputs.at;
        r = locate(event_split(names.text[i], use->event.name, &use->mode, error), value, error);
    }
    metric->help = metric->formula;
    return r;
}

static int read_metric_help(const struct yaml_value *value, void *context, struct error *error)
{
    struct entry *entry = context;
    const char *help = "";
    int r = keep_line(entry->request, value, &help, error);

    if (strlen(help) > CONFIG_MAX_HELP_BYTES)
        return error_at(error, &value->at, "the help is too long: the limit is %d bytes",
                        CONFIG_MAX_HELP_BYTES);
    if (help[0])
        entry->metric->help = help;
    return r;
}

static const struct yaml_key metric_keys[] = {
    {"name", read_metric_name, true},
    {"formula", read_metric_formula, true},
    {"help", read_metric_help, false},
};

int config_read_metrics(const struct yaml_value *value, struct plan_request *request,
                        struct error *error)
{
    const struct yaml_value *items;
    int r = yaml_get_list(value, REQUEST_MAX_METRICS, &items, &request->nr_metrics, error);

    for (size_t i = 0; r == 0 && i < request->nr_metrics; i++) {
        struct entry entry = {request, .metric = &request->metrics[i]};

        r = yaml_read_mapping(&items[i], metric_keys, ARRAY_SIZE(metric_keys), &entry, error);
        for (size_t j = 0; r == 0 && j < i; j++)
            if (strcasecmp(request->metrics[j].name, entry.metric->name) == 0)
                r = error_at(error, &items[i].at, "duplicate metric \"%s\", first given on line %u",
                             entry.metric->name, items[j].at.line);
    }
    return r;
}

static int read_cpu_list(const struct yaml_value *value, struct xen_hpmu_cpus *cpus,
                         struct error *error)
{
    const struct yaml_value *items;
    size_t count = 0;
    int r = yaml_get_list(value, XEN_HPMU_MAX_CPUS, &items, &count, error);

    for (size_t i = 0; r == 0 && i < count; i++) {
        const char *text;

        r = yaml_get_string(&items[i], &text, error);
        if (r == 0)
            r = locate(cpu_list_parse(text, cpus, error), &items[i], error);
    }
    return r;
}

static int read_quiet(const struct yaml_value *value, void *request, struct error *error)
{
    return read_cpu_list(value, &((struct plan_request *)request)->quiet, error);
}

static int read_excluded(const struct yaml_value *value, void *request, struct error *error)
{
    return read_cpu_list(value, &((struct plan_request *)request)->excluded, error);
}

static const struct yaml_key cpus_keys[] = {
    {"quiet", read_quiet, false},
    {"excluded", read_excluded, false},
};

int config_read_cpus(const struct yaml_value *value, struct plan_request *request,
                     struct error *error)
{
    return yaml_read_mapping(value, cpus_keys, ARRAY_SIZE(cpus_keys), request, error);
}
