// SPDX-License-Identifier: MIT
// Basic authentication against bcrypt hashes. A thread does the hashing, and credentials that were
// right once are remembered, so that failed logins never delay a client that has logged in.
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#include "base/error.h"

#define AUTH_MAX_USERS 64
#define AUTH_MAX_NAME_BYTES 127
#define AUTH_HASH_BYTES 60
#define AUTH_MAX_COST 16
#define AUTH_MAX_HEADER_BYTES 512
#define AUTH_MAX_WAITING 256
#define AUTH_MAX_WAITING_PER_ADDRESS 128

// Plain data. With no users, everybody is let in.
struct auth_settings {
    unsigned int nr_users;
    struct auth_user {
        char name[AUTH_MAX_NAME_BYTES + 1];
        char hash[AUTH_HASH_BYTES + 1];
    } users[AUTH_MAX_USERS];
};

enum auth_verdict {
    AUTH_GRANTED,
    AUTH_DENIED,
    AUTH_WAITING,
    AUTH_BUSY, // too many are waiting
};

// Lasts as long as the process.
struct auth;

// `hashed` is called, from auth_collect(), for each waiter whose password has been tried.
int auth_start(void (*hashed)(void *waiter), struct auth **, struct error *);
void auth_configure(struct auth *, const struct auth_settings *);

// `header` is the value of Authorization, or NULL. With a NULL waiter, which is how to ask again
// after `hashed`, credentials that are not known to be right are denied.
enum auth_verdict auth_check(struct auth *, const char *header, const struct sockaddr *client,
                             void *waiter);

// Call auth_collect() when this is readable.
int auth_fd(const struct auth *);
void auth_collect(struct auth *);
