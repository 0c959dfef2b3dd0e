// SPDX-License-Identifier: MIT
// The functions of one image by address, from an ELF file, a System.map or a copy of kallsyms.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "profiler/build-id.h"
#include "profiler/vector.h"

#define SYMBOLS_MAX_TEXT_BYTES (64U << 20)
// How far a symbol with no size of its own can reach.
#define SYMBOL_MAX_GUESS_BYTES (64U << 10)
#define LINUX_MIN_ADDRESS UINT64_C(0xfff0000000000000)

struct symbol {
    uint64_t start, end;
    const char *name;
    const char *module; // NULL for the kernel itself; a module's symbols share the pointer
    bool sized;         // the file states the end; otherwise that is the most it can be
    bool global;
    bool code; // only while loading: other symbols just end the one before them
};

// Code that is loaded from an ELF file.
struct segment {
    uint64_t offset, size_bytes, address;
};

struct symbols {
    VECTOR(struct symbol) list; // by rising address
    VECTOR(struct segment) segments;
    char build_id[BUILD_ID_TEXT_BYTES]; // empty if there is none
    // Linux's tables of exception vectors; 0 in anything else.
    uint64_t vectors, hardened_vectors;
    char *names;
};

// Fails unless the file has symbols for code.
int symbols_load(const char *path, struct symbols **, struct error *);
// For a program, which may be stripped, and whose symbols may be in /usr/lib/debug.
int symbols_load_program(const char *path, struct symbols **, struct error *);
void symbols_free(struct symbols *);
DEFINE_CLEANUP(struct symbols *, symbols_free)

// NULL if no symbol covers the address.
const struct symbol *symbols_find(const struct symbols *, uint64_t address);

// The address that an offset into the ELF file is linked at, or 0 if it holds no code.
uint64_t symbols_address(const struct symbols *, uint64_t offset);

// What KASLR added to the symbols' addresses in a kernel that runs with this VBAR_EL1. 0 if they
// are not Linux's, or if `vbar` is 0. -EINVAL if they cannot be that kernel's.
int symbols_kaslr_offset(const struct symbols *, uint64_t vbar, uint64_t *offset);

// For symbols.c: these add to `list` in any order. -ENOEXEC, with no message, if it is not ELF.
int symbols_read_elf(struct symbols *, const char *path, struct error *);
int symbols_read_text(struct symbols *, const char *path, struct error *);
