// SPDX-License-Identifier: MIT
// xenpmud's entry point, for both of its processes.
#include <string.h>

#include "base/log.h"
#include "daemon/check.h"
#include "daemon/frontend.h"
#include "daemon/service.h"

#define EXIT_USAGE 2

int main(int argc, char **argv)
{
    struct options options;
    struct error error;
    int result = 0;

    if (argc == 1 && !strcmp(argv[0], FRONTEND_NAME))
        frontend_main();
    if (options_parse(argc, argv, &options, &error) < 0) {
        log_error("%s", error.text);
        return EXIT_USAGE;
    }

    if (options.action == ACTION_HELP)
        options_print_help(stdout);
    else if (options.action == ACTION_VERSION)
        puts("xenpmud " XENPMUD_VERSION);
    else if (options.action == ACTION_CHECK)
        result = check_run(&options, &error);
    else
        result = service_run(&options, &error);

    if (result == 0 && fflush(stdout) != 0)
        result = error_set(&error, -errno, "cannot write the output: %m");
    if (result < 0)
        log_error("%s", error.text);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
