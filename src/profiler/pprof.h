// SPDX-License-Identifier: MIT
// A profile as a file: pprof's protocol buffer, gzipped. Images are pprof's mappings, and what
// pprof has no field for is in its comments.
#pragma once

#include "base/error.h"
#include "profiler/profile.h"

#define PPROF_MAX_BYTES (256U << 20) // before compression

// A comment is one of these and a number.
#define PPROF_LOST "lost_samples="
#define PPROF_THROTTLED "throttled_ns="
#define PPROF_SIMPLIFIED "simplified_samples="
#define PPROF_VBAR "vbar_el1=" // the number is followed by a space and the image's name
// Comes before the name of an image with no build ID, which pprof would drop as a URL.
#define PPROF_NOT_URL "/"
// A numeric label: the call that the link register pointed after, kept until there are symbols.
#define PPROF_LINK "link"

// Adds its own strings to the profile.
int pprof_save(struct profile *, const char *path, struct error *);

int pprof_load(const char *path, struct profile **, struct error *);
// For bytes that are not compressed. -EINVAL if they are not one of our profiles.
int pprof_decode(const void *bytes, size_t size_bytes, struct profile **);
