// SPDX-License-Identifier: MIT
// The resolved configuration, as YAML.
#include "daemon/config.h"

#include "base/number.h"
#include "base/text.h"
#include "collector/cpu-list.h"
#include "collector/request.h"

static void print_events(const struct event_list *list, FILE *out)
{
    fputc('[', out);
    for (size_t i = 0; i < list->count; i++) {
        const struct event *event = &list->uses[i].event;

        fprintf(out, "%s%s%s%s", i ? ", " : "", event->coded ? "{name: " : "", event->name,
                mode_suffix(list->uses[i].mode));
        if (event->coded)
            fprintf(out, ", code: 0x%02x%s%s}", event->code, event->only_on ? ", core: " : "",
                    event->only_on ? event->only_on->name : "");
    }
    fputs("]\n", out);
}

static void print_quoted(const char *prefix, const char *text, FILE *out)
{
    char printable[4 * FORMULA_MAX_BYTES + 1];

    text_printable(printable, sizeof(printable), text);
    fprintf(out, "%s'", prefix);
    for (const char *c = printable; *c; c++) {
        if (*c == '\'')
            fputc(*c, out);
        fputc(*c, out);
    }
    fputs("'\n", out);
}

static void print_request(const struct plan_request *request, FILE *out)
{
    fputs("pinned: ", out);
    print_events(&request->pinned, out);

    fprintf(out, "groups:%s\n", request->nr_groups ? "" : " []");
    for (size_t i = 0; i < request->nr_groups; i++) {
        const struct request_group *group = &request->groups[i];

        if (group->builtin) {
            fprintf(out, "  - %s\n", group->name);
        } else {
            fprintf(out, "  - name: %s\n    events: ", group->name);
            print_events(&group->events, out);
        }
    }

    fprintf(out, "metrics:%s\n", request->nr_metrics ? "" : " []");
    for (size_t i = 0; i < request->nr_metrics; i++) {
        const struct request_metric *metric = &request->metrics[i];

        fprintf(out, "  - name: %s\n    formula: '%s'\n", metric->name, metric->formula);
        if (metric->help != metric->formula)
            print_quoted("    help: ", metric->help, out);
    }

    fputs("cpus: {quiet: ", out);
    cpu_list_print(&request->quiet, out);
    fputs(", excluded: ", out);
    cpu_list_print(&request->excluded, out);
    fputs("}\n", out);
}

static void print_tls(const struct web_config *web, FILE *out)
{
    const struct tls_policy *tls = &web->tls;

    print_quoted("tls_server_config:\n  cert_file: ", web->cert.path, out);
    print_quoted("  key_file: ", web->key.path, out);
    fprintf(out, "  min_version: TLS1%d\n  max_version: TLS1%d\n  client_auth_type: %s\n",
            tls->min_version == GNUTLS_TLS1_2 ? 2 : 3, tls->max_version == GNUTLS_TLS1_2 ? 2 : 3,
            web_client_policy_name(tls->clients));
    if (web->client_ca.path)
        print_quoted("  client_ca_file: ", web->client_ca.path, out);
    for (unsigned int i = 0; i < tls->nr_sans; i++)
        print_quoted(i ? "    - " : "  client_allowed_sans:\n    - ", tls->sans[i], out);
}

void config_print(const struct config *config, FILE *out)
{
    char duration[DURATION_TEXT_BYTES];

    fputs("listen: [", out);
    for (unsigned int i = 0; i < config->nr_listen; i++)
        fprintf(out, "%s'%s'", i ? ", " : "", config->listen[i].text);
    fprintf(out, "]\ninterval: %s\n", duration_format(duration, config->settings.interval_ns));
    fprintf(out, "window: %s\n", duration_format(duration, config->settings.window_ns));
    fprintf(out, "per_vcpu: %s\n", config->settings.per_vcpu ? "true" : "false");
    print_request(config->request, out);
    if (config->web.tls.enabled)
        print_tls(&config->web, out);
    // A comment, since the hashes are left out: this text gets pasted into bug reports.
    for (unsigned int i = 0; i < config->web.auth.nr_users; i++)
        print_quoted("# basic_auth_users has ", config->web.auth.users[i].name, out);
}
