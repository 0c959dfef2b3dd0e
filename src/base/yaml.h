// SPDX-License-Identifier: MIT
// A YAML file as a tree in which every value knows its position, with aliases and `<<` merges
// resolved, and typed readers for it. Errors read "file:line:column: what is wrong".
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/position.h"

#define YAML_MAX_BYTES (1U << 20)
#define YAML_MAX_DEPTH 16
#define YAML_MAX_ANCHORS 256
// What the file may hold once its aliases are written out.
#define YAML_MAX_VALUES 200000
#define YAML_MAX_EXPANDED_BYTES (4U << 20)

enum yaml_kind {
    YAML_NULL, // nothing, `~` or `null`; also the root of an empty file
    YAML_SCALAR,
    YAML_LIST,
    YAML_MAPPING,
};

struct yaml_value {
    enum yaml_kind kind;
    struct position at;
    const char *key; // in a mapping, its key; in a list, the list's; never NULL
    struct position key_at;
    const char *text; // of a scalar: valid UTF-8; otherwise empty
    size_t count;     // of a list or mapping
    const struct yaml_value *items;
};

// Owns all of its values and their strings, the file name in their positions included.
struct yaml_file;

int yaml_load(const char *path, struct yaml_file **, struct error *);
// `name` stands for the file in errors.
int yaml_load_bytes(const char *name, const void *bytes, size_t size_bytes, struct yaml_file **,
                    struct error *);
const struct yaml_value *yaml_root(const struct yaml_file *);
void yaml_file_free(struct yaml_file *);
DEFINE_CLEANUP(struct yaml_file *, yaml_file_free)

struct yaml_key {
    const char *name;
    int (*read)(const struct yaml_value *, void *context, struct error *);
    bool required;
};

// Refuses keys that the table lacks, with a suggestion, then calls read() for each key that is
// present, in the table's order. Letter case does not matter. A null value is an empty mapping.
int yaml_read_mapping(const struct yaml_value *, const struct yaml_key *keys, size_t nr_keys,
                      void *context, struct error *);

// For a mapping whose keys are the user's: afterwards, walk `items` and use each one's `key`.
// A null value passes, and has no items.
int yaml_check_mapping(const struct yaml_value *, struct error *);

// A null value is an empty list, and a scalar is a list of one.
int yaml_get_list(const struct yaml_value *, size_t max_count, const struct yaml_value **items,
                  size_t *count, struct error *);

int yaml_get_string(const struct yaml_value *, const char **, struct error *);
// true, yes or on; false, no or off.
int yaml_get_bool(const struct yaml_value *, bool *, struct error *);
// Decimal or 0x hexadecimal. Here and below, both bounds are allowed.
int yaml_get_integer(const struct yaml_value *, uint64_t min, uint64_t max, uint64_t *,
                     struct error *);
// 3, -0.5 or 2.4e9.
int yaml_get_double(const struct yaml_value *, double min, double max, double *, struct error *);
// 500ms, 1.5s or 1m30s.
int yaml_get_duration(const struct yaml_value *, uint64_t min_ns, uint64_t max_ns, uint64_t *ns,
                      struct error *);
