// SPDX-License-Identifier: MIT
// What the server's loop (http.c) and its handling of one request (http-exchange.c) share.
#pragma once

#include <microhttpd.h>

#include "exporter/connections.h"
#include "exporter/http.h"

struct http_server {
    struct routes *routes;
    struct auth *auth;
    struct tls *tls;     // NULL: plain HTTP
    uint64_t generation; // of the settings
    struct connections connections;
    bool resumed; // libmicrohttpd has work, which neither its descriptor nor its timeout shows
};

// A connection, and the request on it.
struct client {
    struct connection connection;
    struct http_server *server;
    struct MHD_Connection *handle;
    struct tls *tls;
    uint64_t admitted_generation;

    enum {
        STAGE_HEADERS,
        STAGE_BODY,
        STAGE_HASHING,
        STAGE_ROUTED,
    } stage;
    bool target_has_nul;
    bool must_close;
    size_t body_bytes;
    struct request request;
    struct buffer gzip_before, gzip_after;
};

// libmicrohttpd's callbacks, in the order of their calls.
void *exchange_begin(void *, const char *target, struct MHD_Connection *);
enum MHD_Result exchange_advance(void *, struct MHD_Connection *, const char *path,
                                 const char *method, const char *version, const char *body,
                                 size_t *body_bytes, void **context);
void exchange_end(void *, struct MHD_Connection *, void **context, enum MHD_RequestTerminationCode);

// Takes a client that is suspended.
void exchange_resume(void *context);
