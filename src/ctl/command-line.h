// SPDX-License-Identifier: MIT
// The command line of a subcommand that talks to the daemon.
#pragma once

#include <getopt.h>
#include <stdint.h>

#include "ctl/client.h"

#define COMMAND_MAX_OPTIONS 16
// A subcommand's options that have no letter are numbered from here.
#define COMMAND_FIRST_OPTION 256

struct command_line {
    const char *usage; // ends with its own options
    const char *examples;
    struct option options[COMMAND_MAX_OPTIONS];
    int (*take)(void *context, int option, const char *value, struct error *);
    // Gets the words after the options. If it is NULL, there must be none.
    int (*finish)(void *context, char **words, struct error *);
    // Returns the exit status, or a negative errno.
    int (*run)(void *context, struct client *, struct error *);
};

// Parses the arguments, opens the client, runs the subcommand and logs its failure. Returns the
// exit status.
int command_line_run(const struct command_line *, void *context, int argc, char **argv);

// A duration of at most a year, or a bare number in units of `unit_ns`.
int command_line_time(const char *option, const char *value, uint64_t unit_ns, uint64_t min_ns,
                      uint64_t *ns, struct error *);
