// SPDX-License-Identifier: MIT
// Prometheus' text format, version 0.0.4. A scrape is the daemon's health, written anew each time,
// and then the snapshot's families, which can be reused. Failure shows in the buffer.
#pragma once

#include "exporter/buffer.h"
#include "exporter/health.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void prometheus_write_health(struct buffer *, const struct view *);
void prometheus_write_snapshot(struct buffer *, const struct snapshot *);

// The HELP and TYPE lines. A name that ends in _total is a counter's, and any other a gauge's.
void prometheus_write_header(struct buffer *, const char *name, const char *help);

// `opening` is '{' for a series' first label, and ',' for the others.
void prometheus_write_label(struct buffer *, char opening, const char *name, const char *value);
