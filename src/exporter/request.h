// SPDX-License-Identifier: MIT
// One HTTP request, as the routes see it, and their reply to it.
#pragma once

#include "exporter/page.h"

#define REQUEST_MAX_PARAMETERS 8

enum method {
    METHOD_OTHER = 0,
    METHOD_GET = 1 << 0, // or HEAD
    METHOD_POST = 1 << 1,
    METHOD_DELETE = 1 << 2,
};

struct parameter {
    const char *name;
    const char *value;
};

// The body is `head`, then the page if there is one.
struct reply {
    unsigned int status; // 0 until there is a reply
    const char *content_type;
    struct buffer head;
    struct page *page;       // borrowed
    const char *header_name; // of one more header, or NULL
    char header_value[128];
};

// The strings are decoded, can hold any byte but NUL, and last until the reply is sent.
struct request {
    enum method method;
    const char *path;
    unsigned int nr_parameters; // can exceed the array
    struct parameter parameters[REQUEST_MAX_PARAMETERS];
    const char *origin; // headers, or NULL
    const char *content_type;
    bool accepts_gzip;
    struct reply reply;
};

// Replaces any earlier reply.
void reply_begin(struct request *, unsigned int status, const char *content_type);
void reply_header(struct request *, const char *name, const char *format, ...) PRINTF(3, 4);
// NULL, for a page that could not be made, fails the reply.
void reply_page(struct request *, struct page *);

// {"error": ...} under /api, and plain text elsewhere.
void reply_error(struct request *, unsigned int status, const char *format, ...) PRINTF(3, 4);

void reply_release(struct reply *);
