// SPDX-License-Identifier: MIT
// Admits what was asked for in order of precedence: pinned events, the user's groups, which must
// fit, and then each metric for which there is still room.
#include "collector/draft.h"

#include <stdarg.h>
#include <string.h>

// A formula with the events that it names.
struct recipe {
    const char *text;
    const struct formula *formula;
    struct event_list inputs;
    struct event_use builtin_inputs[FORMULA_MAX_INPUTS];
};

PRINTF(2, 3) static void note(struct draft *draft, const char *format, ...)
{
    char text[DRAFT_NOTE_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    for (unsigned int i = 0; i < MIN(draft->nr_notes, DRAFT_MAX_NOTES); i++)
        if (strcmp(draft->notes[i], text) == 0)
            return;
    if (draft->nr_notes < DRAFT_MAX_NOTES)
        memcpy(draft->notes[draft->nr_notes], text, sizeof(text));
    draft->nr_notes++;
}

static const struct xen_hpmu_class *class_of(const struct draft *draft)
{
    return event_target_class(&draft->target);
}

static unsigned int nr_counters(const struct draft *draft)
{
    return MIN(class_of(draft)->nr_counters, XEN_HPMU_MAX_SLOTS - 1U);
}

static bool has_event(const struct draft *draft, const struct event *event)
{
    const char *help;
    uint16_t code;

    return event_lookup(&draft->target, event, &code, &help);
}

static int add_series(struct draft *draft, const struct event *event, enum mode mode,
                      struct plan_input *input)
{
    struct draft_series series = {.mode = mode, .pinned_slot = PLAN_NO_SLOT};
    unsigned int i = 0;

    while (i < draft->nr_series &&
           (draft->series[i].mode != mode || strcmp(draft->series[i].event, event->name) != 0))
        i++;

    if (i == draft->nr_series) {
        if (!event_lookup(&draft->target, event, &series.code, &series.help))
            return -ENOENT;
        if (i == PACK_MAX_SERIES)
            return -ENOSPC;
        memcpy(series.event, event->name, sizeof(series.event));
        draft->series[draft->nr_series++] = series;
    }
    input->series[input->nr_series++] = (uint16_t)i;
    return 0;
}

// Finds or adds the series that stand for one mention of an event. -ENOENT if the core lacks it.
static int add_input(struct draft *draft, const struct event_use *use, struct plan_input *input)
{
    input->nr_series = 0;
    if (use->mode != MODE_GUEST || !plan_request_splits(draft->request, use->event.name))
        return add_series(draft, &use->event, use->mode, input);

    int r = add_series(draft, &use->event, MODE_USER, input);
    return r < 0 ? r : add_series(draft, &use->event, MODE_KERNEL, input);
}

static void add_to_set(struct series_set *set, const struct plan_input *input)
{
    for (unsigned int i = 0; i < input->nr_series; i++)
        series_set_add(set, input->series[i]);
}

// Adds the series of those events that the core has, and notes the others.
static int add_events(struct draft *draft, const struct event_use *uses, size_t count,
                      struct series_set *set)
{
    for (size_t i = 0; i < count; i++) {
        struct plan_input input;
        int r = add_input(draft, &uses[i], &input);

        if (r == 0)
            add_to_set(set, &input);
        else if (r == -ENOENT)
            note(draft, "event \"%s\" is absent: this core is not known to have it",
                 uses[i].event.name);
        else
            return r;
    }
    return 0;
}

// The first series that can use the cycle counter gets it. No turn can, so that costs nothing.
static void take_cycle_slot(struct draft *draft, const struct series_set *set)
{
    if (!(class_of(draft)->flags & XEN_HPMU_CLASS_cycles))
        return;

    for (unsigned int i = 0; i < draft->nr_series && !draft->cycle_slot_taken; i++) {
        if (series_set_has(set, i) && draft->series[i].code == XEN_HPMU_CYCLE_EVENT) {
            draft->series[i].pinned_slot = XEN_HPMU_CYCLE_SLOT;
            draft->cycle_slot_taken = true;
        }
    }
}

static struct series_set unpinned(const struct draft *draft, const struct series_set *set)
{
    struct series_set rest = {0};

    for (unsigned int i = 0; i < draft->nr_series; i++)
        if (series_set_has(set, i) && draft->series[i].pinned_slot == PLAN_NO_SLOT)
            series_set_add(&rest, i);
    return rest;
}

// Forgets the series that were added for something that then found no room.
static void keep_series(struct draft *draft, unsigned int count)
{
    for (unsigned int i = count; i < draft->nr_series; i++)
        if (draft->series[i].pinned_slot == XEN_HPMU_CYCLE_SLOT)
            draft->cycle_slot_taken = false;
    draft->nr_series = count;
}

static bool pin(struct draft *draft, const struct event_use *use)
{
    unsigned int before = draft->nr_series;
    struct series_set set = {0};
    int r = add_events(draft, use, 1, &set);

    take_cycle_slot(draft, &set);
    set = unpinned(draft, &set);
    if (r < 0 || draft->nr_pinned_counters + series_set_size(&set) > nr_counters(draft)) {
        keep_series(draft, before);
        return false;
    }

    for (unsigned int i = 0; i < draft->nr_series; i++)
        if (series_set_has(&set, i))
            draft->series[i].pinned_slot = (uint8_t)++draft->nr_pinned_counters;
    return true;
}

static int add_pinned(struct draft *draft, size_t count, struct error *error)
{
    const struct plan_request *request = draft->request;

    for (size_t i = 0; i < request->pinned.count; i++) {
        const struct event_use *use = &request->pinned.uses[i];

        if (i < count && pin(draft, use))
            continue;
        if (request->pinned_given)
            return error_at(
                error, &use->at,
                "too many pinned events: no counter is left for \"%s%s\" on %s, which "
                "has %u%s; move some into groups",
                use->event.name, mode_suffix(use->mode), draft->core, nr_counters(draft),
                class_of(draft)->flags & XEN_HPMU_CLASS_cycles ? " and one for cycles" : "");
        note(draft, "\"%s%s\" is not pinned, since counters are short", use->event.name,
             mode_suffix(use->mode));
    }

    draft->packing.capacity = nr_counters(draft) - draft->nr_pinned_counters;
    return 0;
}

static int add_group(struct draft *draft, size_t index, struct error *error)
{
    const struct request_group *group = &draft->request->groups[index];
    struct series_set *members = &draft->members[index];
    int r = add_events(draft, group->events.uses, group->events.count, members);

    take_cycle_slot(draft, members);
    struct series_set bundle = unpinned(draft, members);

    if (series_set_size(&bundle) > draft->packing.capacity)
        return error_at(error, &group->events.at,
                        "group \"%s\" is too large for %s: it needs %u counters, and %u of %u are "
                        "free beside the pinned events; split it, or pin fewer",
                        group->name, draft->core, series_set_size(&bundle), draft->packing.capacity,
                        nr_counters(draft));
    if (r < 0 || !packing_add(&draft->packing, &bundle))
        return error_at(error, &group->events.at,
                        "no room for group \"%s\" on %s: the limit is %d turns of %u counters",
                        group->name, draft->core, XEN_HPMU_MAX_TURNS, draft->packing.capacity);
    return 0;
}

// A user's metric comes with its inputs; a built-in one's are read from its text.
static int read_recipe(struct draft *draft, const char *text, const struct request_metric *user,
                       struct recipe *recipe, struct error *error)
{
    struct formula_names names;
    int r = formula_parse(text, draft->arena, &recipe->formula, &names, error);

    recipe->text = text;
    if (r < 0 || user) {
        recipe->inputs = user ? user->inputs : (struct event_list){0};
        return r;
    }

    recipe->inputs = (struct event_list){.count = names.count, .uses = recipe->builtin_inputs};
    for (unsigned int i = 0; r == 0 && i < names.count; i++) {
        struct event_use *use = &recipe->builtin_inputs[i];
        const struct event_use *coded = plan_request_coded(draft->request, names.text[i]);

        *use = coded ? *coded : (struct event_use){0};
        r = event_split(names.text[i], use->event.name, &use->mode, error);
    }
    return r;
}

static const char *first_absent(const struct draft *draft, const struct event_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!has_event(draft, &list->uses[i].event))
            return list->uses[i].event.name;
    return NULL;
}

// 1 if the core has all events of some formula of the metric. If 0, the recipe is the last tried.
static int choose_recipe(struct draft *draft, const struct wanted_metric *metric,
                         struct recipe *recipe, struct error *error)
{
    enum pipeline pipeline = core_pipeline(class_of(draft)->midr);
    const char *text =
        metric->user ? metric->user->formula : builtin_formula(metric->builtin, pipeline, 0);

    recipe->inputs.count = 0;
    for (unsigned int choice = 1; text; choice++) {
        int r = read_recipe(draft, text, metric->user, recipe, error);

        if (r < 0)
            return r;
        if (!first_absent(draft, &recipe->inputs))
            return 1;
        text = metric->user ? NULL : builtin_formula(metric->builtin, pipeline, choice);
    }
    return 0;
}

// Counts each series in whichever turn has room. All or nothing.
static int pack_apart(struct draft *draft, const struct series_set *set)
{
    CLEANUP(free) struct packing *trial = malloc(sizeof(*trial));

    if (!trial)
        return -ENOMEM;
    *trial = draft->packing;

    for (unsigned int i = 0; i < draft->nr_series; i++) {
        struct series_set single = {0};

        series_set_add(&single, i);
        if (series_set_has(set, i) && !packing_add(trial, &single))
            return -ENOSPC;
    }
    draft->packing = *trial;
    draft->nr_spanning++;
    return 0;
}

// -ENOSPC if there is no room.
static int pack_recipe(struct draft *draft, const struct recipe *recipe,
                       struct plan_formula *formula, struct series_set *set)
{
    for (size_t i = 0; i < recipe->inputs.count; i++) {
        int r = add_input(draft, &recipe->inputs.uses[i], &formula->inputs[i]);

        if (r < 0)
            return r;
        add_to_set(set, &formula->inputs[i]);
    }
    formula->formula = recipe->formula;
    formula->text = recipe->text;
    formula->nr_inputs = (unsigned int)recipe->inputs.count;

    take_cycle_slot(draft, set);
    struct series_set bundle = unpinned(draft, set);
    return packing_add(&draft->packing, &bundle) ? 0 : pack_apart(draft, &bundle);
}

static int add_metric(struct draft *draft, size_t index, struct error *error)
{
    const struct plan_request *request = draft->request;
    const struct wanted_metric *metric = &draft->metrics[index];
    const char *name = metric->user ? metric->user->name : metric->builtin->name;
    const char *group = metric->user ? NULL : metric->builtin->group;
    unsigned int before = draft->nr_series;
    struct plan_formula formula = {0};
    struct series_set set = {0};
    struct recipe recipe;
    int r = choose_recipe(draft, metric, &recipe, error);

    // By default the groups are whichever the core can count, so that none is missed.
    if (r == 0 && (!group || request->groups_given)) {
        if (recipe.inputs.count)
            note(draft, "metric \"%s\" is absent: it needs event \"%s\"", name,
                 first_absent(draft, &recipe.inputs));
        else
            note(draft, "group \"%s\" is absent: Arm defines no formulas for this core", group);
    }
    if (r <= 0)
        return r;

    r = pack_recipe(draft, &recipe, &formula, &set);
    if (r == -ENOMEM)
        return error_no_memory(error);
    if (r < 0) {
        keep_series(draft, before);
        draft->nr_dropped++;
        note(draft, "metric \"%s\" is absent: no counter is left for it", name);
        return 0;
    }

    draft->formulas[index] = formula;
    for (size_t i = 0; group && i < request->nr_groups; i++)
        if (strcmp(request->groups[i].name, group) == 0)
            series_set_merge(&draft->members[i], &set);
    return 0;
}

static int fill(struct draft *draft, size_t nr_pinned, struct error *error)
{
    int r = add_pinned(draft, nr_pinned, error);

    for (size_t i = 0; r == 0 && i < draft->request->nr_groups; i++)
        r = add_group(draft, i, error);

    // ipc, then the user's metrics, then those of the built-in groups.
    for (size_t i = 0; r == 0 && i < draft->nr_metrics; i++)
        if (draft->metrics[i].user || !draft->metrics[i].builtin->group)
            r = add_metric(draft, i, error);
    for (size_t i = 0; r == 0 && i < draft->nr_metrics; i++)
        if (draft->metrics[i].builtin && draft->metrics[i].builtin->group)
            r = add_metric(draft, i, error);

    if (r == 0)
        packing_tighten(&draft->packing);
    return r;
}

static bool falls_shorter(const struct draft *a, const struct draft *b)
{
    if (a->nr_dropped != b->nr_dropped)
        return a->nr_dropped > b->nr_dropped;
    return a->nr_spanning > b->nr_spanning;
}

int draft_make(struct draft *draft, struct error *error)
{
    const struct plan_request *request = draft->request;
    CLEANUP(free) struct draft *leaner = malloc(sizeof(*leaner));

    if (!leaner)
        return error_no_memory(error);
    *leaner = *draft;

    int r = fill(draft, request->pinned.count, error);
    if (request->pinned_given || r == -ENOMEM ||
        (r == 0 && !draft->nr_dropped && !draft->nr_spanning))
        return r;

    // The last of the defaults gives up its counter, if that helps.
    int leaner_r = fill(leaner, request->pinned.count - 1, error);
    if (leaner_r == 0 && (r < 0 || falls_shorter(draft, leaner)))
        *draft = *leaner;
    return r < 0 ? leaner_r : 0;
}

int draft_could_count(struct draft *draft, const struct builtin_group *group, struct error *error)
{
    struct recipe recipe;
    int r = 0;

    for (size_t i = 0; r == 0 && i < nr_builtin_metrics; i++)
        if (builtin_metrics[i].group && strcmp(builtin_metrics[i].group, group->name) == 0)
            r = choose_recipe(draft, &(struct wanted_metric){.builtin = &builtin_metrics[i]},
                              &recipe, error);
    return r;
}
