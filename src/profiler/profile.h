// SPDX-License-Identifier: MIT
// A profile in memory: distinct call stacks, how often each was seen, and where their frames lie.
// Names are numbers in `strings`, where 0 is the empty string and stands for none.
#pragma once

#include <stdbool.h>

#include "profiler/intern.h"

#define PROFILE_MAX_DEPTH 64 // frames in one stack
#define PROFILE_MAX_NAME_BYTES 1024
#define PROFILE_NO_LOCATION UINT32_MAX

// An image is "xen", or a domain's name and then ":kernel", ":user", ":[module]" or ":/program".
#define IMAGE_XEN "xen"
#define IMAGE_KERNEL ":kernel"
#define IMAGE_USER ":user"

struct image {
    uint32_t name;
    uint32_t build_id;     // in hexadecimal
    uint64_t start, limit; // where a module was loaded; otherwise 0
    uint64_t vbar;         // of a kernel: its VBAR_EL1, or 0 if that is not known
};

struct location {
    // 0 if it is not known. In a program, an offset into its file. A caller's is that of the call.
    uint64_t address;
    uint32_t image;
    uint32_t symbol;
    bool continues; // the symbol goes on past this instruction
};

enum label {
    LABEL_DOMAIN,
    LABEL_DOMID,
    LABEL_VCPU,
    LABEL_MODE,
    LABEL_PROGRAM,
    LABEL_COUNT,
};

extern const char *const label_names[LABEL_COUNT];

struct stack {
    uint64_t samples;
    uint64_t events;
    uint32_t labels[LABEL_COUNT];
    uint32_t link; // the location that the link register would return from
    uint32_t first_frame;
    uint32_t depth; // at least 1
};

struct profile {
    struct intern strings;
    VECTOR(struct image) images;
    VECTOR(struct location) locations;
    VECTOR(uint32_t) frames; // locations, innermost first
    VECTOR(struct stack) stacks;
    uint32_t event;
    uint64_t start_ns; // since 1970
    uint64_t duration_ns;
    uint64_t lost;         // samples that were taken, and that Xen had no room for
    uint64_t throttled_ns; // summed over the CPUs
    uint64_t simplified;   // samples that lost their place because the profile was full
};

// NULL if memory runs out.
struct profile *profile_new(void);
void profile_free(struct profile *);
DEFINE_CLEANUP(struct profile *, profile_free)

// These return a number, or -ENOMEM. A name is made valid UTF-8, and cut if it is too long.
int profile_add_string(struct profile *, const char *format, ...) PRINTF(2, 3);
int profile_add_image(struct profile *, const char *format, ...) PRINTF(2, 3);

// Valid until a string is added.
static inline const char *profile_string(const struct profile *profile, uint32_t number)
{
    return intern_key(&profile->strings, number);
}

// Gives a stack's locations and returns their count. A function that has made no frame record is
// missing its caller, which is put back from the link register where symbols prove that.
size_t profile_unwind(const struct profile *, const struct stack *,
                      uint32_t frames[PROFILE_MAX_DEPTH + 1]);

// Whether a sample belongs to the domain with this name or domid.
bool profile_in_domain(const struct profile *, const struct stack *, const char *domain);

// Warns of lost samples and the like, if there were any.
void profile_warn(const struct profile *);
