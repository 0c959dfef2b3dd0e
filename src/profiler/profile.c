// SPDX-License-Identifier: MIT
// What recording, storing and reporting a profile have in common.
#include "profiler/profile.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

const char *const label_names[LABEL_COUNT] = {
    [LABEL_DOMAIN] = "domain", [LABEL_DOMID] = "domid",     [LABEL_VCPU] = "vcpu",
    [LABEL_MODE] = "mode",     [LABEL_PROGRAM] = "program",
};

struct profile *profile_new(void)
{
    CLEANUP(profile_free) struct profile *profile = calloc(1, sizeof(*profile));

    return profile && intern_add(&profile->strings, "", 0) == 0 ? TAKE(profile) : NULL;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    intern_release(&profile->strings);
    free(profile->images.items);
    free(profile->locations.items);
    free(profile->frames.items);
    free(profile->stacks.items);
    free(profile);
}

PRINTF(2, 0) static int add_string(struct profile *profile, const char *format, va_list arguments)
{
    char bytes[PROFILE_MAX_NAME_BYTES], text[PROFILE_MAX_NAME_BYTES];

    vsnprintf(bytes, sizeof(bytes), format, arguments);
    text_valid(text, sizeof(text), bytes);
    return intern_add(&profile->strings, text, strlen(text));
}

int profile_add_string(struct profile *profile, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int number = add_string(profile, format, arguments);
    va_end(arguments);
    return number;
}

int profile_add_image(struct profile *profile, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int name = add_string(profile, format, arguments);
    va_end(arguments);

    if (name < 0 || vector_push(&profile->images, (struct image){.name = (uint32_t)name}) < 0)
        return -ENOMEM;
    return (int)profile->images.count - 1;
}

// Once a function has saved the link register, that holds the same as the first frame record, or
// an address in the function itself, left by a call, or something that is no return address.
static bool link_is_caller(const struct profile *profile, const struct stack *stack)
{
    const uint32_t *frames = &profile->frames.items[stack->first_frame];
    const struct location *locations = profile->locations.items;

    if (stack->link == PROFILE_NO_LOCATION)
        return false;

    const struct location *link = &locations[stack->link], *leaf = &locations[frames[0]];

    return leaf->symbol && link->symbol && link->symbol != leaf->symbol && link->continues &&
           (stack->depth == 1 || locations[frames[1]].address != link->address);
}

size_t profile_unwind(const struct profile *profile, const struct stack *stack,
                      uint32_t frames[PROFILE_MAX_DEPTH + 1])
{
    const uint32_t *recorded = &profile->frames.items[stack->first_frame];
    size_t depth = 0;

    frames[depth++] = recorded[0];
    if (link_is_caller(profile, stack))
        frames[depth++] = stack->link;
    for (size_t i = 1; i < stack->depth; i++)
        frames[depth++] = recorded[i];
    return depth;
}

bool profile_in_domain(const struct profile *profile, const struct stack *stack, const char *domain)
{
    enum label label = domain[strspn(domain, "0123456789")] ? LABEL_DOMAIN : LABEL_DOMID;

    return !strcmp(profile_string(profile, stack->labels[label]), domain);
}

void profile_warn(const struct profile *profile)
{
    if (profile->lost)
        log_warning("%" PRIu64 " samples were lost because dom0 fell behind; sample less often",
                    profile->lost);
    if (profile->throttled_ns)
        log_warning("Xen throttled sampling for %.3f s of CPU time, which the profile leaves out; "
                    "sample less often",
                    (double)profile->throttled_ns / NS_PER_S);
    if (profile->simplified)
        log_warning("the profile was full, so %" PRIu64 " samples have only their domain and mode; "
                    "record for less time",
                    profile->simplified);
}
