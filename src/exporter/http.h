// SPDX-License-Identifier: MIT
// The HTTP server: one thread that never blocks on a client. A process has one, for all its life.
#pragma once

#include "exporter/auth.h"
#include "exporter/routes.h"
#include "exporter/tls.h"

#define HTTP_MAX_LISTENERS 8
#define HTTP_MAX_HEADER_BYTES (32U << 10) // libmicrohttpd's notes on them count too
#define HTTP_MAX_BODY_BYTES 1024          // which no route reads
// Past this much outdated text that slow readers hold on to, the slowest are cut off.
#define HTTP_MAX_RETIRED_BYTES (64U << 20)

struct http_settings {
    struct auth_settings auth;
    struct tls_settings tls;
};

// Fits the limit on descriptors and the number of connections to each other. Call it first.
void http_claim_descriptors(void);

// Opens all that the server needs, other than connections.
int http_start(struct routes *, struct error *);

// Takes the listening sockets, and closes the previous ones. Connections stay open, and their next
// request is held to the new settings.
int http_configure(const struct http_settings *, const int *listeners, unsigned int count,
                   struct error *);

// Takes a connected socket.
void http_add_client(int fd, const struct sockaddr *address, socklen_t length);

// Waits until there is work, `fd` is readable or the deadline passes, then does the work.
// Returns whether `fd` is readable.
bool http_step(int fd, uint64_t deadline_ns);

// For routes_ops.
void http_replied(struct request *);
