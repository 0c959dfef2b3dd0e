// SPDX-License-Identifier: MIT
// Confines the HTTP process. No step can be undone.
#pragma once

#include <pwd.h>

#include "base/error.h"

// xenpmud, or else nobody; NULL if there is neither.
const struct passwd *sandbox_user(void);

// Becomes that user if it is root; and gives up every capability.
// Call it before starting a thread.
int sandbox_drop_privileges(struct error *);

// From here on, no thread can open a file or a socket, or start a program.
int sandbox_filter_system_calls(struct error *);
