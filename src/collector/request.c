// SPDX-License-Identifier: MIT
// The rules that hold across a whole request: one meaning for a name, and no overlap of modes.
#include "collector/request.h"

#include <string.h>

// When counters run short, the last goes first.
static const struct event_use default_pinned[] = {
    {.event.name = "cpu_cycles"},
    {.event.name = "inst_retired"},
    {.event.name = "cpu_cycles", .mode = MODE_HYPERVISOR},
};

// The pinned events, each group's, and each metric's; then NULL.
static const struct event_list *list_at(const struct plan_request *request, size_t index)
{
    if (index-- == 0)
        return &request->pinned;
    if (index < request->nr_groups)
        return &request->groups[index].events;
    index -= request->nr_groups;
    return index < request->nr_metrics ? &request->metrics[index].inputs : NULL;
}

// Start with {request}.
struct walk {
    const struct plan_request *request;
    size_t list;
    size_t item;
};

static struct event_use *next_use(struct walk *walk)
{
    for (const struct event_list *list; (list = list_at(walk->request, walk->list));
         walk->list++, walk->item = 0)
        if (walk->item < list->count)
            return &list->uses[walk->item++];
    return NULL;
}

static const struct event_use *find_mode(const struct plan_request *request, const char *name,
                                         enum mode mode)
{
    struct walk walk = {.request = request};
    const struct event_use *use = next_use(&walk);

    while (use && (use->mode != mode || strcmp(use->event.name, name) != 0))
        use = next_use(&walk);
    return use;
}

const struct event_use *plan_request_coded(const struct plan_request *request, const char *name)
{
    struct walk walk = {.request = request};
    const struct event_use *use = next_use(&walk);

    while (use && (!use->event.coded || strcmp(use->event.name, name) != 0))
        use = next_use(&walk);
    return use;
}

bool plan_request_splits(const struct plan_request *request, const char *name)
{
    return find_mode(request, name, MODE_USER) || find_mode(request, name, MODE_KERNEL);
}

static int add_defaults(struct plan_request *request, struct error *error)
{
    for (size_t i = 0; !request->groups_given && i < nr_builtin_groups; i++)
        request->groups[request->nr_groups++] =
            (struct request_group){.name = builtin_groups[i].name, .builtin = true};
    if (request->pinned_given)
        return 0;

    request->pinned.count = ARRAY_SIZE(default_pinned);
    request->pinned.uses = arena_copy(&request->arena, default_pinned, ARRAY_SIZE(default_pinned),
                                      sizeof(default_pinned[0]));
    return request->pinned.uses ? 0 : error_no_memory(error);
}

static int check_code(const struct plan_request *request, const struct event_use *use,
                      struct error *error)
{
    const struct event *event = &use->event;
    const struct event_use *first = plan_request_coded(request, event->name);
    const struct arm_event *known = arm_event_find(event->name);

    if (first->event.code != event->code || first->event.only_on != event->only_on)
        return error_at(error, &use->at,
                        "event \"%s\" is defined differently on line %u; a name has one meaning",
                        event->name, first->at.line);
    if (known && strcmp(known->name, event->name) == 0 &&
        (known->code != event->code || event->only_on))
        return error_at(error, &use->at,
                        "\"%s\" is Arm's name for event 0x%02x on every core; choose another name",
                        event->name, known->code);
    return 0;
}

// The user's own names come before aliases and vendors' names.
static int identify(const struct plan_request *request, struct event_use *use, struct error *error)
{
    const struct event_use *coded = plan_request_coded(request, use->event.name);
    struct suggestion suggestion = {.word = use->event.name};
    struct walk walk = {.request = request};

    if (!coded && !event_identify(&use->event, &suggestion)) {
        for (const struct event_use *other; (other = next_use(&walk));)
            if (other->event.coded)
                suggestion_offer(&suggestion, other->event.name);
        return error_at(error, &use->at, "unknown event \"%s\"%s", use->event.name,
                        suggestion.hint[0] ? suggestion.hint
                                           : "; give any other event a name and a code, as in "
                                             "{name: my_event, code: 0xe1}");
    }

    coded = plan_request_coded(request, use->event.name);
    if (coded)
        use->event = coded->event;
    return 0;
}

static int check_modes(const struct plan_request *request, const struct event_use *whole,
                       struct error *error)
{
    const char *name = whole->event.name;
    const struct event_use *user = find_mode(request, name, MODE_USER);
    const struct event_use *kernel = find_mode(request, name, MODE_KERNEL);
    const struct event_use *half = user ? user : kernel;

    if (!half || (user && kernel))
        return 0;
    return error_at(
        error, &half->at,
        "\"%s%s\" overlaps \"%s\" on line %u, so a sum over modes would be wrong; count "
        "\"%s:u\" and \"%s:k\", which together stand for it",
        name, mode_suffix(half->mode), name, whole->at.line, name, name);
}

int plan_request_finish(struct plan_request *request, struct error *error)
{
    struct walk codes = {.request = request}, names = codes, modes = codes;
    struct event_use *use;
    int r = add_defaults(request, error);

    while (r == 0 && (use = next_use(&codes)))
        if (use->event.coded)
            r = check_code(request, use, error);
    while (r == 0 && (use = next_use(&names)))
        r = identify(request, use, error);

    // A default or a formula takes the whole however it is counted, so only lists can conflict.
    modes.list = request->pinned_given ? 0 : 1;
    while (r == 0 && (use = next_use(&modes)) && modes.list <= request->nr_groups)
        if (use->mode == MODE_GUEST)
            r = check_modes(request, use, error);
    return r;
}

const struct xen_hpmu_cpus *plan_request_excluded(const struct plan_request *request)
{
    return &request->excluded;
}

struct plan_request *plan_request_ref(const struct plan_request *request)
{
    struct plan_request *shared = (struct plan_request *)request;

    shared->nr_refs++;
    return shared;
}

void plan_request_free(struct plan_request *request)
{
    if (!request || request->nr_refs-- > 0)
        return;
    arena_release(&request->arena);
    free(request);
}
