// SPDX-License-Identifier: MIT
// Learns from Linux what its threads have mapped. Times are on CLOCK_MONOTONIC_RAW.
#pragma once

#include "base/error.h"
#include "profiler/tasks.h"

struct task_watch;

// Posts the threads that exist now, as of time 0.
int task_watch_open(struct tasks *, struct task_watch **, struct error *);
// Posts what has happened since the last call. Only memory can fail it.
int task_watch_poll(struct task_watch *);
void task_watch_close(struct task_watch *);
DEFINE_CLEANUP(struct task_watch *, task_watch_close)
