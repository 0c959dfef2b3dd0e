// SPDX-License-Identifier: MIT
// The thin layer over jansson that every document is built with.
#include "exporter/api.h"

#include <math.h>

#include "exporter/format.h"

// Enough for any value that was rounded here, and too few to show binary noise.
#define DUMP_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(15))

static int add_dumped(const char *text, size_t size, void *out)
{
    buffer_add(out, text, size);
    return 0;
}

static void dump(struct buffer *out, json_t *object, size_t flags)
{
    if (!object || json_dump_callback(object, add_dumped, out, flags) < 0)
        out->failed = true;
    json_decref(object);
}

void api_write_object(struct buffer *out, json_t *object)
{
    dump(out, object, DUMP_FLAGS);
}

void api_write_members(struct buffer *out, json_t *object)
{
    dump(out, object, DUMP_FLAGS | JSON_EMBED);
}

json_t *api_set(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new_nocheck(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *api_append(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *api_integer(uint64_t value)
{
    if (value == SNAPSHOT_ABSENT)
        return json_null();
    return value > INT64_MAX ? json_real((double)value) : json_integer((json_int_t)value);
}

json_t *api_seconds(uint64_t ns)
{
    return ns == SNAPSHOT_ABSENT ? json_null() : json_real((double)ns / (double)NS_PER_S);
}

json_t *api_real(double value, unsigned int digits)
{
    return isfinite(value) ? json_real(format_round(value, digits)) : json_null();
}
