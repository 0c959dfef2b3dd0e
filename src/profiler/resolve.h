// SPDX-License-Identifier: MIT
// Names a profile's locations from symbol files, after checking that a file is the image's.
#pragma once

#include "profiler/profile.h"
#include "profiler/symbols.h"

// Symbols for one image. A location in one of a kernel's modules moves to an image of its own.
struct binding {
    const struct symbols *symbols; // NULL: leave the image alone
    uint64_t kaslr_offset;
    bool by_file_offset; // as in a program
};

// Takes one binding for each image. Only memory can fail it.
int resolve_images(struct profile *, const struct binding *);
int resolve_image(struct profile *, size_t image, struct binding);

// `domain` is a name, a domid or IMAGE_XEN.
int resolve_domain(struct profile *, const char *domain, const char *path, struct error *);

// If Xen's locations have no names, looks in the usual places for a file with its build ID.
// -ENOENT if there is none.
int resolve_xen(struct profile *, struct error *);
