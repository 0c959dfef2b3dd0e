// SPDX-License-Identifier: MIT
// The command line, and the configuration and hypervisor that it names.
#pragma once

#include "daemon/config.h"

struct options {
    const char *config_path; // NULL: the default one, if it exists
    const char *scenario_path;
    unsigned int nr_listen; // if any, they replace the file's
    struct listen_address listen[CONFIG_MAX_LISTEN];
    enum {
        ACTION_RUN,
        ACTION_CHECK,
        ACTION_HELP,
        ACTION_VERSION
    } action;
};

int options_parse(int argc, char **argv, struct options *, struct error *);
void options_print_help(FILE *);

// Once it has found the default file, it keeps to it: if that vanishes, a reload fails, rather than
// go on without its TLS and passwords.
int options_load_config(struct options *, struct config **, struct error *);

// A drained pipe would read as a valid file that asks for no password and no TLS.
int options_check_rereadable(const struct options *, struct error *);

int options_open_hv(const struct options *, struct hv **, struct error *);
