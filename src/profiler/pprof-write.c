// SPDX-License-Identifier: MIT
// Writes a profile. Protocol buffers that follow each other read as one, so each item is packed by
// itself, as a Profile that holds nothing else. An id is an index plus one, and a function's is the
// number of its name.
#include <inttypes.h>
#include <libdeflate.h>
#include <string.h>

#include "profiler/file.h"
#include "profiler/pprof.h"
#include "profiler/pprof.pb-c.h"

#define GZIP_LEVEL 3
#define VARINT_MAX_BYTES 10
// A sample is the largest item: its frames, two values, and labels of two numbers each.
#define ITEM_MAX_BYTES (VARINT_MAX_BYTES * (PROFILE_MAX_DEPTH + 4 * (LABEL_COUNT + 2)))

DEFINE_CLEANUP(struct libdeflate_compressor *, libdeflate_free_compressor)

struct writer {
    struct profile *profile;
    VECTOR(uint8_t) bytes;
    bool failed; // memory ran out
    uint64_t label_keys[LABEL_COUNT], link_key;
};

static uint64_t checked(struct writer *writer, int string)
{
    writer->failed |= string < 0;
    return (uint64_t)MAX(string, 0);
}

#define add_string(writer, ...) checked(writer, profile_add_string((writer)->profile, __VA_ARGS__))

static void append(struct writer *writer, const Pprof__Profile *part)
{
    uint8_t *out = vector_extend(&writer->bytes, pprof__profile__get_packed_size(part));

    if (out)
        pprof__profile__pack(part, out);
    else
        writer->failed = true;
}

#define append_item(writer, list, item)                                                            \
    ({                                                                                             \
        Pprof__Profile part = PPROF__PROFILE__INIT;                                                \
        __typeof__(*part.list) only = (item);                                                      \
                                                                                                   \
        part.n_##list = 1;                                                                         \
        part.list = &only;                                                                         \
        append(writer, &part);                                                                     \
    })

static void write_sample_type(struct writer *writer, uint64_t name)
{
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;

    type.type = name;
    type.unit = add_string(writer, "count");
    append_item(writer, sample_types, &type);
}

static void write_header(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    Pprof__Profile header = PPROF__PROFILE__INIT;
    uint64_t comments[] = {
        add_string(writer, PPROF_LOST "%" PRIu64, profile->lost),
        add_string(writer, PPROF_THROTTLED "%" PRIu64, profile->throttled_ns),
        add_string(writer, PPROF_SIMPLIFIED "%" PRIu64, profile->simplified),
    };

    header.start_ns = profile->start_ns;
    header.duration_ns = profile->duration_ns;
    header.n_comments = ARRAY_SIZE(comments);
    header.comments = comments;
    append(writer, &header);
    write_sample_type(writer, add_string(writer, "samples"));
    write_sample_type(writer, profile->event);

    for (size_t i = 0; i < LABEL_COUNT; i++)
        writer->label_keys[i] = add_string(writer, "%s", label_names[i]);
    writer->link_key = add_string(writer, PPROF_LINK);
}

static void write_image(struct writer *writer, size_t index)
{
    const struct image *image = &writer->profile->images.items[index];
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;

    mapping.id = index + 1;
    mapping.start = image->start;
    mapping.limit = image->limit ?: UINT64_MAX;
    mapping.name = image->build_id ? image->name
                                   : add_string(writer, PPROF_NOT_URL "%s",
                                                profile_string(writer->profile, image->name));
    mapping.build_id = image->build_id;
    // Keeps pprof from looking on its own machine for a file of this name.
    mapping.has_functions = true;
    append_item(writer, mappings, &mapping);

    if (image->vbar)
        append_item(writer, comments,
                    add_string(writer, PPROF_VBAR "0x%" PRIx64 " %s", image->vbar,
                               profile_string(writer->profile, image->name)));
}

// Whether the link register may yet prove to be the caller, once someone has symbols.
static bool link_undecided(const struct profile *profile, const struct stack *stack)
{
    const struct location *leaf =
        &profile->locations.items[profile->frames.items[stack->first_frame]];

    return stack->link != PROFILE_NO_LOCATION && !leaf->symbol &&
           profile->locations.items[stack->link].image == leaf->image;
}

static void write_stack(struct writer *writer, const struct stack *stack)
{
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    Pprof__Label labels[LABEL_COUNT + 1], *pointers[LABEL_COUNT + 1];
    uint32_t frames[PROFILE_MAX_DEPTH + 1];
    uint64_t ids[PROFILE_MAX_DEPTH + 1], values[] = {stack->samples, stack->events};
    uint8_t packed[ITEM_MAX_BYTES];

    sample.n_location_ids = profile_unwind(writer->profile, stack, frames);
    for (size_t i = 0; i < sample.n_location_ids; i++)
        ids[i] = frames[i] + 1;
    sample.location_ids = ids;
    sample.n_values = ARRAY_SIZE(values);
    sample.values = values;
    sample.labels = pointers;

    for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
        labels[i] = (Pprof__Label)PPROF__LABEL__INIT;
        if (i < LABEL_COUNT) {
            labels[i].key = writer->label_keys[i];
            labels[i].text = stack->labels[i];
        } else if (link_undecided(writer->profile, stack)) {
            labels[i].key = writer->link_key;
            labels[i].number = writer->profile->locations.items[stack->link].address;
        }
        if (labels[i].text || labels[i].number)
            pointers[sample.n_labels++] = &labels[i];
    }
    append_item(writer, samples,
                ((ProtobufCBinaryData){pprof__sample__pack(&sample, packed), packed}));
}

static void write_location(struct writer *writer, size_t index, bool *functions_written)
{
    const struct location *source = &writer->profile->locations.items[index];
    Pprof__Location location = PPROF__LOCATION__INIT;
    Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
    Pprof__Function function = PPROF__FUNCTION__INIT;
    uint8_t packed[ITEM_MAX_BYTES];

    function.id = function.name = line.function_id = source->symbol;
    if (source->symbol && !functions_written[source->symbol])
        append_item(writer, functions, &function);
    functions_written[source->symbol] = true;

    location.id = index + 1;
    location.mapping_id = source->image + 1;
    location.address = source->address;
    location.n_lines = source->symbol != 0;
    location.lines = &lines;
    append_item(writer, locations,
                ((ProtobufCBinaryData){pprof__location__pack(&location, packed), packed}));
}

static int encode(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    CLEANUP(free) bool *functions_written = calloc(profile->strings.keys.count, sizeof(bool));

    if (!functions_written)
        return -ENOMEM;

    write_header(writer);
    for (size_t i = 0; i < profile->images.count; i++)
        write_image(writer, i);
    for (size_t i = 0; i < profile->stacks.count; i++)
        write_stack(writer, &profile->stacks.items[i]);
    for (size_t i = 0; i < profile->locations.count; i++)
        write_location(writer, i, functions_written);
    for (uint32_t i = 0; i < profile->strings.keys.count; i++) {
        const char *text = profile_string(profile, i);

        append_item(writer, strings, ((ProtobufCBinaryData){strlen(text), (uint8_t *)text}));
    }
    return writer->failed ? -ENOMEM : 0;
}

int pprof_save(struct profile *profile, const char *path, struct error *error)
{
    struct writer writer = {.profile = profile};
    int result = encode(&writer);
    CLEANUP(free) uint8_t *plain = writer.bytes.items;
    CLEANUP(libdeflate_free_compressor)
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);

    if (result < 0 || !compressor)
        return error_no_memory(error);

    size_t size_bytes = libdeflate_gzip_compress_bound(compressor, writer.bytes.count);
    CLEANUP(free) void *gzipped = malloc(size_bytes);

    if (!gzipped)
        return error_no_memory(error);
    size_bytes =
        libdeflate_gzip_compress(compressor, plain, writer.bytes.count, gzipped, size_bytes);
    return file_replace(path, gzipped, size_bytes, error);
}
