// SPDX-License-Identifier: MIT
// Listening sockets. The privileged process binds and holds them but never accepts, so clients wait
// in the backlog while the HTTP process is replaced.
#pragma once

#include "daemon/config.h"

struct listeners {
    unsigned int count;
    int fds[CONFIG_MAX_LISTEN];
    struct listen_address addresses[CONFIG_MAX_LISTEN];
};

// Shares the sockets of `old` whose addresses stay, and leaves `old` working.
int listeners_open(const struct config *, const struct listeners *old, struct listeners *,
                   struct error *);
void listeners_close(struct listeners *);
