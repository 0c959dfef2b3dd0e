// SPDX-License-Identifier: MIT
// Makes an allocation fail on demand. Unit tests are linked so that our own calls of malloc(),
// calloc(), realloc(), reallocarray(), strdup() and strndup() come here; those of libraries do not.
//
//     for (size_t n = 1;; n++) {
//         allocation_fail_nth(n);
//         result = attempt();
//         if (!allocation_failed())
//             break;
//         ...
//     }
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The nth allocation from now fails, counting from 1. Those after it succeed.
void allocation_fail_nth(size_t n);

// Whether that allocation was reached. If not, it no longer will fail.
bool allocation_failed(void);

// The bytes that the whole process has allocated and not freed.
size_t allocation_live_bytes(void);
