// SPDX-License-Identifier: MIT
// Speaks to systemd, if it started us and the build has libsystemd.
#pragma once

#include <stdint.h>

// Takes lines such as "READY=1".
void notify_send(const char *state);

// How often to send "WATCHDOG=1"; 0 if never.
uint64_t notify_watchdog_period_ns(void);
