// SPDX-License-Identifier: MIT
// Loads the configuration, and plans it for this host if that can be asked, or for a generic one.
#include "daemon/check.h"

#include "base/text.h"

static void print_note(const char *note, const char *cause)
{
    char printable[ERROR_MAX_BYTES];

    text_printable(printable, sizeof(printable), cause);
    printf("# %s: %s\n", note, printable);
}

static int check_web(const struct config *config, struct error *error)
{
    CLEANUP(web_settings_free) struct http_settings *settings = NULL;
    int result = web_config_read_files(&config->web, &settings, error);

    // A key is rightly readable by root alone.
    if (result != -EACCES || geteuid() == 0)
        return result;
    print_note("The TLS files were not checked", error->text);
    return 0;
}

// Returns 1 if the host's cores are known, or 0 with the reason in `error`.
static int describe(const struct options *options, const struct config *config,
                    struct hv_host *host, struct error *error)
{
    CLEANUP(hv_close) struct hv *hv = NULL;
    int result = options_open_hv(options, &hv, error);

    if (result == 0)
        result = hv->ops->describe(hv, plan_request_excluded(config->request), host, error);
    if (result < 0)
        return options->scenario_path ? result : 0;
    for (uint32_t i = 0; i < host->pmu.nr_classes; i++)
        if (host->pmu.classes[i].flags & XEN_HPMU_CLASS_probed)
            return 1;
    return error_set(error, 0, "%s",
                     host->status == HV_OK ? "every CPU is excluded"
                                           : hv_status_remedy(host->status));
}

int check_run(struct options *options, struct error *error)
{
    CLEANUP(config_free) struct config *config = NULL;
    CLEANUP(plan_free) struct plan *plan = NULL;
    struct hv_host host = {0};
    struct error reason;
    int known, result = options_load_config(options, &config, error);

    if (result == 0)
        result = check_web(config, error);
    if (result < 0)
        return result;
    known = describe(options, config, &host, &reason);
    if (known < 0)
        return error_set(error, known, "%s", reason.text);
    result = plan_make(config->request, known ? &host : NULL, &plan, error);
    if (result < 0)
        return result;

    config_print(config, stdout);
    putchar('\n');
    if (!known)
        print_note("Planned for a generic core with six counters, not for this host", reason.text);
    else if (options->scenario_path)
        puts("# Planned for the simulated host.");
    else
        print_note("Planned for this host, under Xen", host.version);
    plan_print(plan, stdout);
    return 0;
}
