// SPDX-License-Identifier: MIT
// xenpmuctl list: the events, groups and metrics of each kind of core.
#include <string.h>

#include "ctl/cell.h"
#include "ctl/command-line.h"
#include "ctl/commands.h"
#include "ctl/document.h"

#define NAME_COLUMNS 29
#define INDENT_COLUMNS (NAME_COLUMNS + 3)
#define MIN_WRAPPED_COLUMNS 60

struct list {
    const char *filter;
    bool json;
};

static const struct section {
    const char *key;
    const char *title;
} sections[] = {
    {"events", "Events"},
    {"groups", "Groups"},
    {"metrics", "Metrics"},
};

// A pipe gets one line for each, for grep.
static void print_entry(const struct list *list, const struct section *section, const char *core,
                        const char *name, const json_t *entry, bool counted, bool *titled)
{
    const char *help = document_text(entry, "help"), *code = document_text(entry, "code");
    const struct cell cell = cell_text(name, CELL_ANY_WIDTH);
    int width = cell_terminal_width(stdout);
    char text[CELL_BYTES];

    if (!strcasestr(name, list->filter) && !strcasestr(help, list->filter))
        return;
    if (!*titled)
        printf("%s of %s:\n", section->title, cell_text(core, CELL_ANY_WIDTH).text);
    *titled = true;
    snprintf(text, sizeof(text), *code ? "%s [%s]" : "%s%s", help, code);
    printf("%c %s%*s ", counted ? '*' : ' ', cell.text, MAX(0, NAME_COLUMNS - cell.width), "");
    cell_print_wrapped(text, INDENT_COLUMNS, width < MIN_WRAPPED_COLUMNS ? CELL_ANY_WIDTH : width,
                       stdout);
}

static bool print_section(const struct list *list, const struct section *section,
                          const json_t *core)
{
    const char *core_name = document_text(core, "core");
    bool titled = false;
    json_t *entry;
    size_t i;

    json_array_foreach(json_object_get(core, section->key), i, entry)
        print_entry(list, section, core_name, document_text(entry, "name"), entry,
                    !json_is_false(json_object_get(entry, "counted")), &titled);

    // The events that the configuration names itself, once whatever their modes.
    json_array_foreach(section == sections ? json_object_get(core, "counted") : NULL, i, entry) {
        const char *name = document_text(entry, "event");

        if (!document_find(core, "events", "name", name) &&
            document_find(core, "counted", "event", name) == entry)
            print_entry(list, section, core_name, name, entry, true, &titled);
    }
    if (titled)
        putchar('\n');
    return titled;
}

static int run(void *context, struct client *client, struct error *error)
{
    CLEANUP(json_decref) json_t *document = NULL;
    const struct list *list = context;
    int result = client_call(client, "GET", &document, error, "events");
    bool found = false;
    json_t *core;
    size_t i;

    if (result < 0)
        return result;
    if (!json_array_size(json_object_get(document, "cores")) && document_lacks_pmu(document, error))
        return -ENODEV;
    document_warn(document);
    if (list->json)
        return document_print(document, stdout) < 0 ? error_no_memory(error) : 0;

    json_array_foreach(json_object_get(document, "cores"), i, core)
        for (size_t j = 0; j < ARRAY_SIZE(sections); j++)
            found |= print_section(list, &sections[j], core);
    if (!found)
        return error_set(error, -ENOENT, "nothing matches \"%s\"", list->filter);
    puts("* marks what is being counted. To count more, add it to `pinned` or `groups` in\n"
         "xenpmud.yaml and reload xenpmud.");
    return 0;
}

static int take(void *context, int option, const char *value, struct error *error)
{
    (void)option, (void)value, (void)error;
    ((struct list *)context)->json = true;
    return 0;
}

static int finish(void *context, char **words, struct error *error)
{
    struct list *list = context;

    if (words[0] && (words[1] || list->json))
        return error_set(error, -EINVAL, "give one word to look for, after the options, or --json");
    list->filter = words[0] ?: "";
    return 0;
}

int list_main(int argc, char **argv)
{
    static const struct command_line line = {
        .usage = "usage: xenpmuctl list [OPTION]... [WORD]\n"
                 "Lists the events, groups and metrics that the host can count, or those of them\n"
                 "that mention WORD.\n"
                 "\n"
                 "      --json                print the API's document, which has the formulas\n",
        .examples = "  xenpmuctl list\n"
                    "  xenpmuctl list tlb\n",
        .options = {{"json", no_argument, NULL, COMMAND_FIRST_OPTION}},
        .take = take,
        .finish = finish,
        .run = run,
    };

    return command_line_run(&line, &(struct list){0}, argc, argv);
}
