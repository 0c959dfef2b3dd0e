// SPDX-License-Identifier: MIT
// Which images a symbol file is for, and what it names in them.
#include "profiler/resolve.h"

#include <glob.h>
#include <inttypes.h>
#include <string.h>

#define INSTRUCTION_BYTES 4
#define XEN_FILES "{/usr/lib/debug/boot,/usr/lib/debug,/boot}/xen*"

// What has been added to the profile already.
struct resolver {
    struct profile *profile;
    struct intern seen;  // pairs of an image and a symbol's or module's name
    VECTOR(int) numbers; // for each, its string or its image
};

static const char *image_name(const struct profile *profile, size_t image)
{
    return profile_string(profile, profile->images.items[image].name);
}

// The length of the name without the suffix, or -1 if it ends otherwise.
static int stem_length(const char *name, const char *suffix)
{
    int length = (int)strlen(name) - (int)strlen(suffix);

    return length >= 0 && !strcmp(name + length, suffix) ? length : -1;
}

static int add_name(struct profile *profile, uint32_t image, const char *name)
{
    (void)image;
    return profile_add_string(profile, "%s", name);
}

static int add_module(struct profile *profile, uint32_t image, const char *module)
{
    const char *kernel = image_name(profile, image);

    return profile_add_image(profile, "%.*s:%s", stem_length(kernel, IMAGE_KERNEL), kernel, module);
}

static int add_once(struct resolver *resolver, uint32_t image, const char *name,
                    int (*add)(struct profile *, uint32_t image, const char *name))
{
    const uint64_t key[] = {image, (uintptr_t)name};
    int index = intern_add(&resolver->seen, key, sizeof(key));

    if (index < 0 || ((size_t)index == resolver->numbers.count &&
                      vector_push(&resolver->numbers, add(resolver->profile, image, name)) < 0))
        return -ENOMEM;
    return resolver->numbers.items[index];
}

static int resolve_location(struct resolver *resolver, struct location *location,
                            const struct binding *binding)
{
    uint64_t address = binding->by_file_offset
                           ? symbols_address(binding->symbols, location->address)
                           : location->address - binding->kaslr_offset;
    const struct symbol *symbol = address ? symbols_find(binding->symbols, address) : NULL;

    // Modules do not move with the kernel, so those of another boot say nothing.
    if (!symbol || (symbol->module && binding->kaslr_offset))
        return 0;

    int name = add_once(resolver, location->image, symbol->name, add_name);
    int image = symbol->module ? add_once(resolver, location->image, symbol->module, add_module)
                               : (int)location->image;

    if (name < 0 || image < 0)
        return -ENOMEM;
    location->image = (uint32_t)image;
    location->symbol = (uint32_t)name;
    location->continues = symbol->end - address > INSTRUCTION_BYTES;
    return 0;
}

int resolve_images(struct profile *profile, const struct binding *bindings)
{
    struct resolver resolver = {.profile = profile};
    int result = 0;

    for (size_t i = 0; !result && i < profile->locations.count; i++) {
        struct location *location = &profile->locations.items[i];

        if (location->address && bindings[location->image].symbols)
            result = resolve_location(&resolver, location, &bindings[location->image]);
    }
    intern_release(&resolver.seen);
    free(resolver.numbers.items);
    return result;
}

int resolve_image(struct profile *profile, size_t image, struct binding binding)
{
    CLEANUP(free) struct binding *bindings = calloc(profile->images.count, sizeof(*bindings));

    if (!bindings)
        return -ENOMEM;
    bindings[image] = binding;
    return resolve_images(profile, bindings);
}

static int check_build_id(const struct profile *profile, size_t image, const char *found,
                          const char *path, struct error *error)
{
    const char *wanted = profile_string(profile, profile->images.items[image].build_id);

    if (*wanted && !strcmp(found, wanted))
        return 0;
    return error_set(error, -EINVAL,
                     "%s does not match the %s that was recorded: its build ID is %s, not %s", path,
                     image_name(profile, image), *found ? found : "missing",
                     *wanted ? wanted : "one that the profile holds");
}

static int find_xen(const struct profile *profile)
{
    for (size_t i = 0; i < profile->images.count; i++)
        if (!strcmp(image_name(profile, i), IMAGE_XEN))
            return (int)i;
    return -ENOENT;
}

static int apply_to_xen(struct profile *profile, const struct symbols *symbols, const char *path,
                        struct error *error)
{
    int xen = find_xen(profile);

    if (xen < 0)
        return error_set(error, xen, "the profile has no samples of Xen");
    if (check_build_id(profile, (size_t)xen, symbols->build_id, path, error) < 0)
        return -EINVAL;
    if (resolve_image(profile, (size_t)xen, (struct binding){.symbols = symbols}) < 0)
        return error_no_memory(error);
    return 0;
}

static int bind_guest(const struct profile *profile, size_t index, const struct symbols *symbols,
                      const char *path, struct binding *binding, struct error *error)
{
    const struct image *image = &profile->images.items[index];
    const char *name = image_name(profile, index);
    bool kernel = stem_length(name, IMAGE_KERNEL) >= 0;

    // A unikernel's file can describe its user mode too.
    if (!kernel && (symbols->vectors || stem_length(name, IMAGE_USER) < 0))
        return 0;
    if (image->build_id && symbols->build_id[0] &&
        check_build_id(profile, index, symbols->build_id, path, error) < 0)
        return -EINVAL;
    if (symbols_kaslr_offset(symbols, image->vbar, &binding->kaslr_offset) < 0)
        return error_set(error, -EINVAL,
                         "%s does not match the %s that was recorded: none of its exception "
                         "vectors can have been at 0x%" PRIx64,
                         path, name, image->vbar);
    binding->symbols = symbols;
    return 0;
}

static int apply_to_domain(struct profile *profile, const char *domain,
                           const struct symbols *symbols, const char *path, struct error *error)
{
    CLEANUP(free) struct binding *bindings = calloc(profile->images.count + 1, sizeof(*bindings));

    if (!bindings)
        return error_no_memory(error);

    for (size_t i = 0; i < profile->stacks.count; i++) {
        const struct stack *stack = &profile->stacks.items[i];
        uint32_t image = profile->locations.items[profile->frames.items[stack->first_frame]].image;

        if (bindings[image].symbols || !profile_in_domain(profile, stack, domain))
            continue;
        if (bind_guest(profile, image, symbols, path, &bindings[image], error) < 0)
            return -EINVAL;
    }

    return resolve_images(profile, bindings) < 0 ? error_no_memory(error) : 0;
}

int resolve_domain(struct profile *profile, const char *domain, const char *path,
                   struct error *error)
{
    CLEANUP(symbols_free) struct symbols *symbols = NULL;
    int result = symbols_load(path, &symbols, error);

    if (result < 0)
        return result;
    if (!strcmp(domain, IMAGE_XEN))
        return apply_to_xen(profile, symbols, path, error);
    return apply_to_domain(profile, domain, symbols, path, error);
}

static bool needs_symbols(const struct profile *profile, int image)
{
    bool any = false;

    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct location *location = &profile->locations.items[i];

        if ((int)location->image == image && location->symbol)
            return false;
        any |= (int)location->image == image && location->address;
    }
    return any;
}

int resolve_xen(struct profile *profile, struct error *error)
{
    int xen = find_xen(profile), result = -ENOENT;
    glob_t files = {0};

    if (!needs_symbols(profile, xen))
        return 0;

    glob(XEN_FILES, GLOB_BRACE, NULL, &files);
    for (size_t i = 0; result < 0 && i < files.gl_pathc; i++)
        result = resolve_domain(profile, IMAGE_XEN, files.gl_pathv[i], error);
    globfree(&files);

    if (result < 0)
        return error_set(error, -ENOENT,
                         "no xen-syms in /usr/lib/debug/boot or /boot has Xen's build ID (%s); "
                         "give report --symbols xen=FILE",
                         profile_string(profile, profile->images.items[xen].build_id));
    return 0;
}
