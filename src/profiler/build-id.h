// SPDX-License-Identifier: MIT
// GNU build IDs, as hexadecimal text. Where there is none, the text is empty.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define BUILD_ID_MAX_BYTES 64
#define BUILD_ID_TEXT_BYTES (2 * BUILD_ID_MAX_BYTES + 1)

void build_id_format(char out[BUILD_ID_TEXT_BYTES], const uint8_t *id, size_t size_bytes);

// From ELF notes in this machine's byte order. Leaves `out` alone if they hold no ID.
void build_id_from_notes(char out[BUILD_ID_TEXT_BYTES], const void *notes, size_t size_bytes);
