// SPDX-License-Identifier: MIT
// A connection to a daemon's JSON API.
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

#define CLIENT_CONNECT_TIMEOUT_S 10L
#define CLIENT_SILENCE_TIMEOUT_S 20L // longer than the daemon waits for a collection
#define CLIENT_MAX_ANSWER_BYTES (256U << 20)

DEFINE_CLEANUP(json_t *, json_decref)

// Any of them may be NULL. The strings must outlive the client.
struct client_settings {
    const char *url;
    const char *ca_file;
    const char *cert_file;
    const char *key_file;
    const char *user;
    const char *password_file;
};

struct client;

// Does not connect yet. May ask for the password on the terminal.
int client_open(const struct client_settings *, struct client **, struct error *);
void client_close(struct client *);
DEFINE_CLEANUP(struct client *, client_close)

// The answer is an object that the caller owns; pass NULL to ignore it. Fails with -ENOTCONN if
// nothing answers, -ENOENT for a 404, -ECANCELED if called off, and otherwise mostly -EPROTO.
int client_call(struct client *, const char *method, json_t **answer, struct error *,
                const char *path_format, ...) PRINTF(5, 6);

// `poll` is called at least once a second during a call, which it calls off by returning true.
void client_set_poll(struct client *, bool (*poll)(void *context), void *context);

// Text as part of a URL, to be freed. NULL if memory runs out.
char *client_escape(struct client *, const char *text);

// It holds no credentials.
const char *client_url(const struct client *);
// Whether the address is a loopback one, or the last call ended at an address of this machine.
bool client_is_local(const struct client *);
