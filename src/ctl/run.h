// SPDX-License-Identifier: MIT
// Waits for a time, a signal, or the end of the user's command.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct run {
    sigset_t signals, mask_before;
    pid_t child;     // 0 if there is none, or it has ended
    int status;      // the command's, as a shell gives it
    int stop_signal; // the last that we were sent, or 0
};

// From here on SIGINT, SIGQUIT, SIGTERM and SIGHUP act only in run_wait(), and SIGPIPE and
// SIGXFSZ not at all.
void run_begin(struct run *);

// On failure, `status` is 126 or 127.
int run_spawn(struct run *, char **command, struct error *);

// Returns true once the command has ended or, with none, at a signal; false at the deadline. A
// command gets the signals that we get, and decides itself whether to end.
bool run_wait(struct run *, uint64_t deadline_ns);

// Whether a signal is waiting for run_wait(). Fits client_set_poll().
bool run_is_signalled(void *run);

// Sends SIGTERM to a command that is still running, and waits for it; dying of that is no failure.
// If a SIGINT to us ended it, we die of that too, so that the shell's loop around us stops.
void run_end(struct run *);
