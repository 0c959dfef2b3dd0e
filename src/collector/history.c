// SPDX-License-Identifier: MIT
// Spaces the steps of the history, and picks the one at which the window begins.
#include "collector/history.h"

#include "base/macros.h"

static void add_step(struct history *history, uint64_t now_ns)
{
    history->step_ns[++history->latest % HISTORY_STEPS] = now_ns;
    history->nr_steps = MIN(history->nr_steps + 1, HISTORY_STEPS);
}

void history_clear(struct history *history)
{
    *history = (struct history){.latest = history->latest};
}

void history_restart(struct history *history, uint64_t now_ns)
{
    history_clear(history);
    add_step(history, now_ns);
    history->roughly_timed = true;
}

// The latest step that is old enough, or else the oldest.
static struct window find_window(const struct history *history, uint64_t now_ns, uint64_t age_ns)
{
    struct window window = {.step = history->latest + 1, .since_ns = now_ns};

    for (unsigned int i = 0; i < history->nr_steps && now_ns - window.since_ns < age_ns; i++) {
        window.step--;
        window.since_ns = MIN(history->step_ns[window.step % HISTORY_STEPS], now_ns);
    }
    window.timed = window.since_ns < now_ns;
    return window;
}

struct window history_advance(struct history *history, uint64_t now_ns, uint64_t interval_ns,
                              uint64_t window_ns)
{
    uint64_t intervals = MAX(window_ns / interval_ns, 1);
    uint64_t spacing_ns = (intervals + HISTORY_STEPS - 1) / HISTORY_STEPS * interval_ns;
    struct window window =
        find_window(history, now_ns, MAX(window_ns, spacing_ns) - spacing_ns / 2);

    if (history->roughly_timed) {
        history->roughly_timed = false;
        history->due_ns = window.since_ns + spacing_ns;
        // Planning may have taken most of so short a time. This collection is a better start.
        if (now_ns - window.since_ns < interval_ns / 2) {
            window.timed = false;
            history_clear(history);
        }
    }

    // A reload can have brought the steps closer together.
    history->due_ns =
        MIN(history->due_ns, history->step_ns[history->latest % HISTORY_STEPS] + 2 * spacing_ns);

    // Steps keep to a grid, so that neither a timer's jitter nor the extra collections of
    // measurements change their spacing.
    if (now_ns + interval_ns / 2 >= history->due_ns) {
        bool on_time = history->nr_steps && now_ns < history->due_ns + spacing_ns / 2;

        history->due_ns = (on_time ? history->due_ns : now_ns) + spacing_ns;
        add_step(history, now_ns);
    }
    return window;
}
