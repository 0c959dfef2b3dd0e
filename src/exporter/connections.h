// SPDX-License-Identifier: MIT
// Gives every connection a deadline that no trickle of bytes can put off, and makes room for a new
// one by closing an old one. A limit for each address would not do: the scraper can share its
// address with whatever misbehaves.
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

#include "base/clock.h"

#define CONNECTIONS_MAX 1024
#define CONNECTION_READ_NS (10 * NS_PER_S) // for the handshake and the whole request
#define CONNECTION_SEND_NS (60 * NS_PER_S)
#define CONNECTION_IDLE_NS (300 * NS_PER_S)

enum phase {
    PHASE_READING,
    PHASE_SENDING,
    PHASE_IDLE,
    PHASE_WAITING, // for us, so never closed from here
    PHASE_CLOSED,
};

struct connection {
    TAILQ_ENTRY(connection) link;
    enum phase phase; // starts as PHASE_CLOSED
    uint64_t deadline_ns;
    int fd; // borrowed
};

struct connections {
    TAILQ_HEAD(, connection) lists[PHASE_CLOSED]; // the oldest first
    unsigned int counts[PHASE_CLOSED];
};

void connections_init(struct connections *);
unsigned int connections_count(const struct connections *);

// Starts the phase's deadline.
void connections_move(struct connections *, struct connection *, enum phase);

// These close a connection by shutting its socket down; its owner sees that, and frees it.
void connections_close(struct connections *, struct connection *);
bool connections_make_room(struct connections *);
// Returns the next deadline, or UINT64_MAX.
uint64_t connections_expire(struct connections *, uint64_t now_ns);
