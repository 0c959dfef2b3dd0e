// SPDX-License-Identifier: MIT
// xenpmuctl record: samples the whole host until a time is up, a command ends or a signal comes.
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/number.h"
#include "collector/request.h"
#include "ctl/commands.h"
#include "daemon/config.h"
#include "profiler/file.h"
#include "profiler/pace.h"
#include "profiler/session.h"

#define DEFAULT_EVENT "cpu_cycles"
#define DEFAULT_FREQUENCY_HZ 1000
#define PROGRESS_NS (500 * NS_PER_MS)
#define SIGNAL_STATUS_BASE 128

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

struct run {
    sigset_t signals; // that end it
    pid_t child;      // 0 if there is none, or it has ended
    int status;       // the command's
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
        if (duration_parse(optarg, &options->duration_ns) < 0 || !options->duration_ns)
            return error_set(error, -EINVAL, "--duration takes a time such as 10s, not \"%s\"",
                             optarg);
        return 0;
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

// They stay blocked to the end, so that none can cut the file short. `before` is the mask so far.
static void block_signals(struct run *run, sigset_t *before)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction hangup;

    // If SIGCHLD is ignored, a command's end goes unannounced.
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&run->signals);
    sigaddset(&run->signals, SIGCHLD);
    for (size_t i = 0; i < ARRAY_SIZE(stops); i++)
        sigaddset(&run->signals, stops[i]);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN) // as under nohup
        sigdelset(&run->signals, SIGHUP);

    sigset_t blocked = run->signals;

    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, before);
}

static int spawn(struct run *run, char **command, const sigset_t *mask, struct error *error)
{
    posix_spawnattr_t attributes;

    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int code = posix_spawnp(&run->child, command[0], NULL, &attributes, command, environ);

    posix_spawnattr_destroy(&attributes);
    return code ? error_set(error, -code, "cannot run %s: %s", command[0], strerror(code)) : 0;
}

// Returns true if the recording is to end.
static bool wait_for_end(struct run *run, uint64_t timeout_ns)
{
    const struct timespec timeout = {.tv_nsec = (long)timeout_ns};
    int signal_number = sigtimedwait(&run->signals, NULL, &timeout), status;

    if (signal_number != SIGCHLD)
        return signal_number > 0;
    if (!run->child || waitpid(run->child, &status, WNOHANG) != run->child)
        return false;
    run->child = 0;
    run->status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS_BASE + WTERMSIG(status);
    return true;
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
        ending = wait_for_end(run, MIN(status->drain_ns, duration_ns - status->elapsed_ns));
        result = session_drain(session, error);
        if (live && status->elapsed_ns - shown_ns >= PROGRESS_NS) {
            shown_ns = status->elapsed_ns;
            fprintf(stderr, "%.1f s, %" PRIu64 " samples, %" PRIu64 " lost\r",
                    (double)shown_ns / NS_PER_S, status->samples, status->lost);
        }
    }
    if (live)
        fputs("\033[K", stderr);
    if (run->child)
        kill(run->child, SIGTERM);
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

// Returns the exit status, or a negative errno.
static int record(struct options *options, struct error *error)
{
    CLEANUP(session_free) struct session *session = NULL;
    struct run run = {0};
    sigset_t mask;
    int result = spare_cpus(options->config_path, &options->request.excluded, error)
                     ?: file_check_replace(options->output, error);

    block_signals(&run, &mask);
    result = result ?: session_start(&options->request, &session, error);
    if (!result && options->command)
        result = spawn(&run, options->command, &mask, error);
    if (result < 0)
        return result;

    if (follow(session, &run, options, error) == 0)
        return save(session, options->output, error) ?: run.status;

    // What was taken before a failure is worth having, but not in place of an earlier profile.
    char partial[PATH_MAX];

    log_error("%s", error->text);
    snprintf(partial, sizeof(partial), "%s.partial", options->output);
    return save(session, partial, error) ?: EXIT_FAILURE;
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

    int status = record(&options, &error);

    if (status < 0)
        log_error("%s", error.text);
    return status < 0 ? EXIT_FAILURE : status;
}
