// SPDX-License-Identifier: MIT
// Keeps connections in one list for each phase. A phase has one timeout, so its list stays sorted.
#include "exporter/connections.h"

#include <stddef.h>
#include <sys/socket.h>

#include "base/macros.h"

static const uint64_t timeouts_ns[PHASE_CLOSED] = {
    [PHASE_READING] = CONNECTION_READ_NS,
    [PHASE_SENDING] = CONNECTION_SEND_NS,
    [PHASE_IDLE] = CONNECTION_IDLE_NS,
};

void connections_init(struct connections *all)
{
    for (enum phase phase = 0; phase < PHASE_CLOSED; phase++) {
        TAILQ_INIT(&all->lists[phase]);
        all->counts[phase] = 0;
    }
}

unsigned int connections_count(const struct connections *all)
{
    unsigned int count = 0;

    for (enum phase phase = 0; phase < PHASE_CLOSED; phase++)
        count += all->counts[phase];
    return count;
}

void connections_move(struct connections *all, struct connection *connection, enum phase phase)
{
    if (connection->phase != PHASE_CLOSED) {
        TAILQ_REMOVE(&all->lists[connection->phase], connection, link);
        all->counts[connection->phase]--;
    }
    connection->phase = phase;
    if (phase != PHASE_CLOSED) {
        TAILQ_INSERT_TAIL(&all->lists[phase], connection, link);
        all->counts[phase]++;
        connection->deadline_ns = clock_now_ns() + timeouts_ns[phase];
    }
}

void connections_close(struct connections *all, struct connection *connection)
{
    // Otherwise the kernel would go on holding what a stuck reader has not taken.
    static const struct linger discard = {.l_onoff = 1};

    if (connection->phase == PHASE_SENDING)
        setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &discard, sizeof(discard));
    shutdown(connection->fd, SHUT_RDWR);
    connections_move(all, connection, PHASE_CLOSED);
}

// A flood of one kind fills one list, so it pushes out only its own.
bool connections_make_room(struct connections *all)
{
    enum phase fullest = PHASE_IDLE;

    for (enum phase phase = 0; phase < PHASE_WAITING; phase++)
        if (all->counts[phase] > all->counts[fullest])
            fullest = phase;
    if (!all->counts[fullest])
        return false;
    connections_close(all, TAILQ_FIRST(&all->lists[fullest]));
    return true;
}

uint64_t connections_expire(struct connections *all, uint64_t now_ns)
{
    uint64_t next_ns = UINT64_MAX;

    for (enum phase phase = 0; phase < PHASE_WAITING; phase++) {
        struct connection *oldest;

        while ((oldest = TAILQ_FIRST(&all->lists[phase])) && oldest->deadline_ns <= now_ns)
            connections_close(all, oldest);
        if (oldest)
            next_ns = MIN(next_ns, oldest->deadline_ns);
    }
    return next_ns;
}
