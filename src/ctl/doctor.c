// SPDX-License-Identifier: MIT
// xenpmuctl doctor: checks each link from Xen to the counts, in the order in which each needs the
// one before. A running daemon tells of Xen; without one, Xen is asked directly.
#include "ctl/doctor.h"

#include <stdarg.h>
#include <string.h>
#include <sys/utsname.h>

#include "collector/cores.h"
#include "collector/plan.h"
#include "ctl/cell.h"
#include "ctl/command-line.h"
#include "ctl/commands.h"
#include "ctl/doctor-loop.h"
#include "ctl/document.h"
#include "daemon/config.h"

#define EXIT_UNPROVEN 3
#define REPORT_COLUMNS 80
#define CORE_FORMAT "%.0f x %s %s, %.0f counters of %.0f bits"

void doctor_say(struct doctor *doctor, const char *link, enum outcome outcome, const char *format,
                ...)
{
    static const char *const words[] = {"ok", "not checked", "BROKEN"};
    char text[2 * ERROR_MAX_BYTES], *fix;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    if (outcome == OUTCOME_BROKEN && !doctor->broken) {
        fix = strstr(text, "; ");
        doctor->broken = link;
        error_format(&doctor->fix, "%s", fix ? fix + 2 : text);
        if (fix)
            *fix = '\0';
    }
    doctor->nr_unchecked += outcome == OUTCOME_UNCHECKED;
    cell_print_wrapped(text, printf("%-13s  %-11s  ", link, words[outcome]), REPORT_COLUMNS,
                       stdout);
    fflush(stdout);
}

static void skip_pmu(struct doctor *doctor, const char *reason)
{
    doctor_say(doctor, "driver", OUTCOME_UNCHECKED, "%s", reason);
    doctor_say(doctor, "PMU", OUTCOME_UNCHECKED, "%s", reason);
}

static void skip_xen(struct doctor *doctor, const char *reason)
{
    doctor_say(doctor, "Xen", OUTCOME_UNCHECKED, "%s", reason);
    skip_pmu(doctor, "as above");
}

// Returns whether the PMU works, and so its cores are still to be listed.
static bool check_status(struct doctor *doctor, const char *version, const char *status,
                         const char *remedy)
{
    doctor_say(doctor, "Xen", OUTCOME_OK, "version %s", version);
    if (!strcmp(status, hv_status_name(HV_NO_DRIVER))) {
        doctor_say(doctor, "driver", OUTCOME_BROKEN, "%s", remedy);
        doctor_say(doctor, "PMU", OUTCOME_UNCHECKED, "it needs the driver");
        return false;
    }
    doctor_say(doctor, "driver", OUTCOME_OK, "Xen has the PMU driver");
    if (!strcmp(status, hv_status_name(HV_OK)))
        return true;
    doctor_say(doctor, "PMU", OUTCOME_BROKEN, "%s", remedy);
    return false;
}

static void check_xen_through_daemon(struct doctor *doctor)
{
    const json_t *xen = json_object_get(doctor->host, "hypervisor");
    const json_t *pmu = json_object_get(doctor->host, "pmu");
    json_t *core;
    size_t i;

    if (!check_status(doctor, document_text(xen, "version"), document_text(pmu, "status"),
                      document_text(pmu, "remedy")))
        return;
    json_array_foreach(json_object_get(xen, "cores"), i, core)
        doctor_say(doctor, "PMU", OUTCOME_OK, CORE_FORMAT,
                   (double)json_array_size(json_object_get(core, "cpus")),
                   document_text(core, "core"), document_text(core, "midr"),
                   document_number(core, "counters"), document_number(core, "counter_bits"));
}

// Returns whether `host` describes a working PMU.
static bool check_xen_directly(struct doctor *doctor, const struct config *config,
                               struct hv_host *host)
{
    CLEANUP(hv_close) struct hv *hv = NULL;
    struct xen_hpmu_cpus all;
    struct error error;
    int result = hv_open_xen(&hv, &error);

    if ((result == -EACCES || result == -EPERM) && geteuid() != 0) {
        skip_xen(doctor, "without xenpmud, only root can ask Xen");
        return false;
    }
    // A broken configuration may have meant to exclude any CPU.
    memset(&all, 0xff, sizeof(all));
    result = result
                 ?: hv->ops->describe(hv, config ? plan_request_excluded(config->request) : &all,
                                      host, &error);
    if (result) {
        doctor_say(doctor, "Xen", OUTCOME_BROKEN, "%s", error.text);
        skip_pmu(doctor, "it needs Xen");
        return false;
    }

    enum hv_status status = hv_counting_status(host, host->status);

    if (!check_status(doctor, host->version, hv_status_name(status), hv_status_remedy(status)))
        return false;

    for (uint32_t i = 0; i < host->pmu.nr_classes; i++) {
        const struct xen_hpmu_class *class = &host->pmu.classes[i];
        char name[CORE_NAME_BYTES], midr[16];
        double nr_cpus = 0;

        for (uint32_t cpu = 0; cpu < host->pmu.nr_cpus; cpu++)
            nr_cpus += host->pmu.cpu_class[cpu] == i;
        snprintf(midr, sizeof(midr), "0x%08x", class->midr);
        if (!(class->flags & XEN_HPMU_CLASS_probed))
            doctor_say(doctor, "PMU", OUTCOME_UNCHECKED,
                       "the configuration does not let a %s be probed",
                       core_name(class->midr, name));
        else
            doctor_say(doctor, "PMU", OUTCOME_OK, CORE_FORMAT, nr_cpus,
                       core_name(class->midr, name), midr, (double)class->nr_counters,
                       (double)class->counter_bits);
    }
    return true;
}

// `result` and `error` are from loading the local file, if there was reason to.
static void check_config(struct doctor *doctor, const char *path, int result,
                         const struct error *error)
{
    static const char link[] = "configuration";
    const json_t *reload = json_object_get(doctor->host, "reload");

    if (reload && !document_flag(reload, "last_successful"))
        doctor_say(doctor, link, OUTCOME_BROKEN,
                   "the last reload failed; correct this, and reload xenpmud: %s",
                   document_text(reload, "last_error"));
    else if (result == -EACCES && geteuid() != 0)
        doctor_say(doctor, link, OUTCOME_UNCHECKED, "%s", error->text);
    else if (result < 0)
        doctor_say(doctor, link, OUTCOME_BROKEN, "xenpmud cannot start with it; correct this: %s",
                   error->text);
    else if (path)
        doctor_say(doctor, link, OUTCOME_OK, "%s is valid", path);
    else if (doctor->host)
        doctor_say(doctor, link, OUTCOME_OK, "xenpmud accepted it");
    else if (client_is_local(doctor->client))
        doctor_say(doctor, link, OUTCOME_OK, "there is no file, so the defaults apply");
    else
        doctor_say(doctor, link, OUTCOME_UNCHECKED, "it is on another host");
}

static void check_daemon(struct doctor *doctor, int result, const struct error *error)
{
    static const char link[] = "daemon";
    const json_t *collection = json_object_get(doctor->host, "collection");

    if (result == -ENOTCONN)
        doctor_say(doctor, link, OUTCOME_BROKEN,
                   "%s; start it with `systemctl restart xenpmud`, and see `journalctl -u xenpmud` "
                   "if that fails. If it listens elsewhere, give --url",
                   error->text);
    else if (result < 0)
        doctor_say(doctor, link, OUTCOME_BROKEN, "%s", error->text);
    else if (*document_text(collection, "last_error"))
        doctor_say(doctor, link, OUTCOME_BROKEN, "it cannot collect; see its log on this: %s",
                   document_text(collection, "last_error"));
    else if (!document_flag(doctor->host, "up"))
        doctor_say(doctor, link, OUTCOME_BROKEN,
                   "it has no recent collection; see `journalctl -u xenpmud`, and restart it");
    else
        doctor_say(doctor, link, OUTCOME_OK,
                   "xenpmud %s, collecting every %g s: %.0f of %.0f failed",
                   document_text(doctor->host, "version"),
                   document_number(doctor->host, "interval_seconds"),
                   document_number(collection, "errors"), document_number(collection, "attempts"));
}

static void check_host(struct doctor *doctor)
{
    CLEANUP(config_free) struct config *config = NULL;
    CLEANUP(plan_free) struct plan *plan = NULL;
    bool local = client_is_local(doctor->client);
    const char *path = doctor->config_path;
    struct hv_host host;
    struct error error;
    int result;

    // A daemon behind a forwarded port, or a simulated one, has nothing to do with the local file.
    if (!path && local && (!doctor->host || loop_can_run()))
        path = config_default_path();
    result = config_load(path, &config, &error);

    if (document_is_simulated(doctor->host))
        skip_xen(doctor, "xenpmud is simulating a host");
    else if (json_is_object(json_object_get(doctor->host, "hypervisor")))
        check_xen_through_daemon(doctor);
    else if (!local)
        skip_xen(doctor, "only a working xenpmud can tell of another host");
    else if (check_xen_directly(doctor, config, &host) && config)
        result = plan_make(config->request, &host, &plan, &error);
    check_config(doctor, path, result, &error);
}

static int conclude(const struct doctor *doctor)
{
    if (doctor->broken) {
        printf("\nFAILED. The first broken link is: %s.\n", doctor->broken);
        cell_print_wrapped(doctor->fix.text, printf("Fix: "), REPORT_COLUMNS, stdout);
        return EXIT_FAILURE;
    }
    if (!doctor->proven) {
        puts("\nINCOMPLETE. Nothing is known to be broken, but the counts are not proven.");
        return EXIT_UNPROVEN;
    }
    printf("\nPASSED. The counts agree with the loop%s.\n",
           doctor->nr_unchecked ? ", apart from what was not checked" : "");
    return EXIT_SUCCESS;
}

static int run(void *context, struct client *client, struct error *error)
{
    CLEANUP(json_decref) json_t *host = NULL;
    struct doctor *doctor = context;
    struct utsname system;
    int result;

    uname(&system);
    printf("xenpmuctl " XENPMUD_VERSION " on %s %s %s, asking %s\n\n", system.sysname,
           system.release, system.machine, client_url(client));
    fflush(stdout);
    result = client_call(client, "GET", &host, error, "host");
    doctor->client = client;
    doctor->host = host;
    check_host(doctor);
    check_daemon(doctor, result, error);
    doctor_check_counts(doctor);
    return conclude(doctor);
}

static int take(void *context, int option, const char *value, struct error *error)
{
    (void)option, (void)error;
    ((struct doctor *)context)->config_path = value;
    return 0;
}

int doctor_main(int argc, char **argv)
{
    static const struct command_line line = {
        .usage = "usage: xenpmuctl doctor [OPTION]...\n"
                 "Checks Xen, its driver, the PMU, the configuration and the daemon, and then\n"
                 "counts a loop of known length in dom0. Exits with 0 if the counts agree, 1 if\n"
                 "something is broken, and 3 if nothing is but the counts could not be proven.\n"
                 "\n"
                 "      --config FILE         check this, not " CONFIG_DEFAULT_PATH "\n",
        .examples = "  xenpmuctl doctor\n"
                    "  xenpmuctl doctor --url board.example\n",
        .options = {{"config", required_argument, NULL, COMMAND_FIRST_OPTION}},
        .take = take,
        .run = run,
    };

    return command_line_run(&line, &(struct doctor){0}, argc, argv);
}
