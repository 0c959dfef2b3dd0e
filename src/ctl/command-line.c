// SPDX-License-Identifier: MIT
// Parses a subcommand's options together with those that say how to reach the daemon.
#include "ctl/command-line.h"

#include <locale.h>
#include <string.h>

#include "base/log.h"
#include "base/number.h"
#include "ctl/commands.h"
#include "daemon/config.h"

#define MAX_TIME_NS (NS_PER_S * 3600 * 24 * 365)

enum {
    OPTION_URL = 2 * COMMAND_FIRST_OPTION,
    OPTION_CA_FILE,
    OPTION_CERT_FILE,
    OPTION_KEY_FILE,
    OPTION_USER,
    OPTION_PASSWORD_FILE,
};

static const struct option shared_options[] = {
    {"url", required_argument, NULL, OPTION_URL},
    {"ca-file", required_argument, NULL, OPTION_CA_FILE},
    {"cert-file", required_argument, NULL, OPTION_CERT_FILE},
    {"key-file", required_argument, NULL, OPTION_KEY_FILE},
    {"user", required_argument, NULL, OPTION_USER},
    {"password-file", required_argument, NULL, OPTION_PASSWORD_FILE},
    {"help", no_argument, NULL, 'h'},
};

static const char shared_usage[] =
    "\n"
    "Reaching the daemon:\n"
    "      --url URL             HOST[:PORT] or a URL (default " CONFIG_DEFAULT_LISTEN ")\n"
    "      --ca-file FILE        the authority that signed its certificate\n"
    "      --cert-file FILE      a client certificate\n"
    "      --key-file FILE       that certificate's key\n"
    "      --user NAME           log in as NAME, and ask for the password\n"
    "      --password-file FILE  take the password from this file's first line\n"
    "\n"
    "Examples:\n";

#define MAX_OPTIONS (COMMAND_MAX_OPTIONS + ARRAY_SIZE(shared_options))

struct grammar {
    struct option options[MAX_OPTIONS + 1];
    char letters[sizeof("+:") + 2 * MAX_OPTIONS];
};

static void make_grammar(const struct command_line *line, struct grammar *grammar)
{
    char *letter;

    *grammar = (struct grammar){.letters = "+:"};
    letter = strchr(grammar->letters, '\0');
    memcpy(grammar->options, shared_options, sizeof(shared_options));
    memcpy(grammar->options + ARRAY_SIZE(shared_options), line->options, sizeof(line->options));
    for (const struct option *option = grammar->options; option->name; option++) {
        if (option->val >= COMMAND_FIRST_OPTION)
            continue;
        *letter++ = (char)option->val;
        if (option->has_arg)
            *letter++ = ':';
    }
}

// Returns 1 if help is wanted.
static int parse(const struct command_line *line, void *context, int argc, char **argv,
                 struct client_settings *settings, struct error *error)
{
    const char **shared[] = {&settings->url,      &settings->ca_file, &settings->cert_file,
                             &settings->key_file, &settings->user,    &settings->password_file};
    struct grammar grammar;

    make_grammar(line, &grammar);
    for (;;) {
        const char *word = argv[optind];
        int option = getopt_long(argc, argv, grammar.letters, grammar.options, NULL);

        if (option < 0)
            break;
        if (option == 'h')
            return 1;
        if (option == ':')
            return error_set(error, -EINVAL, "%s needs a value", word);
        if (option == '?')
            return error_set(error, -EINVAL, "unknown option \"%s\"; see xenpmuctl %s --help", word,
                             argv[0]);
        if (option >= OPTION_URL)
            *shared[option - OPTION_URL] = optarg;
        else if (line->take(context, option, optarg, error) < 0)
            return -EINVAL;
    }
    if (line->finish)
        return line->finish(context, argv + optind, error);
    if (optind < argc)
        return error_set(error, -EINVAL, "unexpected argument \"%s\"; see xenpmuctl %s --help",
                         argv[optind], argv[0]);
    return 0;
}

int command_line_run(const struct command_line *line, void *context, int argc, char **argv)
{
    CLEANUP(client_close) struct client *client = NULL;
    struct client_settings settings = {0};
    struct error error;
    int result = parse(line, context, argc, argv, &settings, &error);

    if (result > 0) {
        printf("%s%s%s", line->usage, shared_usage, line->examples);
        return EXIT_SUCCESS;
    }
    // Numbers keep their decimal point in every language.
    setlocale(LC_CTYPE, "");
    result = result ?: client_open(&settings, &client, &error);
    result = result ?: line->run(context, client, &error);
    if (result >= 0)
        return result;
    log_error("%s%s", error.text,
              result == -ENOTCONN && !settings.url ? "; xenpmuctl doctor finds the cause" : "");
    return result == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
}

int command_line_time(const char *option, const char *value, uint64_t unit_ns, uint64_t min_ns,
                      uint64_t *ns, struct error *error)
{
    char least[DURATION_TEXT_BYTES];
    uint64_t parsed_ns = UINT64_MAX;
    double number;

    if (*value && decimal_scan(value, &number) == strlen(value))
        parsed_ns = (uint64_t)MIN(number * (double)unit_ns, 2.0 * MAX_TIME_NS);
    else if (duration_parse(value, &parsed_ns) < 0)
        parsed_ns = UINT64_MAX;
    if (parsed_ns < min_ns || parsed_ns > MAX_TIME_NS)
        return error_set(error, -EINVAL,
                         "%s takes a time from %s to a year, such as 500ms or 2s, not \"%s\"",
                         option, min_ns ? duration_format(least, min_ns) : "0", value);
    *ns = parsed_ns;
    return 0;
}
