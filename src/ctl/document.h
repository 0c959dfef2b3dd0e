// SPDX-License-Identifier: MIT
// Reads the API's documents. A member that is missing or of another type reads as absent, and so
// does any member of NULL.
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

#define NOTICE_SIMULATED "the data is simulated"

// "" if absent.
const char *document_text(const json_t *, const char *key);
// NAN if absent.
double document_number(const json_t *, const char *key);
bool document_flag(const json_t *, const char *key);
bool document_has(const json_t *, const char *key, const char *text);
// The first entry of the list under `list_key` whose `key` is that text.
json_t *document_find(const json_t *, const char *list_key, const char *key, const char *text);

bool document_is_simulated(const json_t *);
// Each says whether the document has that fault, and if so writes a line on it.
bool document_is_stale(const json_t *, struct error *notice);
bool document_lacks_pmu(const json_t *, struct error *notice);
// Logs all three.
void document_warn(const json_t *);

// As one line of ASCII.
int document_print(const json_t *, FILE *);
// As a CSV field that no spreadsheet takes for a formula. An absent value is an empty field.
void document_print_field(const json_t *value, FILE *);
void document_print_text_field(const char *text, FILE *);
