// SPDX-License-Identifier: MIT
// xenpmuctl record: samples the whole host until a time is up, a command ends or a signal comes.
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/log.h"
#include "base/number.h"
#include "collector/request.h"
#include "ctl/command-line.h"
#include "ctl/commands.h"
#include "ctl/run.h"
#include "daemon/config.h"
#include "profiler/file.h"
#include "profiler/pace.h"
#include "profiler/session.h"

#define DEFAULT_EVENT "cpu_cycles"
#define DEFAULT_FREQUENCY_HZ 1000
#define PROGRESS_NS (500 * NS_PER_MS)

static const char usage[] =
    "usage: xenpmuctl record [OPTION]... -o FILE [-- COMMAND [ARGUMENT]...]\n"
    "Samples Xen and every domain until the time is up, COMMAND ends or you press Ctrl-C, and\n"
    "writes a pprof file for `xenpmuctl report`. Needs root, but not xenpmud.\n"
    "\n"
    "  -o, --output FILE     where to write the profile\n"
    "      --duration TIME   stop after this long, as in 500ms, 10s or 2m\n"
    "  -e, --event EVENT     what to sample (cpu_cycles); :u, :k, :uk or :h limits it to guests'\n"
    "                        user space, their kernels, both, or Xen\n"
    "  -F, --frequency HZ    samples a second on a busy CPU (1000; at most 5000)\n"
    "  -c, --period EVENTS   a fixed number of events between samples (at least 10000)\n"
    "  -g, --stacks          record call stacks, from frame pointers\n"
    "  -d, --domain DOMAIN   only this name or domid, and Xen's work for it; may be repeated\n"
    "      --config FILE     spare the quiet and excluded CPUs of this file\n"
    "                        (" CONFIG_DEFAULT_PATH ")\n"
    "\n"
    "Examples:\n"
    "  xenpmuctl record --duration 10s -g -o host.pprof\n"
    "  xenpmuctl record -e l1d_cache_refill:k --domain web -o misses.pprof\n"
    "  xenpmuctl record -o boot.pprof -- xl create web.cfg\n";

enum {
    OPTION_DURATION = 256,
    OPTION_CONFIG,
};

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'},
    {"duration", required_argument, NULL, OPTION_DURATION},
    {"event", required_argument, NULL, 'e'},
    {"frequency", required_argument, NULL, 'F'},
    {"period", required_argument, NULL, 'c'},
    {"stacks", no_argument, NULL, 'g'},
    {"domain", required_argument, NULL, 'd'},
    {"config", required_argument, NULL, OPTION_CONFIG},
    {"help", no_argument, NULL, 'h'},
    {0},
};

struct options {
    struct session_request request;
    const char **domains; // has room for all of the arguments
    const char *output;
    const char *config_path;
    uint64_t duration_ns;
    char **command; // NULL for none
    bool help;
};

static int parse_count(const char *option, uint32_t min, uint32_t max, uint32_t *out,
                       struct error *error)
{
    uint64_t value;

    if (integer_parse(optarg, &value) < 0 || value < min || value > max)
        return error_set(error, -EINVAL, "%s takes a number from %u to %u, not \"%s\"", option, min,
                         max, optarg);
    *out = (uint32_t)value;
    return 0;
}

static int parse_option(struct options *options, int option, struct error *error)
{
    struct session_request *request = &options->request;

    switch (option) {
    case 'o':
        options->output = optarg;
        return 0;
    case OPTION_DURATION:
        return command_line_time("--duration", optarg, NS_PER_S, NS_PER_MS, &options->duration_ns,
                                 error);
    case 'e':
        if (request->event || strchr(optarg, ','))
            return error_set(error, -EINVAL, "a recording samples one event");
        request->event = optarg;
        return 0;
    case 'F':
        return parse_count("--frequency", 1, PACE_MAX_FREQUENCY_HZ, &request->frequency_hz, error);
    case 'c':
        return parse_count("--period", XEN_HPMU_MIN_PERIOD, XEN_HPMU_MAX_PERIOD, &request->period,
                           error);
    case 'g':
        request->stacks = true;
        return 0;
    case 'd':
        options->domains[request->nr_domains++] = optarg;
        return 0;
    case OPTION_CONFIG:
        options->config_path = optarg;
        return 0;
    case 'h':
        options->help = true;
        return 0;
    default:
        return error_set(error, -EINVAL, "see xenpmuctl record --help");
    }
}

static int parse(struct options *options, int argc, char **argv, struct error *error)
{
    struct session_request *request = &options->request;

    for (int option; (option = getopt_long(argc, argv, "+o:e:F:c:gd:h", long_options, NULL)) != -1;)
        if (parse_option(options, option, error) < 0)
            return -EINVAL;

    if (!options->output && !options->help)
        return error_set(error, -EINVAL, "name the file to write with -o FILE");
    if (request->period && request->frequency_hz)
        return error_set(error, -EINVAL, "give --frequency or --period, not both");

    request->event = request->event ?: DEFAULT_EVENT;
    request->frequency_hz = request->frequency_hz ?: DEFAULT_FREQUENCY_HZ;
    request->domains = options->domains;
    options->command = optind < argc ? &argv[optind] : NULL;
    return 0;
}

// Xen knows these CPUs only while the daemon runs.
static int spare_cpus(const char *path, struct xen_hpmu_cpus *spared, struct error *error)
{
    CLEANUP(config_free) struct config *config = NULL;
    int result = config_load(path ?: config_default_path(), &config, error);

    for (size_t i = 0; !result && i < ARRAY_SIZE(spared->bits); i++)
        spared->bits[i] = config->request->quiet.bits[i] | config->request->excluded.bits[i];
    return result;
}

static int follow(struct session *session, struct run *run, const struct options *options,
                  struct error *error)
{
    const struct session_status *status = session_status(session);
    uint64_t duration_ns = options->duration_ns ?: UINT64_MAX, shown_ns = 0;
    bool ending = false, live = !options->command && isatty(STDERR_FILENO);
    int result = 0;

    log_info("sampling %s on %u CPU%s; Ctrl-C stops", options->request.event, status->nr_cpus,
             status->nr_cpus == 1 ? "" : "s");
    while (!result && !ending && status->elapsed_ns < duration_ns) {
        uint64_t wait_ns = MIN(status->drain_ns, duration_ns - status->elapsed_ns);

        ending = run_wait(run, clock_now_ns() + wait_ns) || run->stop_signal;
        result = session_drain(session, error);
        if (live && status->elapsed_ns - shown_ns >= PROGRESS_NS) {
            shown_ns = status->elapsed_ns;
            fprintf(stderr, "%.1f s, %" PRIu64 " samples, %" PRIu64 " lost\r",
                    (double)shown_ns / NS_PER_S, status->samples, status->lost);
        }
    }
    if (live)
        fputs("\033[K", stderr);
    return result;
}

static int save(struct session *session, const char *path, struct error *error)
{
    const struct session_status *status = session_status(session);
    int result = session_save(session, path, error);

    if (!result)
        log_info("wrote %" PRIu64 " samples from %.1f s to %s; %" PRIu64 " lost, %.3f s throttled",
                 status->samples, (double)status->elapsed_ns / NS_PER_S, path, status->lost,
                 (double)status->throttled_ns / NS_PER_S);
    return result;
}

// Returns 1 if only a part could be recorded.
static int record(struct options *options, struct run *run, struct error *error)
{
    CLEANUP(session_free) struct session *session = NULL;
    int result = spare_cpus(options->config_path, &options->request.excluded, error)
                     ?: file_check_replace(options->output, error);

    run_begin(run);
    result = result ?: session_start(&options->request, &session, error);
    if (!result && options->command)
        result = run_spawn(run, options->command, error);
    if (result < 0)
        return result;

    if (follow(session, run, options, error) == 0)
        return save(session, options->output, error);

    // What was taken before a failure is worth having, but not in place of an earlier profile.
    char partial[PATH_MAX];

    log_error("%s", error->text);
    snprintf(partial, sizeof(partial), "%s.partial", options->output);
    return save(session, partial, error) ?: 1;
}

int record_main(int argc, char **argv)
{
    CLEANUP(free) const char **domains = calloc((size_t)argc, sizeof(*domains));
    struct options options = {.domains = domains};
    struct error error;

    if (domains ? parse(&options, argc, argv, &error) : error_no_memory(&error)) {
        log_error("%s", error.text);
        return EXIT_USAGE;
    }
    if (options.help) {
        fputs(usage, stdout);
        return EXIT_SUCCESS;
    }

    struct run run;
    int result = record(&options, &run, &error);

    if (result < 0)
        log_error("%s", error.text);
    run_end(&run);
    return run.status ?: result != 0;
}
