// SPDX-License-Identifier: MIT
// Notes are read here rather than by libelf, since sysfs gives the kernel's without an ELF file.
#include "profiler/build-id.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

void build_id_format(char out[BUILD_ID_TEXT_BYTES], const uint8_t *id, size_t size_bytes)
{
    out[0] = '\0';
    for (size_t i = 0; i < size_bytes && i < BUILD_ID_MAX_BYTES; i++)
        snprintf(out + 2 * i, 3, "%02x", id[i]);
}

static size_t padded(size_t size_bytes)
{
    return (size_bytes + 3) & ~(size_t)3;
}

void build_id_from_notes(char out[BUILD_ID_TEXT_BYTES], const void *notes, size_t size_bytes)
{
    const uint8_t *bytes = notes;
    Elf64_Nhdr note;

    for (size_t at = 0; at + sizeof(note) <= size_bytes;) {
        memcpy(&note, bytes + at, sizeof(note));

        size_t name = at + sizeof(note), id = name + padded(note.n_namesz);

        if (id + note.n_descsz > size_bytes)
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
            !memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)))
            build_id_format(out, bytes + id, note.n_descsz);
        at = id + padded(note.n_descsz);
    }
}
