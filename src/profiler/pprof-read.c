// SPDX-License-Identifier: MIT
// Reads a profile, trusting nothing in it. Ids run from 1 to the number of items, as they do in our
// files and in those that pprof has merged or filtered.
#include <endian.h>
#include <libdeflate.h>
#include <stdalign.h>
#include <string.h>

#include "base/arena.h"
#include "profiler/file.h"
#include "profiler/pprof.h"
#include "profiler/pprof.pb-c.h"

#define DEFLATE_MAX_RATIO 1032
#define GZIP_MIN_BYTES 18
#define CHUNK_BYTES (1U << 16)
// Four fields, each a tag and a number.
#define LABEL_MAX_BYTES 44
// Unpacked, a real profile grows less than this. One of empty items would grow more.
#define MAX_GROWTH 24
// No table of vectors has this address, so symbols that need one are refused.
#define VBAR_CONFLICT 1

DEFINE_CLEANUP(struct libdeflate_decompressor *, libdeflate_free_decompressor)

// Memory for protobuf-c that is bounded, and released all at once.
struct pool {
    struct arena arena;
    char *next;
    size_t left_bytes;
    size_t budget_bytes; // what may still be added
};

// A label with our strings, and the bytes that it was made from.
struct seen_label {
    uint32_t key, text;
    uint64_t number;
    size_t size_bytes;
    uint8_t bytes[LABEL_MAX_BYTES];
};

struct reader {
    struct profile *profile;
    struct pool pool;
    const Pprof__Profile *file;
    uint32_t *strings;   // ours, for each of the file's
    uint32_t *functions; // the name for each id
    uint64_t *vbars;     // by the image's name
    int label_keys[LABEL_COUNT], link_key;
    uint64_t samples, events;                // so far
    struct seen_label seen[LABEL_COUNT + 1]; // by their place in a sample
    alignas(max_align_t) char scratch[CHUNK_BYTES];
};

static void *pool_alloc(void *context, size_t size_bytes)
{
    struct pool *pool = context;

    size_bytes = (size_bytes + sizeof(uint64_t)) & ~(sizeof(uint64_t) - 1);
    if (size_bytes > pool->left_bytes) {
        size_t chunk_bytes = MAX(size_bytes, CHUNK_BYTES);
        char *chunk =
            chunk_bytes <= pool->budget_bytes ? arena_array(&pool->arena, chunk_bytes, 1) : NULL;

        if (!chunk)
            return NULL;
        pool->budget_bytes -= chunk_bytes;
        pool->next = chunk;
        pool->left_bytes = chunk_bytes;
    }
    pool->next += size_bytes;
    pool->left_bytes -= size_bytes;
    return pool->next - size_bytes;
}

static void pool_free(void *context, void *pointer)
{
    (void)context, (void)pointer;
}

static const void *unpack(struct pool *pool, const ProtobufCMessageDescriptor *type,
                          const void *bytes, size_t size_bytes)
{
    ProtobufCAllocator allocator = {pool_alloc, pool_free, pool};

    return protobuf_c_message_unpack(type, &allocator, size_bytes, bytes);
}

// Valid until the next call.
static const void *unpack_item(struct reader *reader, const ProtobufCMessageDescriptor *type,
                               const ProtobufCBinaryData *item)
{
    struct pool pool = {.next = reader->scratch, .left_bytes = sizeof(reader->scratch)};

    return unpack(&pool, type, item->data, item->len);
}

static int get_string(const struct reader *reader, uint64_t index, uint32_t *string)
{
    if (index >= reader->file->n_strings)
        return -EINVAL;
    *string = reader->strings[index];
    return 0;
}

static bool id_valid(uint64_t id, size_t count)
{
    return id >= 1 && id <= count;
}

static int find_string(const struct reader *reader, const char *text)
{
    return intern_find(&reader->profile->strings, text, strlen(text));
}

static int read_strings(struct reader *reader)
{
    for (size_t i = 0; i < reader->file->n_strings; i++) {
        const ProtobufCBinaryData *bytes = &reader->file->strings[i];
        int string = bytes->len ? intern_add(&reader->profile->strings, bytes->data,
                                             MIN(bytes->len, PROFILE_MAX_NAME_BYTES - 1))
                                : 0;

        if (string < 0)
            return string;
        reader->strings[i] = (uint32_t)string;
    }
    for (size_t i = 0; i < LABEL_COUNT; i++)
        reader->label_keys[i] = find_string(reader, label_names[i]);
    reader->link_key = find_string(reader, PPROF_LINK);
    return 0;
}

// 0 if the comment is of another kind.
static uint64_t comment_number(const char *comment, const char *prefix, char **rest)
{
    size_t length = strlen(prefix);

    return strncmp(comment, prefix, length) != 0 ? 0 : strtoull(comment + length, rest, 0);
}

// Profiles that were merged bring their comments with them.
static int read_comment(struct reader *reader, const char *comment)
{
    char *rest = NULL;
    uint64_t vbar = comment_number(comment, PPROF_VBAR, &rest);

    reader->profile->lost += comment_number(comment, PPROF_LOST, NULL);
    reader->profile->throttled_ns += comment_number(comment, PPROF_THROTTLED, NULL);
    reader->profile->simplified += comment_number(comment, PPROF_SIMPLIFIED, NULL);
    if (!vbar || !*rest)
        return 0;

    int image = profile_add_string(reader->profile, "%s", rest + 1);

    if (image >= 0)
        reader->vbars[image] = (reader->vbars[image] ?: vbar) == vbar ? vbar : VBAR_CONFLICT;
    return MIN(image, 0);
}

static int read_header(struct reader *reader)
{
    const Pprof__Profile *file = reader->file;
    uint32_t string;

    if (file->n_sample_types != 2 || get_string(reader, file->sample_types[0]->type, &string) < 0 ||
        (int)string != find_string(reader, "samples"))
        return -EINVAL;

    for (size_t i = 0; i < file->n_comments; i++) {
        if (get_string(reader, file->comments[i], &string) < 0)
            return -EINVAL;
        if (read_comment(reader, profile_string(reader->profile, string)) < 0)
            return -ENOMEM;
    }
    reader->profile->start_ns = file->start_ns;
    reader->profile->duration_ns = file->duration_ns;
    return get_string(reader, file->sample_types[1]->type, &reader->profile->event);
}

static int read_images(struct reader *reader)
{
    size_t count = reader->file->n_mappings;
    struct image *images = vector_extend(&reader->profile->images, count);

    if (!images)
        return -ENOMEM;
    memset(images, 0, count * sizeof(*images));

    for (size_t i = 0; i < count; i++) {
        const Pprof__Mapping *mapping = reader->file->mappings[i];
        struct image image = {.start = mapping->start,
                              .limit = mapping->start ? mapping->limit : 0};

        if (!id_valid(mapping->id, count) || get_string(reader, mapping->name, &image.name) < 0 ||
            get_string(reader, mapping->build_id, &image.build_id) < 0)
            return -EINVAL;

        const char *name = profile_string(reader->profile, image.name);
        int plain = image.build_id || *name != PPROF_NOT_URL[0]
                        ? (int)image.name
                        : profile_add_string(reader->profile, "%s", name + 1);

        if (plain < 0)
            return plain;
        image.name = (uint32_t)plain;
        image.vbar = reader->vbars[image.name];
        images[mapping->id - 1] = image;
    }
    return 0;
}

// Our functions' ids are those of strings, and pprof's are dense: neither exceeds this.
static size_t max_function_id(const Pprof__Profile *file)
{
    return MAX(file->n_strings, file->n_functions);
}

static int read_functions(struct reader *reader)
{
    for (size_t i = 0; i < reader->file->n_functions; i++) {
        const Pprof__Function *function = reader->file->functions[i];

        if (!id_valid(function->id, max_function_id(reader->file)) ||
            get_string(reader, function->name, &reader->functions[function->id]) < 0)
            return -EINVAL;
    }
    return 0;
}

static int read_locations(struct reader *reader)
{
    const Pprof__Profile *file = reader->file;
    struct location *locations = vector_extend(&reader->profile->locations, file->n_locations);

    if (!locations)
        return -ENOMEM;
    memset(locations, 0, file->n_locations * sizeof(*locations));

    for (size_t i = 0; i < file->n_locations; i++) {
        const Pprof__Location *item =
            unpack_item(reader, &pprof__location__descriptor, &file->locations[i]);

        if (!item || !id_valid(item->id, file->n_locations) ||
            !id_valid(item->mapping_id, file->n_mappings))
            return -EINVAL;

        // Where pprof has added inlined functions, the last is the one that holds them.
        uint64_t function = item->n_lines ? item->lines[item->n_lines - 1]->function_id : 0;

        if (function > max_function_id(file))
            return -EINVAL;
        locations[item->id - 1] = (struct location){
            .address = item->address,
            .image = (uint32_t)item->mapping_id - 1,
            .symbol = reader->functions[function],
        };
    }
    return 0;
}

static int read_label(const struct reader *reader, const ProtobufCBinaryData *item,
                      struct seen_label *seen)
{
    alignas(max_align_t) char scratch[1024];
    struct pool pool = {.next = scratch, .left_bytes = sizeof(scratch)};
    const Pprof__Label *label;

    if (!item->len || item->len > sizeof(seen->bytes))
        return -EINVAL;
    if (item->len == seen->size_bytes && memcmp(item->data, seen->bytes, item->len) == 0)
        return 0;

    label = unpack(&pool, &pprof__label__descriptor, item->data, item->len);
    if (!label)
        return -EINVAL;
    seen->number = label->number;
    seen->size_bytes = item->len;
    memcpy(seen->bytes, item->data, item->len);
    return get_string(reader, label->key, &seen->key)
               ?: get_string(reader, label->text, &seen->text);
}

static int read_labels(struct reader *reader, const Pprof__LazySample *sample, struct stack *stack)
{
    struct profile *profile = reader->profile;
    struct location link = {.image = profile->locations.items[sample->location_ids[0] - 1].image};

    for (size_t i = 0; i < sample->n_labels; i++) {
        struct seen_label *seen = &reader->seen[i % ARRAY_SIZE(reader->seen)];

        if (read_label(reader, &sample->labels[i], seen) < 0)
            return -EINVAL;
        if ((int)seen->key == reader->link_key)
            link.address = seen->number;
        for (size_t label = 0; label < LABEL_COUNT; label++)
            if ((int)seen->key == reader->label_keys[label])
                stack->labels[label] = seen->text;
    }

    if (!stack->labels[LABEL_DOMAIN] || !stack->labels[LABEL_MODE])
        return -EINVAL;
    stack->link = link.address ? (uint32_t)profile->locations.count : PROFILE_NO_LOCATION;
    return link.address ? vector_push(&profile->locations, link) : 0;
}

static int read_stack(struct reader *reader, const ProtobufCBinaryData *item)
{
    const Pprof__LazySample *sample = unpack_item(reader, &pprof__lazy_sample__descriptor, item);
    struct profile *profile = reader->profile;

    if (!sample || sample->n_values != 2 || !id_valid(sample->n_location_ids, PROFILE_MAX_DEPTH) ||
        __builtin_add_overflow(reader->samples, sample->values[0], &reader->samples) ||
        __builtin_add_overflow(reader->events, sample->values[1], &reader->events))
        return -EINVAL;

    struct stack stack = {
        .samples = sample->values[0],
        .events = sample->values[1],
        .first_frame = (uint32_t)profile->frames.count,
        .depth = (uint32_t)sample->n_location_ids,
    };
    uint32_t *frames = vector_extend(&profile->frames, stack.depth);

    if (!frames)
        return -ENOMEM;
    for (size_t i = 0; i < stack.depth; i++) {
        if (!id_valid(sample->location_ids[i], reader->file->n_locations))
            return -EINVAL;
        frames[i] = (uint32_t)sample->location_ids[i] - 1;
    }
    return read_labels(reader, sample, &stack) ?: vector_push(&profile->stacks, stack);
}

static int decode(struct reader *reader, const void *bytes, size_t size_bytes)
{
    struct arena *arena = &reader->pool.arena;
    const Pprof__Profile *file;

    reader->pool.budget_bytes = MAX_GROWTH * size_bytes + 4 * CHUNK_BYTES;
    reader->file = file = unpack(&reader->pool, &pprof__profile__descriptor, bytes, size_bytes);
    if (!file)
        return -EINVAL;

    reader->strings = arena_array(arena, file->n_strings, sizeof(*reader->strings));
    // Beside the empty string, each comment and mapping can add one to the file's.
    reader->vbars = arena_array(arena, 1 + file->n_strings + file->n_comments + file->n_mappings,
                                sizeof(*reader->vbars));
    reader->functions = arena_array(arena, max_function_id(file) + 1, sizeof(*reader->functions));
    if (!reader->strings || !reader->vbars || !reader->functions)
        return -ENOMEM;

    int result = read_strings(reader) ?: read_header(reader) ?: read_images(reader);

    result = result ?: read_functions(reader) ?: read_locations(reader);
    for (size_t i = 0; !result && i < file->n_samples; i++)
        result = read_stack(reader, &file->samples[i]);
    return result;
}

int pprof_decode(const void *bytes, size_t size_bytes, struct profile **out)
{
    CLEANUP(profile_free) struct profile *profile = profile_new();
    CLEANUP(free) struct reader *reader = calloc(1, sizeof(*reader));

    if (!profile || !reader)
        return -ENOMEM;
    reader->profile = profile;

    int result = decode(reader, bytes, size_bytes);

    arena_release(&reader->pool.arena);
    if (!result)
        *out = TAKE(profile);
    return result;
}

// A gzip file ends with the size of its contents, and the output is held to that.
static int gunzip(const char *path, void **out, size_t *out_bytes, struct error *error)
{
    CLEANUP(free) char *bytes = NULL;
    size_t size_bytes;
    uint32_t stated;
    int result = file_read(path, PPROF_MAX_BYTES, &bytes, &size_bytes, error);

    if (result < 0)
        return result;
    if (size_bytes < GZIP_MIN_BYTES || memcmp(bytes, "\x1f\x8b", 2) != 0)
        return error_set(error, -EINVAL, "%s is not a gzipped pprof file", path);

    memcpy(&stated, bytes + size_bytes - sizeof(stated), sizeof(stated));
    *out_bytes = MIN(le32toh(stated), size_bytes * DEFLATE_MAX_RATIO);
    if (*out_bytes > PPROF_MAX_BYTES)
        return error_set(error, -EFBIG, "%s is cut short, or unpacks to more than %u MiB", path,
                         PPROF_MAX_BYTES >> 20);

    CLEANUP(free) void *plain = malloc(*out_bytes + 1);
    CLEANUP(libdeflate_free_decompressor)
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    size_t used_bytes;

    if (!plain || !decompressor)
        return error_no_memory(error);
    if (libdeflate_gzip_decompress_ex(decompressor, bytes, size_bytes, plain, *out_bytes,
                                      &used_bytes, NULL) != LIBDEFLATE_SUCCESS ||
        used_bytes != size_bytes)
        return error_set(error, -EINVAL, "%s is cut short or damaged", path);
    *out = TAKE(plain);
    return 0;
}

int pprof_load(const char *path, struct profile **out, struct error *error)
{
    CLEANUP(free) void *bytes = NULL;
    size_t size_bytes = 0;
    int result = gunzip(path, &bytes, &size_bytes, error);

    if (result < 0)
        return result;
    result = pprof_decode(bytes, size_bytes, out);
    if (result == -EINVAL)
        return error_set(error, result, "%s is not a profile from `xenpmuctl record`", path);
    return result < 0 ? error_no_memory(error) : 0;
}
