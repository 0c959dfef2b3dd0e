// SPDX-License-Identifier: MIT
// top on a terminal: ncurses, the keys, and when to refresh.
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "ctl/top.h"

#define FOOT_LINES 2
#define ESCAPE 0x1b
#define DELETE 0x7f
#define CONTROL(letter) ((letter)&0x1f)
#define ESCAPE_DELAY_MS 100
// A request that takes longer yields to a key, and later puts up a notice.
#define YIELD_NS (500 * NS_PER_MS)
#define NOTICE_NS (3 * NS_PER_S)

struct screen {
    struct top *top;
    size_t selected;
    size_t first;    // the table's first visible row
    size_t scrolled; // the same for the help, or for one domain
    size_t page;     // lines in the body
    bool help, typing;
    uint64_t due_ns; // of the next refresh
    uint64_t asked_ns;
};

static attr_t attributes[STYLE_COUNT];
static volatile sig_atomic_t quitting;

static void on_signal(int number)
{
    (void)number;
    quitting = 1;
}

static void choose_attributes(void)
{
    static const struct {
        attr_t plain, coloured;
        short ink, paper; // -1 is the terminal's own
    } looks[STYLE_COUNT] = {
        [STYLE_PLAIN] = {A_NORMAL, A_NORMAL, -1, -1},
        [STYLE_STRONG] = {A_BOLD, A_BOLD, -1, -1},
        [STYLE_FAINT] = {A_DIM, A_DIM, -1, -1},
        [STYLE_WARNING] = {A_BOLD | A_UNDERLINE, A_BOLD, COLOR_RED, -1},
        [STYLE_ALARM] = {A_BOLD | A_REVERSE, A_BOLD, COLOR_WHITE, COLOR_RED},
        [STYLE_BADGE] = {A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_YELLOW},
        [STYLE_HEADING] = {A_UNDERLINE, A_NORMAL, COLOR_BLACK, COLOR_CYAN},
        [STYLE_SORTED] = {A_UNDERLINE | A_BOLD, A_NORMAL, COLOR_BLACK, COLOR_GREEN},
        [STYLE_SELECTED] = {A_REVERSE, A_REVERSE, -1, -1},
    };
    bool colour = !*(getenv("NO_COLOR") ?: "") && has_colors() && start_color() == OK &&
                  use_default_colors() == OK;

    for (int i = 0; i < STYLE_COUNT; i++) {
        attributes[i] = colour ? looks[i].coloured : looks[i].plain;
        if (colour && init_pair((short)(i + 1), looks[i].ink, looks[i].paper) == OK)
            attributes[i] |= COLOR_PAIR(i + 1);
    }
}

static void put(const struct canvas *canvas, enum style style, const char *text)
{
    (void)canvas;
    attrset((int)attributes[style]);
    addstr(text);
}

// A full line has moved the cursor on by itself.
static void end_line(const struct canvas *canvas, enum style style)
{
    attrset((int)attributes[style]);
    for (int column = canvas->column; column < COLS; column++)
        addch(' ');
}

static struct canvas canvas_at(int y, size_t first, size_t nr_lines)
{
    move(y, 0);
    return (struct canvas){put, end_line, COLS, first, first + nr_lines, 0, 0};
}

static bool shows_table(const struct screen *screen)
{
    return !screen->help && screen->top->view != VIEW_DOMAIN;
}

static void draw_keys(const struct screen *screen, struct canvas *canvas)
{
    static const char *const tables[][14] = {
        [VIEW_DOMAINS] = {"q", "Quit", "?", "Help", "Enter", "Open", "/", "Filter", "<>", "Sort",
                          "r", "Reverse", "c", "CPUs"},
        [VIEW_CPUS] = {"q", "Quit", "?", "Help", "<>", "Sort", "r", "Reverse", "c", "Domains"},
        [VIEW_DOMAIN] = {"q", "Quit", "?", "Help", "Esc", "Back", "Up Down", "Scroll"},
    };
    const char *const *keys = tables[screen->help ? VIEW_DOMAIN : screen->top->view];

    for (size_t i = 0; i < ARRAY_SIZE(tables[0]) && keys[i]; i += 2) {
        canvas_print(canvas, STYLE_STRONG, "%s", keys[i]);
        canvas_print(canvas, STYLE_PLAIN, " %s   ", keys[i + 1]);
    }
}

static void draw_foot(const struct screen *screen, size_t first, size_t nr_lines)
{
    const struct top *top = screen->top;
    const struct column *sorted = top_sort_column(top);
    struct canvas canvas = canvas_at(LINES - FOOT_LINES, 0, FOOT_LINES);

    if (nr_lines > screen->page)
        canvas_print(&canvas, STYLE_FAINT, "%zu-%zu of %zu   ", first + 1, first + screen->page,
                     nr_lines);
    if (shows_table(screen) && top->view == VIEW_DOMAINS && *top->filter && !screen->typing)
        canvas_print(&canvas, STYLE_WARNING, "Filter: %s   ", top->filter);
    if (shows_table(screen) && sorted)
        canvas_print(&canvas, STYLE_FAINT, "%s: %s", sorted->heading, sorted->help);
    canvas_end_line(&canvas, STYLE_PLAIN);

    if (screen->typing)
        canvas_print(&canvas, STYLE_STRONG, "Filter: %s", top->filter);
    else
        draw_keys(screen, &canvas);
    curs_set(screen->typing);
}

// Returns how many lines there are, visible or not.
static size_t draw_body(const struct screen *screen, const struct layout *layout, int y,
                        size_t first, size_t nr_lines)
{
    struct canvas canvas = canvas_at(y, first, nr_lines);

    if (screen->help)
        top_draw_help(screen->top, &canvas);
    else
        top_draw_body(screen->top, layout,
                      screen->top->view == VIEW_DOMAIN ? SIZE_MAX : screen->selected, &canvas);
    return canvas.line;
}

static void draw(struct screen *screen)
{
    size_t *first = shows_table(screen) ? &screen->first : &screen->scrolled;
    size_t room = (size_t)MAX(LINES - FOOT_LINES, 0), head_lines, nr_lines;
    struct canvas canvas;
    struct layout layout;

    erase();
    canvas = canvas_at(0, 0, (size_t)LINES);
    top_lay_out(screen->top, COLS, false, &layout);
    if (!screen->help)
        top_draw_head(screen->top, &layout, &canvas);
    head_lines = canvas.line;
    screen->page = room - MIN(room, head_lines);
    if (screen->page) {
        nr_lines = draw_body(screen, &layout, 0, 0, 0);
        if (shows_table(screen) && nr_lines) {
            screen->selected = MIN(screen->selected, nr_lines - 1);
            *first = MIN(*first, screen->selected);
            *first = MAX(*first + screen->page, screen->selected + 1) - screen->page;
        }
        if (screen->top->document)
            *first = MIN(*first, nr_lines - MIN(nr_lines, screen->page));
        draw_body(screen, &layout, (int)head_lines, *first, screen->page);
        draw_foot(screen, *first, nr_lines);
    }
    refresh();
}

static void move_by(struct screen *screen, long lines)
{
    size_t *place = shows_table(screen) ? &screen->selected : &screen->scrolled;

    *place = (size_t)MAX((long)*place + lines, 0);
}

static void rearrange(struct screen *screen)
{
    screen->selected = 0;
    top_arrange(screen->top);
}

static void sort_by_neighbour(struct screen *screen, size_t step)
{
    struct top *top = screen->top;
    size_t index;

    if (!shows_table(screen))
        return;
    index = ((size_t)(top_sort_column(top) - top->columns) + step) % top->nr_columns;
    snprintf(top->sort, sizeof(top->sort), "%s", top->columns[index].key);
    top->reverse = false;
    rearrange(screen);
    screen->due_ns = 0; // the column may not have been asked for
}

static void change_view(struct screen *screen, enum view view)
{
    if (view != VIEW_DOMAIN && screen->top->view != VIEW_DOMAIN)
        screen->selected = 0;
    top_set_view(screen->top, view);
    screen->help = false;
    screen->scrolled = 0;
    screen->due_ns = 0;
}

static void open_domain(struct screen *screen)
{
    struct top *top = screen->top;

    if (screen->help || top->view != VIEW_DOMAINS || screen->selected >= top->nr_rows)
        return;
    snprintf(top->domain, sizeof(top->domain), "%.0f",
             document_number(top->rows[screen->selected].owner, "domid"));
    change_view(screen, VIEW_DOMAIN);
}

static void go_back(struct screen *screen)
{
    if (screen->help) {
        screen->help = false;
        screen->scrolled = 0;
    } else if (screen->top->view != VIEW_DOMAINS) {
        change_view(screen, VIEW_DOMAINS);
    } else if (*screen->top->filter) {
        *screen->top->filter = '\0';
        rearrange(screen);
    }
}

// A character of several bytes comes a byte at a time, and is erased whole.
static void type_filter(struct screen *screen, int key)
{
    char *filter = screen->top->filter;
    size_t length = strlen(filter);

    if (key == '\n' || key == KEY_ENTER || key == ESCAPE)
        screen->typing = false;
    if (key == ESCAPE || key == CONTROL('u'))
        length = 0;
    else if (key == KEY_BACKSPACE || key == DELETE || key == '\b')
        while (length && (filter[--length] & 0xc0) == 0x80)
            ;
    else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < TOP_TEXT_BYTES)
        filter[length++] = (char)key;
    filter[length] = '\0';
    rearrange(screen);
}

static bool take_movement(struct screen *screen, int key)
{
    const struct {
        int keys[2];
        long lines;
    } moves[] = {
        {{KEY_UP, 'k'}, -1},
        {{KEY_DOWN, 'j'}, 1},
        {{KEY_PPAGE, CONTROL('b')}, -(long)screen->page},
        {{KEY_NPAGE, CONTROL('f')}, (long)screen->page},
        {{KEY_HOME, 'g'}, -UINT16_MAX},
        {{KEY_END, 'G'}, UINT16_MAX},
    };

    for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
        if (key == moves[i].keys[0] || key == moves[i].keys[1]) {
            move_by(screen, moves[i].lines);
            return true;
        }
    }
    return false;
}

static void take_command(struct screen *screen, int key)
{
    struct top *top = screen->top;

    if (key == 'q' || key == 'Q') {
        quitting = 1;
    } else if (key == KEY_LEFT || key == '<') {
        sort_by_neighbour(screen, top->nr_columns - 1);
    } else if (key == KEY_RIGHT || key == '>' || key == 's') {
        sort_by_neighbour(screen, 1);
    } else if (key == 'r' && shows_table(screen)) {
        top->reverse = !top->reverse;
        rearrange(screen);
    } else if (key == '/') {
        screen->typing = !screen->help && top->view == VIEW_DOMAINS;
    } else if (key == '\n' || key == KEY_ENTER) {
        open_domain(screen);
    } else if (key == 'c') {
        change_view(screen, top->view == VIEW_CPUS ? VIEW_DOMAINS : VIEW_CPUS);
    } else if (key == '?' || key == 'h') {
        screen->help = !screen->help;
        screen->scrolled = 0;
    } else if (key == ESCAPE || key == KEY_BACKSPACE || key == DELETE) {
        go_back(screen);
    } else if (key == ' ' || key == CONTROL('l')) {
        clearok(curscr, key != ' ');
        screen->due_ns = 0;
    }
}

static void take_key(struct screen *screen, int key)
{
    if (key == KEY_RESIZE)
        screen->due_ns = 0;
    else if (screen->typing)
        type_filter(screen, key);
    else if (!take_movement(screen, key))
        take_command(screen, key);
}

static int read_key(uint64_t wait_ns)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    int key;

    timeout((int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS));
    key = getch();
    // A terminal that has gone would end every wait at once.
    if (key == ERR && poll(&input, 1, 0) > 0 && input.revents != POLLIN)
        quitting = 1;
    return key;
}

static bool on_slow_request(void *context)
{
    struct screen *screen = context;
    uint64_t waited_ns = clock_now_ns() - screen->asked_ns;
    int key = waited_ns < YIELD_NS ? ERR : read_key(0);

    if (key != ERR)
        ungetch(key);
    if (waited_ns >= NOTICE_NS) {
        error_format(&screen->top->failure, "waiting for %s", client_url(screen->top->client));
        draw(screen);
    }
    return key != ERR || quitting;
}

static void loop(struct screen *screen, uint64_t delay_ns, uint64_t iterations)
{
    uint64_t done = 1;

    for (draw(screen); !quitting && done != iterations; draw(screen)) {
        uint64_t now_ns = clock_now_ns();
        int key = read_key(MIN(screen->due_ns - MIN(screen->due_ns, now_ns), NS_PER_S));

        if (key != ERR) {
            take_key(screen, key);
            if (screen->top->document) // a new view is fetched before it is drawn
                continue;
        }
        screen->asked_ns = clock_now_ns();
        if (screen->asked_ns < screen->due_ns || top_refresh(screen->top, COLS) == -ECANCELED)
            continue;
        screen->due_ns = screen->asked_ns + (*screen->top->failure.text ? NS_PER_S : delay_ns);
        done++;
    }
}

int top_interact(struct top *top, uint64_t delay_ns, uint64_t iterations, struct error *error)
{
    struct screen screen = {.top = top, .due_ns = clock_now_ns() + delay_ns};
    const struct sigaction stop = {.sa_handler = on_signal};
    SCREEN *terminal;
    bool capable;

    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    terminal = newterm(NULL, stdout, stdin);
    capable = terminal && tigetstr("cup");
    if (capable) {
        cbreak();
        noecho();
        keypad(stdscr, true);
        set_escdelay(ESCAPE_DELAY_MS);
        choose_attributes();
        client_set_poll(top->client, on_slow_request, &screen);
        loop(&screen, delay_ns, iterations);
        client_set_poll(top->client, NULL, NULL);
    }
    if (terminal) {
        endwin();
        delscreen(terminal);
    }
    if (!capable)
        return error_set(error, -ENOTTY, "cannot draw on a \"%s\" terminal; set TERM, or use -b",
                         getenv("TERM") ?: "");
    return 0;
}
