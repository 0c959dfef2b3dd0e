// SPDX-License-Identifier: MIT
// xenpmuctl top: its options, and its output as text, CSV or JSON where that is no screen.
#include "ctl/top.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/number.h"
#include "base/suggest.h"
#include "ctl/command-line.h"
#include "ctl/commands.h"
#include "ctl/run.h"

#define DEFAULT_DELAY_NS (3 * NS_PER_S) // as in xentop
#define MIN_SCREEN_DELAY_NS (50 * NS_PER_MS)

enum {
    OPTION_CSV = COMMAND_FIRST_OPTION,
    OPTION_JSON,
    OPTION_CPUS,
    OPTION_DOMAIN,
    OPTION_FILTER,
};

struct session {
    struct top top;
    struct run run;
    bool batch, csv, json;
    uint64_t delay_ns;
    uint64_t iterations; // 0 for no end
    char *csv_heading;   // the last that was printed
};

static int set_text(char text[static TOP_TEXT_BYTES], const char *value, struct error *error)
{
    if (!*value || strlen(value) >= TOP_TEXT_BYTES)
        return error_set(error, -EINVAL, "a name or filter has from 1 to %d bytes",
                         TOP_TEXT_BYTES - 1);
    stpcpy(text, value);
    return 0;
}

static int take(void *context, int option, const char *value, struct error *error)
{
    struct session *session = context;
    struct top *top = &session->top;

    switch (option) {
    case 'd':
        return command_line_time("-d", value, NS_PER_S, 0, &session->delay_ns, error);
    case 'i':
        if (integer_parse(value, &session->iterations) < 0 || !session->iterations)
            return error_set(error, -EINVAL, "-i takes a number from 1 up, not \"%s\"", value);
        return 0;
    case 's':
        return set_text(top->sort, value, error);
    case OPTION_FILTER:
        return set_text(top->filter, value, error);
    case OPTION_CPUS:
    case OPTION_DOMAIN:
        if (top->view != VIEW_DOMAINS)
            return error_set(error, -EINVAL, "give --cpus or one --domain");
        top->view = option == OPTION_CPUS ? VIEW_CPUS : VIEW_DOMAIN;
        return option == OPTION_CPUS ? 0 : set_text(top->domain, value, error);
    default:
        top->reverse |= option == 'r';
        session->batch |= option == 'b';
        session->csv |= option == OPTION_CSV;
        session->json |= option == OPTION_JSON;
        if (session->csv && session->json)
            return error_set(error, -EINVAL, "give one of --csv and --json");
        return 0;
    }
}

static void put(const struct canvas *canvas, enum style style, const char *text)
{
    (void)canvas, (void)style;
    fputs(text, stdout);
}

static void end_line(const struct canvas *canvas, enum style style)
{
    (void)canvas, (void)style;
    putchar('\n');
}

static void print_text(const struct top *top, int width)
{
    struct canvas canvas = {put, end_line, width, .end = SIZE_MAX};
    struct layout layout;

    top_lay_out(top, width, false, &layout);
    top_draw_head(top, &layout, &canvas);
    top_draw_body(top, &layout, SIZE_MAX, &canvas);
    putchar('\n');
}

// It is printed again if a reload has changed the columns.
static int print_csv_heading(struct session *session)
{
    CLEANUP(free) char *heading = NULL;
    size_t size_bytes;
    FILE *out = open_memstream(&heading, &size_bytes);

    if (!out)
        return -ENOMEM;
    fputs("time,source,stale", out);
    for (size_t i = 0; i < session->top.nr_columns; i++)
        fprintf(out, ",%s", cell_text(session->top.columns[i].key, CELL_ANY_WIDTH).text);
    if (fclose(out) != 0)
        return -ENOMEM;
    if (!session->csv_heading || strcmp(heading, session->csv_heading) != 0)
        puts(heading);
    free(session->csv_heading);
    session->csv_heading = TAKE(heading);
    return 0;
}

static void print_csv_row(const struct top *top, const struct row *row, double time_s)
{
    printf("%.3f,", time_s);
    document_print_field(json_object_get(top->document, "source"), stdout);
    printf(",%s", document_flag(top->document, "up") ? "false" : "true");
    for (size_t i = 0; i < top->nr_columns; i++) {
        putchar(',');
        document_print_field(column_value(&top->columns[i], row), stdout);
    }
    putchar('\n');
}

static int print_csv(struct session *session)
{
    const struct top *top = &session->top;
    double time_s = (double)clock_read_ns(CLOCK_REALTIME) / NS_PER_S;

    if (print_csv_heading(session) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < top->nr_rows; i++) {
        struct row row = top->rows[i];
        const json_t *cores = json_object_get(row.owner, "cores");

        print_csv_row(top, &row, time_s);
        // The table leaves out all but the busiest kind of core.
        for (size_t j = 1; top->view != VIEW_DOMAIN && j < json_array_size(cores); j++) {
            row.core = json_array_get(cores, j);
            row.continued = true;
            print_csv_row(top, &row, time_s);
        }
    }
    return 0;
}

// The API's document, with its list filtered and sorted.
static int print_json(const struct top *top)
{
    CLEANUP(json_decref) json_t *document = json_copy(top->document);
    CLEANUP(json_decref) json_t *list = json_array();
    int failed = 0;

    if (top->view == VIEW_DOMAIN)
        return document_print(top->document, stdout);
    for (size_t i = 0; i < top->nr_rows; i++)
        failed |= json_array_append(list, top->rows[i].owner);
    failed |= json_object_set(document, top->view == VIEW_CPUS ? "cpus" : "domains", list);
    return failed ? -ENOMEM : document_print(document, stdout);
}

static int print(struct session *session, int width)
{
    if (session->json)
        return print_json(&session->top);
    if (session->csv)
        return print_csv(session);
    print_text(&session->top, width);
    return 0;
}

// A refresh that fails prints nothing, and makes the exit status 1.
static int run_batch(struct session *session, int width, struct error *error)
{
    uint64_t due_ns = clock_now_ns();
    struct top *top = &session->top;
    int status = EXIT_SUCCESS;

    run_begin(&session->run);
    client_set_poll(top->client, run_is_signalled, &session->run);
    if (top->for_script)
        document_warn(top->document);
    for (uint64_t done = 1;; done++) {
        if (*top->failure.text) {
            log_error("%s", top->failure.text);
            status = EXIT_FAILURE;
            due_ns = MAX(due_ns + session->delay_ns, clock_now_ns() + NS_PER_S) - session->delay_ns;
        } else if (print(session, width) < 0) {
            return error_no_memory(error);
        }
        // A reader that has had enough is no error of ours.
        if (fflush(stdout) != 0 && errno == EPIPE)
            _exit(status);
        due_ns = MAX(due_ns + session->delay_ns, clock_now_ns());
        if (done == session->iterations || ferror(stdout) || run_wait(&session->run, due_ns) ||
            top_refresh(top, width) == -ECANCELED)
            return status;
    }
}

static int check_sort(const struct top *top, struct error *error)
{
    struct suggestion suggestion = {.word = top->sort};

    if (!*top->sort || top_find_column(top, top->sort))
        return 0;
    for (size_t i = 0; i < top->nr_columns; i++)
        suggestion_offer(&suggestion, top->columns[i].key);
    return error_set(error, -EINVAL, "there is no column \"%s\" on this host%s", top->sort,
                     suggestion.hint);
}

static int run(void *context, struct client *client, struct error *error)
{
    struct session *session = context;
    struct top *top = &session->top;
    int width, result;

    if (*top->filter && top->view != VIEW_DOMAINS)
        return error_set(error, -EINVAL, "--filter cannot go with --cpus or --domain");
    top->client = client;
    top->for_script = session->csv || session->json;
    width = top->for_script ? 0 : cell_terminal_width(stdout);
    result = top_refresh(top, width);
    if (result < 0) {
        *error = top->failure;
        return result;
    }
    if (check_sort(top, error) < 0)
        return -EINVAL;
    if (session->batch || !width || !isatty(STDIN_FILENO))
        return run_batch(session, width, error);
    return top_interact(top, MAX(session->delay_ns, MIN_SCREEN_DELAY_NS), session->iterations,
                        error);
}

int top_main(int argc, char **argv)
{
    static const struct command_line line = {
        .usage =
            "usage: xenpmuctl top [OPTION]...\n"
            "Shows each domain's CPU time, steal, IPC, miss rates and memory traffic. Press ?\n"
            "for the keys and the columns.\n"
            "\n"
            "  -d, --delay SECONDS       between updates (default 3)\n"
            "  -i, --iterations N        exit after N updates\n"
            "  -b, --batch               print each update, and read no keys\n"
            "      --csv, --json         the same, for a script\n"
            "  -s, --sort COLUMN         by its heading or its name in the CSV\n"
            "  -r, --reverse             in the opposite order\n"
            "      --filter TEXT         only domains with TEXT in their name, or that ID\n"
            "      --domain DOMAIN       open this domid, name or UUID\n"
            "      --cpus                the physical CPUs, in place of the domains\n",
        .examples = "  xenpmuctl top --sort llc\n"
                    "  xenpmuctl top -b -i 1 --domain web\n"
                    "  xenpmuctl top --csv -d 10 >domains.csv\n"
                    "  xenpmuctl top --url https://board:19736 --ca-file ca.crt --user me\n",
        .options =
            {
                {"delay", required_argument, NULL, 'd'},
                {"iterations", required_argument, NULL, 'i'},
                {"batch", no_argument, NULL, 'b'},
                {"csv", no_argument, NULL, OPTION_CSV},
                {"json", no_argument, NULL, OPTION_JSON},
                {"sort", required_argument, NULL, 's'},
                {"reverse", no_argument, NULL, 'r'},
                {"filter", required_argument, NULL, OPTION_FILTER},
                {"domain", required_argument, NULL, OPTION_DOMAIN},
                {"cpus", no_argument, NULL, OPTION_CPUS},
            },
        .take = take,
        .run = run,
    };
    struct session session = {.delay_ns = DEFAULT_DELAY_NS};
    int status = command_line_run(&line, &session, argc, argv);

    top_release(&session.top);
    free(session.csv_heading);
    return status;
}
