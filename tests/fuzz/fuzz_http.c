// SPDX-License-Identifier: MIT
// Any bytes from a client, through libmicrohttpd, the header and query parsers, authentication and
// the routes. The connection always ends, and each JSON body parses. An input of odd size meets a
// server that wants a password.
#include <crypt.h>
#include <stdio.h>

#include "exporter/api.h"
#include "exporter/http.h"
#include "support/rig.h"

#define MAX_INPUT_BYTES 50000 // fits a socket's buffer
#define PATIENCE_NS NS_PER_MS

static struct routes routes;
static struct rig *rig;
static struct measure_request asked;
static struct http_settings *open_door, *locked_door;

static int look(void *context, struct view *view)
{
    (void)context;
    view->snapshot = rig->snapshot;
    view->version++;
    return 0;
}

static int measure(void *context, const struct measure_request *request)
{
    (void)context;
    asked = *request;
    return 0;
}

static void set_up(void)
{
    static const struct routes_ops ops = {look, measure, http_replied};
    struct error error;

    rig = rig_open(
        "domains: [{name: web, rates: {cpu_cycles: 2e9, inst_retired: 1e9}}, {name: web}]", "");
    rig_run(rig, NS_PER_S);
    routes.ops = &ops;
    open_door = calloc(1, sizeof(*open_door));
    locked_door = calloc(1, sizeof(*locked_door));
    http_claim_descriptors();
    if (!open_door || !locked_door || http_start(&routes, &error) < 0)
        abort();
    locked_door->auth = (struct auth_settings){1, {{.name = "a"}}};
    memcpy(locked_door->auth.users[0].hash, crypt("b", "$2y$04$abcdefghijklmnopqrstuu"),
           AUTH_HASH_BYTES);
}

static void check_json(const struct buffer *received)
{
    const char *end = received->data + received->size;
    const char *body = memmem(received->data, received->size, "\r\n\r\n{", 5);
    json_t *document;

    if (!body)
        return;
    body += 4;
    document = json_loadb(body, (size_t)(end - body), JSON_DISABLE_EOF_CHECK, NULL);
    if (!document)
        abort();
    json_decref(document);
}

// Returns false once the server has closed the connection.
static bool receive(int fd, struct buffer *received)
{
    char bytes[4096];
    ssize_t count;

    while ((count = read(fd, bytes, sizeof(bytes))) > 0)
        buffer_add(received, bytes, (size_t)count);
    return count < 0 && errno == EAGAIN;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct sockaddr address = {.sa_family = AF_UNIX};
    struct buffer received = {0};
    struct error error;
    int pair[2];

    if (!rig)
        set_up();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) < 0 ||
        http_configure(size % 2 ? locked_door : open_door, NULL, 0, &error) < 0 ||
        write(pair[0], data, MIN(size, MAX_INPUT_BYTES)) < 0)
        abort();
    http_add_client(pair[1], &address, sizeof(address));
    for (unsigned int step = 0; receive(pair[0], &received); step++) {
        struct measure_answer answer = {.tag = asked.tag};

        // Once the input has been read, or libmicrohttpd would miss the end behind it.
        if (step >= 2)
            shutdown(pair[0], SHUT_WR);
        asked.tag = 0;
        if (answer.tag)
            routes_measured(&routes, &answer, rig->snapshot);
        http_step(-1, step < 8 ? 0 : clock_now_ns() + PATIENCE_NS);
    }
    close(pair[0]);
    if (received.size)
        check_json(&received);
    buffer_release(&received);
    return 0;
}
