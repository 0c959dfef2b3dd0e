// SPDX-License-Identifier: MIT
// Confines the HTTP process. Neither step can be undone.
#pragma once

#include "base/error.h"

// Becomes the user xenpmud, or else nobody, if it is root; and gives up every capability.
// Call it before starting a thread.
int sandbox_drop_privileges(struct error *);

// From here on, no thread can open a file or a socket, or start a program.
int sandbox_filter_system_calls(struct error *);
