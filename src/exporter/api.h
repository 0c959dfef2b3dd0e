// SPDX-License-Identifier: MIT
// The documents of the JSON API, as docs/openapi.yaml describes them. Failure shows in the buffer.
//
// A document is its opening, which says how old it is and is written for each response, and then
// its members and closing brace, which depend only on the snapshot and the query.
#pragma once

#include <jansson.h>

#include "exporter/health.h"
#include "exporter/query.h"

#define API_CONTENT_TYPE "application/json"

void api_write_opening(struct buffer *, const struct view *);

typedef void api_writer(struct buffer *, const struct snapshot *, const struct query *);
api_writer api_write_domains;
api_writer api_write_domain; // the query must match exactly one
api_writer api_write_cpus;
api_writer api_write_events;
api_writer api_write_measurement;

// A whole document, which needs no snapshot.
void api_write_host(struct buffer *, const struct view *);

// These take the reference to `object`, and NULL for a failure.
void api_write_object(struct buffer *, json_t *object);
void api_write_members(struct buffer *, json_t *object); // without its braces

// These return their container, or free it and return NULL if either argument is NULL.
json_t *api_set(json_t *object, const char *key, json_t *value);
json_t *api_append(json_t *array, json_t *value);

// Null for what is absent.
json_t *api_integer(uint64_t value);
json_t *api_seconds(uint64_t ns);
json_t *api_real(double value, unsigned int digits);
