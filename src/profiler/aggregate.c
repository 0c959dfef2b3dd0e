// SPDX-License-Identifier: MIT
// Locations and stacks have the same numbers in the profile as in the tables here.
#include "profiler/aggregate.h"

#include <stddef.h>
#include <string.h>

struct stack_key {
    uint32_t labels[LABEL_COUNT];
    uint32_t link;
    uint32_t frames[PROFILE_MAX_DEPTH];
};

// These return a number, or -ENOENT if that would take an entry and `grow` is false.
static int find_location(struct aggregate *aggregate, const struct place *place, bool grow)
{
    int number = grow ? intern_add(&aggregate->locations, place, sizeof(*place))
                      : intern_find(&aggregate->locations, place, sizeof(*place));
    struct location location = {.address = place->address, .image = (uint32_t)place->image};

    if (number == (int)aggregate->profile->locations.count &&
        vector_push(&aggregate->profile->locations, location) < 0)
        return -ENOMEM;
    return number;
}

static int add_stack(struct profile *profile, const struct stack_key *key, size_t depth)
{
    struct stack stack = {
        .link = key->link,
        .first_frame = (uint32_t)profile->frames.count,
        .depth = (uint32_t)depth,
    };
    uint32_t *frames = vector_extend(&profile->frames, depth);

    if (!frames)
        return -ENOMEM;
    memcpy(frames, key->frames, depth * sizeof(*frames));
    memcpy(stack.labels, key->labels, sizeof(stack.labels));
    return vector_push(&profile->stacks, stack);
}

static int find_stack(struct aggregate *aggregate, const struct aggregate_sample *sample, bool grow)
{
    struct stack_key key;
    size_t key_bytes = offsetof(struct stack_key, frames) + sample->depth * sizeof(*key.frames);
    int number = sample->link.address ? find_location(aggregate, &sample->link, grow) : 0;

    memcpy(key.labels, sample->labels, sizeof(key.labels));
    key.link = sample->link.address ? (uint32_t)number : PROFILE_NO_LOCATION;
    for (size_t i = 0; number >= 0 && i < sample->depth; i++) {
        number = find_location(aggregate, &sample->frames[i], grow);
        key.frames[i] = (uint32_t)number;
    }
    if (number < 0)
        return number;

    number = grow ? intern_add(&aggregate->stacks, &key, key_bytes)
                  : intern_find(&aggregate->stacks, &key, key_bytes);
    if (number == (int)aggregate->profile->stacks.count &&
        add_stack(aggregate->profile, &key, sample->depth) < 0)
        return -ENOMEM;
    return number;
}

int aggregate_add(struct aggregate *aggregate, const struct aggregate_sample *sample)
{
    struct profile *profile = aggregate->profile;
    int number = find_stack(aggregate, sample,
                            profile->stacks.count < AGGREGATE_MAX_STACKS &&
                                profile->locations.count < AGGREGATE_MAX_LOCATIONS &&
                                profile->frames.count < AGGREGATE_MAX_FRAMES);

    if (number == -ENOENT) {
        struct aggregate_sample plain = {.depth = 1,
                                         .frames = {{.image = sample->frames[0].image}}};

        memcpy(plain.labels, sample->labels, sizeof(plain.labels));
        plain.labels[LABEL_PROGRAM] = 0;
        number = find_stack(aggregate, &plain, true);
        profile->simplified++;
    }
    if (number < 0)
        return number;
    profile->stacks.items[number].samples++;
    profile->stacks.items[number].events += sample->events;
    return number;
}

void aggregate_release(struct aggregate *aggregate)
{
    intern_release(&aggregate->locations);
    intern_release(&aggregate->stacks);
}
