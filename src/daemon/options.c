// SPDX-License-Identifier: MIT
// Parses the command line.
#include "daemon/options.h"

#include <getopt.h>
#include <string.h>
#include <sys/stat.h>

void options_print_help(FILE *out)
{
    fputs("Usage: xenpmud [--config FILE] [--listen ADDR] [--simulate SCENARIO] [--check]\n"
          "\n"
          "Collects each Xen domain's hardware counters, and serves them as Prometheus text\n"
          "at /metrics and as JSON under /api/v1. Runs in the foreground. SIGHUP reloads the\n"
          "configuration; SIGTERM and SIGINT turn the counters off and exit.\n"
          "\n"
          "  -c, --config FILE        read FILE (default: " CONFIG_DEFAULT_PATH ",\n"
          "                           if it exists)\n"
          "  -l, --listen ADDR        serve on HOST:PORT, [IPV6]:PORT or :PORT, in place of\n"
          "                           the file's addresses; can be repeated\n"
          "                           (default: " CONFIG_DEFAULT_LISTEN ")\n"
          "      --simulate SCENARIO  count a simulated host instead of Xen\n"
          "      --check              print the configuration and the counter plan, and\n"
          "                           exit 0 if they are valid, else 1; needs no Xen or root\n"
          "  -h, --help               print this help\n"
          "  -V, --version            print the version\n"
          "\n"
          "Examples:\n"
          "  xenpmud                              as root in dom0, with the defaults\n"
          "  xenpmud --listen :19736              let other hosts scrape it\n"
          "  xenpmud --check --config new.yaml    try a file before installing it\n"
          "  xenpmud --simulate scenario.yaml     try it on any machine\n",
          out);
}

static int set_once(const char **path, const char *name, struct error *error)
{
    if (*path)
        return error_set(error, -EINVAL, "%s is given twice", name);
    *path = optarg;
    return 0;
}

static int add_listen(struct options *options, struct error *error)
{
    if (options->nr_listen == CONFIG_MAX_LISTEN)
        return error_set(error, -E2BIG, "--listen is limited to %d addresses", CONFIG_MAX_LISTEN);
    return listen_address_parse(optarg, &options->listen[options->nr_listen++], error);
}

static int take_option(int letter, const char *word, struct options *options, struct error *error)
{
    switch (letter) {
    case 'c':
        return set_once(&options->config_path, "--config", error);
    case 's':
        return set_once(&options->scenario_path, "--simulate", error);
    case 'l':
        return add_listen(options, error);
    case 'k':
        options->action = MAX(options->action, ACTION_CHECK);
        return 0;
    case 'h':
        options->action = ACTION_HELP;
        return 0;
    case 'V':
        options->action = ACTION_VERSION;
        return 0;
    case ':':
        return error_set(error, -EINVAL, "%s needs a value; see --help", word);
    default:
        return error_set(error, -EINVAL, "unknown option \"%s\"; see --help", word);
    }
}

int options_parse(int argc, char **argv, struct options *options, struct error *error)
{
    static const struct option known[] = {
        {"config", required_argument, NULL, 'c'},
        {"listen", required_argument, NULL, 'l'},
        {"simulate", required_argument, NULL, 's'},
        {"check", no_argument, NULL, 'k'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };

    *options = (struct options){0};
    for (;;) {
        const char *word = argv[optind];
        int letter = getopt_long(argc, argv, "+:c:l:hV", known, NULL), result;

        if (letter < 0)
            break;
        result = take_option(letter, word, options, error);
        if (result < 0)
            return result;
    }
    if (optind < argc)
        return error_set(error, -EINVAL, "unexpected argument \"%s\"; see --help", argv[optind]);
    return 0;
}

int options_load_config(struct options *options, struct config **config, struct error *error)
{
    int result;

    options->config_path = options->config_path ?: config_default_path();
    result = config_load(options->config_path, config, error);
    if (result == 0 && options->nr_listen) {
        (*config)->nr_listen = options->nr_listen;
        memcpy((*config)->listen, options->listen, sizeof(options->listen));
    }
    return result;
}

int options_check_rereadable(const struct options *options, struct error *error)
{
    struct stat status;

    if (options->config_path && stat(options->config_path, &status) == 0 &&
        !S_ISREG(status.st_mode))
        return error_set(error, -ESPIPE, "%s is not a regular file, so it cannot be read again",
                         options->config_path);
    return 0;
}

int options_open_hv(const struct options *options, struct hv **hv, struct error *error)
{
    if (options->scenario_path)
        return hv_open_simulator(options->scenario_path, hv, error);
    return hv_open_xen(hv, error);
}
