// SPDX-License-Identifier: MIT
// xenpmuctl: finds the subcommand and runs it.
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/suggest.h"
#include "ctl/commands.h"

static int help_main(int argc, char **argv);

static const struct command {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"top", "Show what each domain is doing now", top_main},
    {"stat", "Count events for a time, or while a command runs", stat_main},
    {"list", "List the events, groups and metrics that the host can count", list_main},
    {"doctor", "Check the installation, and prove that its counts are right", doctor_main},
    {"record", "Sample where Xen and every domain spend their time", record_main},
    {"report", "Print a recording by image, symbol or call stack", report_main},
    {"help", "List the commands", help_main},
};

static void usage(FILE *out)
{
    fputs("usage: xenpmuctl COMMAND [OPTION]...\n\n", out);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\nxenpmuctl COMMAND --help describes one, and xenpmuctl --version prints the version.\n",
          out);
}

static int help_main(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    usage(stdout);
    return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
    struct suggestion suggestion = {.word = argv[0]};

    if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h"))
        return help_main(argc, argv);
    if (!strcmp(argv[0], "--version")) {
        puts("xenpmuctl " XENPMUD_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (!strcmp(argv[0], commands[i].name))
            return commands[i].run(argc, argv);
        suggestion_offer(&suggestion, commands[i].name);
    }
    log_error("unknown command \"%s\"%s", argv[0], suggestion.hint);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    int status;

    if (argc < 2) {
        usage(stderr);
        return EXIT_USAGE;
    }
    status = run(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        log_error("cannot write the output: %m");
        return EXIT_FAILURE;
    }
    return status;
}
