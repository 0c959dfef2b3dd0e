// SPDX-License-Identifier: MIT
// One-line messages on standard error. Whatever they quote cannot start a line or drive a terminal.
#pragma once

#include <syslog.h>

#include "base/macros.h"

void log_line(int priority, const char *format, ...) PRINTF(2, 3);

#define log_error(...) log_line(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_line(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_line(LOG_INFO, __VA_ARGS__)
