// SPDX-License-Identifier: MIT
// xenpmuctl stat: holds a measurement open for a time, or while a command runs.
#include "ctl/stat.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "ctl/command-line.h"
#include "ctl/commands.h"
#include "ctl/run.h"

#define MIN_INTERVAL_NS (100 * NS_PER_MS)
// The daemon has few measurements to give, so one that a killed client leaves must not last.
#define LIFETIME_S 900
#define RENEWAL_NS (LIFETIME_S * NS_PER_S / 3)

enum {
    OPTION_DURATION = COMMAND_FIRST_OPTION,
    OPTION_CPUS,
    OPTION_VCPUS,
    OPTION_CSV,
    OPTION_JSON,
};

struct session {
    const char *domain, *output;
    char **command; // NULL for none
    uint64_t duration_ns, interval_ns;
    bool vcpus;
    struct stat_events events;
    struct stat_printer printer;

    struct client *client;
    const char *escaped_domain;
    char id[33];
    uint64_t started_ns;
    struct run run;
};

static int take(void *context, int option, const char *value, struct error *error)
{
    struct session *session = context;

    switch (option) {
    case 'd':
        if (session->domain)
            return error_set(error, -EINVAL, "give one --domain, or none for all");
        session->domain = value;
        return 0;
    case 'e':
        return stat_events_add(&session->events, value, error);
    case 'I':
        session->printer.repeated = true;
        return command_line_time("-I", value, NS_PER_MS, MIN_INTERVAL_NS, &session->interval_ns,
                                 error);
    case 'o':
        session->output = value;
        return 0;
    case OPTION_DURATION:
        return command_line_time("--duration", value, NS_PER_S, NS_PER_MS, &session->duration_ns,
                                 error);
    case OPTION_CPUS:
        session->printer.cpus = true;
        return 0;
    case OPTION_VCPUS:
        session->vcpus = true;
        return 0;
    default:
        if (session->printer.format != STAT_TEXT)
            return error_set(error, -EINVAL, "give one of --csv and --json");
        session->printer.format = option == OPTION_CSV ? STAT_CSV : STAT_JSON;
        return 0;
    }
}

static int finish(void *context, char **words, struct error *error)
{
    struct session *session = context;

    session->command = *words ? words : NULL;
    if (session->printer.cpus && (session->domain || session->vcpus))
        return error_set(error, -EINVAL, "--cpus cannot go with --domain or --vcpus");
    if (session->printer.format == STAT_JSON && session->events.count)
        return error_set(error, -EINVAL, "--json gives every event; -e goes with text or --csv");
    return 0;
}

// The cheapest use of the measurement. Like any other, it renews it.
static int touch(const struct session *session, struct error *error)
{
    return client_call(session->client, "GET", NULL, error,
                       "measurements/%s?detail=metrics&metrics=", session->id);
}

// Returns 1, with a message, if the measurement is sound but has no such domain.
static int fetch(const struct session *session, const char *method, json_t **report,
                 struct error *error)
{
    struct error ignored;
    int result =
        client_call(session->client, method, report, error, "measurements/%s?detail=%s%s%s",
                    session->id, session->vcpus ? "vcpus" : "events",
                    session->domain ? "&domain=" : "", session->escaped_domain);

    return result == -ENOENT && session->domain && touch(session, &ignored) == 0 ? 1 : result;
}

// A POST also starts the next interval.
static int report(struct session *session, const char *method, struct error *error)
{
    CLEANUP(json_decref) json_t *document = NULL;
    struct stat_printer *printer = &session->printer;
    int result = fetch(session, method, &document, error);

    if (result > 0)
        printer->elapsed_s = (double)(clock_now_ns() - session->started_ns) / NS_PER_S;
    if (result)
        return result;
    printer->elapsed_s += document_number(document, "window_seconds");
    if (document_lacks_pmu(document, error) && !printer->started)
        log_warning("%s", error->text);
    if (stat_print(printer, document) < 0)
        return error_no_memory(error);
    if (fflush(printer->out) != 0 || ferror(printer->out))
        return error_set(error, -EIO, "cannot write the report: %m");
    return 0;
}

// Reports each interval but the last. Returns 1 if the domain has gone, and no command is running
// that could bring it back.
static int follow(struct session *session, struct error *error)
{
    uint64_t step_ns = session->interval_ns ?: UINT64_MAX / 2, now_ns = clock_now_ns();
    uint64_t end_ns = now_ns + (session->duration_ns ?: UINT64_MAX / 2), next_ns = now_ns + step_ns;

    while (!run_wait(&session->run, MIN(MIN(next_ns, end_ns), now_ns + RENEWAL_NS))) {
        struct error ignored;
        int result = 0;

        now_ns = clock_now_ns();
        if (now_ns >= end_ns)
            break;
        if (now_ns < next_ns)
            touch(session, &ignored); // the report tells of a failure that lasts
        else
            result = report(session, "POST", error);
        if (result < 0 || (result > 0 && !session->command))
            return result;
        while (next_ns <= now_ns)
            next_ns += step_ns;
    }
    return 0;
}

static int measure(struct session *session, struct error *error)
{
    int result = 0;

    // A command may create the domain. Otherwise a mistake should not cost the whole duration.
    if (session->command)
        result = run_spawn(&session->run, session->command, error);
    else if (session->domain)
        result = fetch(session, "GET", NULL, error);
    if (result)
        return result > 0 ? -ENOENT : result;
    if (!session->command && !session->duration_ns && !session->interval_ns &&
        isatty(STDERR_FILENO))
        log_info("counting; Ctrl-C stops");

    result = follow(session, error);
    result = result ?: report(session, "GET", error);
    if (result > 0 && !session->printer.started) {
        const struct error cause = *error;

        return error_set(error, -ENOENT, "%s%s", cause.text,
                         session->command ? "; one that is destroyed before xenpmud's next "
                                            "collection is never seen"
                                          : "");
    }
    return MIN(result, 0);
}

// Returns the exit status. A failure of ours neither ends the command nor hides its own.
static int conclude(struct session *session, int result, struct error *error)
{
    struct error ignored;

    if (result < 0)
        log_error("%s", error->text);
    if (result != -ENOTCONN)
        client_call(session->client, "DELETE", NULL, &ignored, "measurements/%s", session->id);
    while (result < 0 && session->run.child &&
           !run_wait(&session->run, clock_now_ns() + NS_PER_S) &&
           (!session->duration_ns || clock_now_ns() < session->started_ns + session->duration_ns))
        ;
    run_end(&session->run);
    return session->run.status ?: result < 0;
}

// The report goes where perf's does, unless it is for a script. Ours is a stream with a buffer.
static FILE *open_output(const struct session *session)
{
    bool to_stdout = session->output || session->printer.format != STAT_TEXT;
    int fd;

    if (session->output && strcmp(session->output, "-") != 0)
        return fopen(session->output, "we");
    fd = fcntl(to_stdout ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    return fd < 0 ? NULL : fdopen(fd, "w");
}

DEFINE_CLEANUP(FILE *, fclose)

static int run(void *context, struct client *client, struct error *error)
{
    struct session *session = context;
    CLEANUP(free) char *domain = client_escape(client, session->domain ?: "");
    CLEANUP(json_decref) json_t *offer = NULL;
    CLEANUP(json_decref) json_t *started = NULL;
    CLEANUP(fclose) FILE *out = NULL;
    int result = client_call(client, "GET", &offer, error, "events");

    result = result ?: stat_events_identify(&session->events, offer, error);
    if (result < 0 || !domain)
        return result ?: error_no_memory(error);
    out = open_output(session);
    if (!out)
        return error_set(error, -EIO, "cannot write %s: %m", session->output ?: "the report");
    stat_events_advise(&session->events, offer);

    session->client = client;
    session->escaped_domain = domain;
    session->printer.out = out;
    session->printer.offer = offer;
    session->printer.events = &session->events;
    run_begin(&session->run);
    result = client_call(client, "POST", &started, error, "measurements?lifetime=%d", LIFETIME_S);
    if (result < 0)
        return result;
    session->started_ns = clock_now_ns();
    snprintf(session->id, sizeof(session->id), "%s", document_text(started, "id"));
    return conclude(session, measure(session, error), error);
}

int stat_main(int argc, char **argv)
{
    static const struct command_line line = {
        .usage =
            "usage: xenpmuctl stat [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
            "Counts events in every domain until the time is up, COMMAND ends or you press\n"
            "Ctrl-C. Reports on standard error, and exits with COMMAND's status.\n"
            "\n"
            "  -d, --domain DOMAIN       only this domid, name or UUID; COMMAND may create it\n"
            "      --vcpus               each vCPU as well\n"
            "      --cpus                the physical CPUs, in place of the domains\n"
            "      --duration TIME       stop after this long, as in 500ms, 10s or 2m\n"
            "  -I, --interval TIME       report this often; a bare number is milliseconds\n"
            "  -e, --event EVENT,...     only these of the events that are being counted, by\n"
            "                            Arm's or perf's name, with :u, :k or :h for a mode\n"
            "  -o, --output FILE         report to FILE, or to standard output for -\n"
            "      --csv, --json         report for a script, on standard output\n",
        .examples = "  xenpmuctl stat --domain web --duration 10s\n"
                    "  xenpmuctl stat -d web -e cycles,instructions,cache-misses -I 1000\n"
                    "  xenpmuctl stat -d web -- ssh web make\n"
                    "  xenpmuctl stat --cpus --duration 5s --csv >cpus.csv\n",
        .options =
            {
                {"domain", required_argument, NULL, 'd'},
                {"vcpus", no_argument, NULL, OPTION_VCPUS},
                {"cpus", no_argument, NULL, OPTION_CPUS},
                {"duration", required_argument, NULL, OPTION_DURATION},
                {"interval", required_argument, NULL, 'I'},
                {"event", required_argument, NULL, 'e'},
                {"output", required_argument, NULL, 'o'},
                {"csv", no_argument, NULL, OPTION_CSV},
                {"json", no_argument, NULL, OPTION_JSON},
            },
        .take = take,
        .finish = finish,
        .run = run,
    };

    return command_line_run(&line, &(struct session){0}, argc, argv);
}
