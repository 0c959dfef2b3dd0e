// SPDX-License-Identifier: MIT
// xenpmuctl report: prints a profile that `record` wrote. It needs neither Xen nor root.
#include <getopt.h>
#include <string.h>

#include "base/log.h"
#include "collector/events.h"
#include "ctl/commands.h"
#include "profiler/pprof.h"
#include "profiler/resolve.h"
#include "profiler/table.h"

static const char usage[] =
    "usage: xenpmuctl report [OPTION]... FILE\n"
    "Prints where a profile's samples fell, by image: Xen, and each domain's kernel and programs.\n"
    "\n"
    "  -l, --by-symbol            a row for each symbol\n"
    "      --folded               a line for each call stack, for flame graph tools\n"
    "  -d, --domain DOMAIN        only this name or domid, and Xen's work for it; may be repeated\n"
    "      --mode MODE            only user, kernel, guest (both) or hypervisor; may be repeated\n"
    "      --symbols DOMAIN=FILE  an ELF file, System.map or copy of kallsyms for a guest;\n"
    "                             xen=FILE gives Xen's xen-syms; may be repeated\n"
    "\n"
    "Examples:\n"
    "  xenpmuctl report host.pprof\n"
    "  xenpmuctl report -l --domain web --symbols web=vmlinux host.pprof\n"
    "  xenpmuctl report --folded host.pprof | flamegraph.pl >host.svg\n";

enum {
    OPTION_FOLDED = 256,
    OPTION_MODE,
    OPTION_SYMBOLS,
};

static const struct option long_options[] = {
    {"by-symbol", no_argument, NULL, 'l'},
    {"folded", no_argument, NULL, OPTION_FOLDED},
    {"domain", required_argument, NULL, 'd'},
    {"mode", required_argument, NULL, OPTION_MODE},
    {"symbols", required_argument, NULL, OPTION_SYMBOLS},
    {"help", no_argument, NULL, 'h'},
    {0},
};

struct options {
    struct table_request table;
    // Each has room for all of the arguments.
    const char **domains;
    char **symbols;
    size_t nr_symbols;
    uint8_t mode_bits;
    const char *modes[MODE_COUNT];
    const char *path; // NULL after --help
};

static int parse_option(struct options *options, int option, struct error *error)
{
    enum mode mode;

    switch (option) {
    case 'l':
        options->table.kind = MAX(options->table.kind, TABLE_SYMBOLS);
        return 0;
    case OPTION_FOLDED:
        options->table.kind = TABLE_FOLDED;
        return 0;
    case 'd':
        options->domains[options->table.nr_domains++] = optarg;
        return 0;
    case OPTION_MODE:
        if (mode_parse(optarg, &mode, error) < 0)
            return -EINVAL;
        options->mode_bits |= mode_bits(mode);
        return 0;
    case OPTION_SYMBOLS:
        if (!strchr(optarg, '='))
            return error_set(error, -EINVAL, "--symbols takes DOMAIN=FILE, as in web=%s", optarg);
        options->symbols[options->nr_symbols++] = optarg;
        return 0;
    default:
        return error_set(error, -EINVAL, "see xenpmuctl report --help");
    }
}

static int parse(struct options *options, int argc, char **argv, struct error *error)
{
    for (int option; (option = getopt_long(argc, argv, "ld:h", long_options, NULL)) != -1;) {
        if (option == 'h')
            return 0;
        if (parse_option(options, option, error) < 0)
            return -EINVAL;
    }
    if (argc - optind != 1)
        return error_set(error, -EINVAL, "name one profile; see xenpmuctl report --help");

    for (enum mode mode = MODE_USER; mode < MODE_COUNT; mode++)
        if (options->mode_bits & mode_bits(mode))
            options->modes[options->table.nr_modes++] = mode_name(mode);
    options->table.domains = options->domains;
    options->table.modes = options->modes;
    options->path = argv[optind];
    return 0;
}

static int check_domain(const struct profile *profile, const char *domain, struct error *error)
{
    struct suggestion suggestion = {.word = domain};

    for (size_t i = 0; i < profile->stacks.count; i++)
        if (profile_in_domain(profile, &profile->stacks.items[i], domain))
            return 0;
    for (size_t i = 0; i < profile->stacks.count; i++)
        suggestion_offer(&suggestion,
                         profile_string(profile, profile->stacks.items[i].labels[LABEL_DOMAIN]));
    return error_set(error, -ENOENT, "the profile has no samples of domain \"%s\"%s", domain,
                     suggestion.hint);
}

static int report(const struct options *options, struct error *error)
{
    CLEANUP(profile_free) struct profile *profile = NULL;
    int result = pprof_load(options->path, &profile, error);

    for (size_t i = 0; !result && i < options->table.nr_domains; i++)
        result = check_domain(profile, options->domains[i], error);
    for (size_t i = 0; !result && i < options->nr_symbols; i++) {
        char *path = options->symbols[i];
        const char *domain = strsep(&path, "=");

        if (strcmp(domain, IMAGE_XEN) != 0)
            result = check_domain(profile, domain, error);
        result = result ?: resolve_domain(profile, domain, path, error);
    }
    if (result < 0)
        return result;

    if (options->table.kind != TABLE_IMAGES && resolve_xen(profile, error) < 0)
        log_warning("%s", error->text);
    profile_warn(profile);
    return table_print(profile, &options->table, stdout) < 0 ? error_no_memory(error) : 0;
}

int report_main(int argc, char **argv)
{
    CLEANUP(free) const char **domains = calloc((size_t)argc, sizeof(*domains));
    CLEANUP(free) char **symbols = calloc((size_t)argc, sizeof(*symbols));
    struct options options = {.domains = domains, .symbols = symbols};
    struct error error;

    if (domains && symbols ? parse(&options, argc, argv, &error) : error_no_memory(&error)) {
        log_error("%s", error.text);
        return EXIT_USAGE;
    }
    if (!options.path) {
        fputs(usage, stdout);
    } else if (report(&options, &error) < 0) {
        log_error("%s", error.text);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
