// SPDX-License-Identifier: MIT
// The HTTP process. It is this program run again under another name, with its channel to the
// privileged process as standard input, so it has never held a handle on Xen.
#pragma once

#define FRONTEND_NAME "xenpmud-http"
#define FRONTEND_BINARY_FD 3 // what it was run from
#define FRONTEND_BINARY_PATH "/proc/self/fd/3"

_Noreturn void frontend_main(void);
