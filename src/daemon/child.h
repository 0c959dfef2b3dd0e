// SPDX-License-Identifier: MIT
// The HTTP process as its parent sees it: started, watched, and never waited for.
#pragma once

#include <sys/types.h>

#include "daemon/channel.h"

// It is killed when this many heartbeats in a row fail to come.
#define CHILD_MAX_MISSED_HEARTBEATS 3

struct child {
    pid_t pid;   // 0: there is none
    int channel; // -1 once it has been killed
    uint64_t started_ns;
    uint64_t check_ns;
    unsigned int missed_heartbeats;
};

int child_start(struct child *, struct error *);

// Blocks until it has confined itself. For start-up only.
int child_await(struct child *, struct error *);

// A child that cannot take a notice other than an answer is killed, since its successor will be
// told everything anew.
int child_tell(struct child *, const struct notice *);

// Returns false when no request is waiting. Kills a child that sends anything else.
bool child_receive(struct child *, struct measure_request *);

// Kills it if it has stalled. Returns when to call again.
uint64_t child_check(struct child *, uint64_t now_ns);

// After SIGCHLD. If it has ended, returns true, says how, and adds the CPU time that it used.
bool child_reap(struct child *, uint64_t *cpu_ns, struct error *how);

void child_stop(struct child *);
