// SPDX-License-Identifier: MIT
// Builds the tree from libyaml's events. libyaml sets no limits, and lets through duplicate keys,
// NUL and further documents, so all of that is checked here.
#include "base/yaml.h"

#include <stdio.h>
#include <string.h>
#include <yaml.h>

#include "base/arena.h"

#define NO_BREAK_SPACE "\xc2\xa0"

struct yaml_file {
    struct arena arena;
    struct yaml_value root;
};

struct extent {
    size_t values;
    size_t bytes;
};

struct anchor {
    const char *name;
    struct yaml_value value;
    struct extent extent;
};

struct loader {
    yaml_parser_t parser;
    yaml_event_t event; // the current one
    const char *name;
    const char *bytes;
    size_t size_bytes;
    size_t read_bytes;
    struct arena *arena;
    struct error *error;
    struct extent expanded;
    size_t nr_anchors;
    struct anchor anchors[YAML_MAX_ANCHORS];
};

// The items of a list or mapping that is still being read.
struct items {
    struct yaml_value *values;
    size_t count;
    size_t capacity;
};

static void items_release_at_exit(struct items *items)
{
    free(items->values);
}

static int items_append(struct items *items, const struct yaml_value *value, struct error *error)
{
    if (items->count == items->capacity) {
        size_t capacity = 2 * items->capacity + 8;
        struct yaml_value *values = reallocarray(items->values, capacity, sizeof(*values));

        if (!values)
            return error_no_memory(error);
        items->values = values;
        items->capacity = capacity;
    }
    items->values[items->count++] = *value;
    return 0;
}

static struct position position_of(const struct loader *loader, yaml_mark_t mark)
{
    return (struct position){loader->name, (unsigned int)mark.line + 1,
                             (unsigned int)mark.column + 1};
}

// libyaml takes quadratic time over %TAG directives, before it gives any event for them. It
// defines two of its own.
static bool has_tag_directives(const yaml_parser_t *parser)
{
    return parser->tag_directives.top - parser->tag_directives.start > 2;
}

static int read_input(void *context, unsigned char *buffer, size_t size, size_t *size_read)
{
    struct loader *loader = context;

    *size_read = MIN(size, loader->size_bytes - loader->read_bytes);
    memcpy(buffer, loader->bytes + loader->read_bytes, *size_read);
    loader->read_bytes += *size_read;
    return !has_tag_directives(&loader->parser);
}

static struct position position_of_byte(const struct loader *loader, size_t offset)
{
    struct position at = {loader->name, 1, 1};

    for (size_t i = 0; i < MIN(offset, loader->size_bytes); i++) {
        at.line += loader->bytes[i] == '\n';
        at.column = loader->bytes[i] == '\n' ? 1 : at.column + 1;
    }
    return at;
}

// Text that is pasted from a web page has them, and they look like any other space.
static int refuse_no_break_space(const struct loader *loader, struct position at)
{
    return error_at(loader->error, &at, "found a no-break space (U+00A0); use a plain space");
}

static int refuse_syntax(const struct loader *loader, struct position at)
{
    const yaml_parser_t *parser = &loader->parser;
    const char *space =
        memmem(loader->bytes, loader->size_bytes, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));
    int next = parser->error == YAML_SCANNER_ERROR ? *parser->buffer.pointer : 0;

    if (next == '\t')
        return error_at(loader->error, &at, "found a tab; YAML is indented with spaces");
    if (next == '`' || next == '@')
        return error_at(loader->error, &at, "in YAML, nothing unquoted can start with \"%c\"",
                        next);
    if (space) {
        struct position space_at = position_of_byte(loader, (size_t)(space - loader->bytes));

        if (space_at.line == at.line || space_at.line + 1 == at.line)
            return refuse_no_break_space(loader, space_at);
    }
    if (!parser->context)
        return error_at(loader->error, &at, "invalid YAML: %s", parser->problem);
    return error_at(loader->error, &at, "invalid YAML: %s %s that starts on line %zu",
                    parser->problem, parser->context, parser->context_mark.line + 1);
}

static int next_event(struct loader *loader)
{
    const yaml_parser_t *parser = &loader->parser;

    yaml_event_delete(&loader->event);
    bool parsed = yaml_parser_parse(&loader->parser, &loader->event);
    struct position at = position_of(loader, parser->problem_mark);

    if (has_tag_directives(parser))
        return error_at(loader->error, &at, "%%TAG directives are not supported");
    if (parsed)
        return 0;
    if (parser->error == YAML_MEMORY_ERROR)
        return error_no_memory(loader->error);
    if (parser->error != YAML_READER_ERROR)
        return refuse_syntax(loader, at);

    at = position_of_byte(loader, parser->problem_offset);
    return error_at(loader->error, &at, "%s; save the file as plain UTF-8 text", parser->problem);
}

static int expand(struct loader *loader, const struct position *at, struct extent by)
{
    loader->expanded.values += by.values;
    loader->expanded.bytes += by.bytes;

    if (loader->expanded.values > YAML_MAX_VALUES)
        return error_at(loader->error, at,
                        "too many values: the limit is %d, with aliases expanded", YAML_MAX_VALUES);
    if (loader->expanded.bytes > YAML_MAX_EXPANDED_BYTES)
        return error_at(loader->error, at, "aliases expand past the limit of %u MiB of text",
                        YAML_MAX_EXPANDED_BYTES >> 20);
    return 0;
}

static int load_alias(struct loader *loader, struct yaml_value *value)
{
    const char *name = (const char *)loader->event.data.alias.anchor;

    for (size_t i = loader->nr_anchors; i-- > 0;) {
        const struct anchor *anchor = &loader->anchors[i];

        if (strcmp(anchor->name, name) == 0) {
            value->kind = anchor->value.kind;
            value->text = anchor->value.text;
            value->count = anchor->value.count;
            value->items = anchor->value.items;
            return expand(loader, &value->at, anchor->extent);
        }
    }
    return error_at(loader->error, &value->at,
                    "alias \"*%.64s\" has no complete anchor of that name before it", name);
}

static int load_scalar(struct loader *loader, struct yaml_value *value)
{
    const char *text = (const char *)loader->event.data.scalar.value;
    size_t length = loader->event.data.scalar.length;
    bool plain = loader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

    if (strlen(text) != length)
        return error_at(loader->error, &value->at, "a value must not contain a NUL character");

    if (plain && (strstr(text, NO_BREAK_SPACE) == text || strstr(text, ":" NO_BREAK_SPACE)))
        return refuse_no_break_space(loader, value->at);
    if (plain && (!length || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0))
        return 0;

    value->kind = YAML_SCALAR;
    value->text = arena_string(loader->arena, text);
    if (!value->text)
        return error_no_memory(loader->error);
    return expand(loader, &value->at, (struct extent){.bytes = length});
}

static int by_key_then_place(const void *a, const void *b, void *values)
{
    size_t i = *(const size_t *)a, j = *(const size_t *)b;
    const struct yaml_value *all = values;
    int order = strcmp(all[i].key, all[j].key);

    return order ? order : (i > j) - (i < j);
}

// Keeps the first item of each key. A repeat among the first `nr_own` items is an error.
static int drop_repeated_keys(struct items *items, size_t nr_own, struct error *error)
{
    if (items->count < 2)
        return 0;

    CLEANUP(free) size_t *order = calloc(items->count, sizeof(*order));
    if (!order)
        return error_no_memory(error);
    for (size_t i = 0; i < items->count; i++)
        order[i] = i;
    qsort_r(order, items->count, sizeof(*order), by_key_then_place, items->values);

    const struct yaml_value *first = &items->values[order[0]];
    for (size_t i = 1; i < items->count; i++) {
        struct yaml_value *item = &items->values[order[i]];

        if (strcmp(item->key, first->key) != 0)
            first = item;
        else if (order[i] < nr_own)
            return error_at(error, &item->key_at, "duplicate key \"%.64s\", first given on line %u",
                            item->key, first->key_at.line);
        else
            item->key = NULL;
    }

    size_t kept = 0;
    for (size_t i = 0; i < items->count; i++)
        if (items->values[i].key)
            items->values[kept++] = items->values[i];
    items->count = kept;
    return 0;
}

// A mapping's own keys win over merged ones, and earlier merged mappings over later ones.
static int resolve_mapping(struct items *items, struct error *error)
{
    size_t nr_own = items->count, at = 0;
    int r = drop_repeated_keys(items, nr_own, error);

    while (at < nr_own && strcmp(items->values[at].key, "<<") != 0)
        at++;
    if (r < 0 || at == nr_own)
        return r;

    struct yaml_value merge = items->values[at];
    bool is_list = merge.kind == YAML_LIST;

    items->count = --nr_own;
    memmove(&items->values[at], &items->values[at + 1], (nr_own - at) * sizeof(merge));

    for (size_t i = 0; i < (is_list ? merge.count : 1); i++) {
        const struct yaml_value *source = is_list ? &merge.items[i] : &merge;

        if (source->kind != YAML_MAPPING)
            return error_at(error, &source->at, "\"<<\" takes a mapping or a list of mappings");
        for (size_t j = 0; j < source->count; j++) {
            r = items_append(items, &source->items[j], error);
            if (r < 0)
                return r;
        }
    }
    return drop_repeated_keys(items, nr_own, error);
}

static int load_value(struct loader *, unsigned int depth, struct yaml_value *);

static int load_key(struct loader *loader, unsigned int depth, struct yaml_value *item)
{
    struct yaml_value key = {.key = ""};
    int r = load_value(loader, depth, &key);

    if (r < 0)
        return r;
    if (key.kind != YAML_SCALAR)
        return error_at(loader->error, &key.at, "a key must be a name, not %s",
                        key.kind == YAML_NULL ? "null or empty" : "a list or mapping");

    item->key = key.text;
    item->key_at = key.at;
    return next_event(loader);
}

static int load_collection(struct loader *loader, unsigned int depth, struct yaml_value *value)
{
    CLEANUP(items_release) struct items items = {0};
    bool is_mapping = loader->event.type == YAML_MAPPING_START_EVENT;
    yaml_event_type_t end = is_mapping ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT;
    int r;

    if (depth == YAML_MAX_DEPTH)
        return error_at(loader->error, &value->at, "nested too deeply: the limit is %d levels",
                        YAML_MAX_DEPTH);

    while ((r = next_event(loader)) == 0 && loader->event.type != end) {
        struct yaml_value item = {.key = value->key, .key_at = value->key_at};

        r = is_mapping ? load_key(loader, depth + 1, &item) : 0;
        if (r == 0)
            r = load_value(loader, depth + 1, &item);
        if (r == 0)
            r = items_append(&items, &item, loader->error);
        if (r < 0)
            return r;
    }
    if (r == 0 && is_mapping)
        r = resolve_mapping(&items, loader->error);
    if (r < 0)
        return r;

    value->kind = is_mapping ? YAML_MAPPING : YAML_LIST;
    value->count = items.count;
    value->items = arena_copy(loader->arena, items.values, items.count, sizeof(*items.values));
    return value->items ? 0 : error_no_memory(loader->error);
}

// Reads the value that starts at the current event. The caller has set its key.
static int load_value(struct loader *loader, unsigned int depth, struct yaml_value *value)
{
    const yaml_event_t *event = &loader->event;
    struct extent before = loader->expanded;

    value->at = position_of(loader, event->start_mark);
    value->text = "";
    if (event->type == YAML_ALIAS_EVENT)
        return load_alias(loader, value);

    // The events that start a scalar, a list and a mapping all begin with these two members.
    const char *anchor = (const char *)event->data.scalar.anchor;
    if (event->data.scalar.tag)
        return error_at(loader->error, &value->at,
                        "tags are not supported; quote a value that starts with \"!\"");
    if (anchor && !(anchor = arena_string(loader->arena, anchor)))
        return error_no_memory(loader->error);

    int r = expand(loader, &value->at, (struct extent){.values = 1});
    if (r == 0)
        r = event->type == YAML_SCALAR_EVENT ? load_scalar(loader, value)
                                             : load_collection(loader, depth, value);
    if (r < 0 || !anchor)
        return r;

    if (loader->nr_anchors == YAML_MAX_ANCHORS)
        return error_at(loader->error, &value->at, "too many anchors: the limit is %d",
                        YAML_MAX_ANCHORS);
    loader->anchors[loader->nr_anchors++] = (struct anchor){
        anchor,
        *value,
        {loader->expanded.values - before.values, loader->expanded.bytes - before.bytes},
    };
    return 0;
}

static int load_stream(struct loader *loader, struct yaml_value *root)
{
    bool loaded = false;
    int r;

    *root = (struct yaml_value){.at = {loader->name, 1, 1}, .key = "", .text = ""};

    while ((r = next_event(loader)) == 0 && loader->event.type != YAML_STREAM_END_EVENT) {
        if (loader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (loaded) {
            struct position at = position_of(loader, loader->event.start_mark);

            return error_at(loader->error, &at,
                            "a second document starts here; the file must hold only one");
        }

        r = next_event(loader);
        if (r == 0)
            r = load_value(loader, 0, root);
        if (r < 0)
            return r;
        loaded = true;
    }
    return r;
}

int yaml_load_bytes(const char *name, const void *bytes, size_t size_bytes, struct yaml_file **out,
                    struct error *error)
{
    if (size_bytes > YAML_MAX_BYTES)
        return error_at(error, (&(struct position){name, 1, 1}),
                        "the file is too large: the limit is %u MiB", YAML_MAX_BYTES >> 20);

    CLEANUP(yaml_file_free) struct yaml_file *file = calloc(1, sizeof(*file));
    CLEANUP(free) struct loader *loader = calloc(1, sizeof(*loader));
    if (!file || !loader)
        return error_no_memory(error);

    loader->name = arena_string(&file->arena, name);
    loader->bytes = bytes;
    loader->size_bytes = size_bytes;
    loader->arena = &file->arena;
    loader->error = error;
    if (!loader->name || !yaml_parser_initialize(&loader->parser))
        return error_no_memory(error);
    yaml_parser_set_input(&loader->parser, read_input, loader);

    int r = load_stream(loader, &file->root);
    yaml_event_delete(&loader->event);
    yaml_parser_delete(&loader->parser);
    if (r == 0)
        *out = TAKE(file);
    return r;
}

int yaml_load(const char *path, struct yaml_file **out, struct error *error)
{
    CLEANUP(free) char *bytes = malloc(YAML_MAX_BYTES + 1);
    if (!bytes)
        return error_no_memory(error);

    FILE *stream = fopen(path, "re");
    size_t size_bytes = stream ? fread(bytes, 1, YAML_MAX_BYTES + 1, stream) : 0;
    int failure = !stream || ferror(stream) ? errno : 0;

    if (stream)
        fclose(stream);
    if (failure)
        return error_set(error, -failure, "cannot read %s: %s", path, strerror(failure));
    return yaml_load_bytes(path, bytes, size_bytes, out, error);
}

const struct yaml_value *yaml_root(const struct yaml_file *file)
{
    return &file->root;
}

void yaml_file_free(struct yaml_file *file)
{
    if (file)
        arena_release(&file->arena);
    free(file);
}
