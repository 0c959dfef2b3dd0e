// SPDX-License-Identifier: MIT
// One request's way through its limits, TLS policy, authentication and route, to its response.
#include <strings.h>

#include "exporter/http-private.h"

#define BLANKS " \t"

static const char *header_of(const struct client *client, const char *name)
{
    return MHD_lookup_connection_value(client->handle, MHD_HEADER_KIND, name);
}

static void enter(struct client *client, enum phase phase)
{
    if (client->connection.phase != PHASE_CLOSED && client->connection.phase != phase)
        connections_move(&client->server->connections, &client->connection, phase);
}

void *exchange_begin(void *unused, const char *target, struct MHD_Connection *handle)
{
    struct client *client =
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

    (void)unused;
    if (client) {
        enter(client, PHASE_READING);
        client->stage = STAGE_HEADERS;
        client->body_bytes = 0;
        client->target_has_nul = target && strstr(target, "%00"); // decoding would cut it short
    }
    return client;
}

void exchange_end(void *unused, struct MHD_Connection *handle, void **context,
                  enum MHD_RequestTerminationCode code)
{
    struct client *client = *context;

    (void)unused, (void)handle, (void)code;
    if (!client)
        return;
    reply_release(&client->request.reply);
    buffer_release(&client->gzip_before);
    buffer_release(&client->gzip_after);
    enter(client, PHASE_IDLE);
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    struct request *request = context;

    (void)kind;
    if (request->nr_parameters < REQUEST_MAX_PARAMETERS)
        request->parameters[request->nr_parameters] = (struct parameter){name, value ? value : ""};
    request->nr_parameters++;
    return MHD_YES;
}

static enum method method_of(const char *name)
{
    if (!strcmp(name, MHD_HTTP_METHOD_GET) || !strcmp(name, MHD_HTTP_METHOD_HEAD))
        return METHOD_GET;
    if (!strcmp(name, MHD_HTTP_METHOD_POST))
        return METHOD_POST;
    return strcmp(name, MHD_HTTP_METHOD_DELETE) ? METHOD_OTHER : METHOD_DELETE;
}

static bool accepts_gzip(const char *list)
{
    while (list && *list) {
        const char *coding = list + strspn(list, BLANKS), *end = strchrnul(coding, ',');
        const char *weight = memchr(coding, '=', (size_t)(end - coding));

        if (strcspn(coding, BLANKS ",;") == strlen("gzip") &&
            !strncasecmp(coding, "gzip", strlen("gzip")))
            return !weight || strtod(weight + 1, NULL) > 0;
        list = end + (*end == ',');
    }
    return false;
}

static void read_request(struct client *client, const char *path, const char *method)
{
    const char *length = header_of(client, MHD_HTTP_HEADER_CONTENT_LENGTH);

    client->request = (struct request){
        .method = method_of(method),
        .path = path,
        .origin = header_of(client, MHD_HTTP_HEADER_ORIGIN),
        .content_type = header_of(client, MHD_HTTP_HEADER_CONTENT_TYPE),
        .accepts_gzip = accepts_gzip(header_of(client, MHD_HTTP_HEADER_ACCEPT_ENCODING)),
    };
    MHD_get_connection_values(client->handle, MHD_GET_ARGUMENT_KIND, add_parameter,
                              &client->request);
    if (length && strtoull(length, NULL, 10) > HTTP_MAX_BODY_BYTES)
        reply_error(&client->request, 413, "a body is limited to %d bytes", HTTP_MAX_BODY_BYTES);
}

static struct MHD_IoVec part_of(const struct buffer *buffer)
{
    return (struct MHD_IoVec){buffer->data, buffer->size};
}

// The parts belong to the client, which keeps them until exchange_end().
static struct MHD_Response *make_response(struct client *client, bool gzip)
{
    struct reply *reply = &client->request.reply;
    struct MHD_IoVec parts[3] = {part_of(&reply->head)};

    if (reply->head.failed)
        return NULL;
    if (gzip) {
        if (page_frame(reply->page, &reply->head, &client->gzip_before, &client->gzip_after) < 0)
            return NULL;
        parts[0] = part_of(&client->gzip_before);
        parts[2] = part_of(&client->gzip_after);
    }
    if (reply->page)
        parts[1] = part_of(&reply->page->bytes);
    return MHD_create_response_from_iovec(parts, ARRAY_SIZE(parts), NULL, NULL);
}

static bool add_headers(const struct client *client, struct MHD_Response *response, bool gzip)
{
    const struct reply *reply = &client->request.reply;
    const char *const headers[][2] = {
        {MHD_HTTP_HEADER_CONTENT_TYPE, reply->content_type},
        {MHD_HTTP_HEADER_CONTENT_ENCODING, gzip ? "gzip" : NULL},
        {MHD_HTTP_HEADER_VARY, reply->page ? MHD_HTTP_HEADER_ACCEPT_ENCODING : NULL},
        {MHD_HTTP_HEADER_CACHE_CONTROL, "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {MHD_HTTP_HEADER_CONNECTION, client->must_close ? "close" : NULL},
        {reply->header_name, reply->header_name ? reply->header_value : NULL},
    };

    for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
        if (headers[i][1] && !MHD_add_response_header(response, headers[i][0], headers[i][1]))
            return false;
    return true;
}

// Without the memory for a whole response, closing the connection is the one honest answer.
static enum MHD_Result respond(struct client *client)
{
    const struct reply *reply = &client->request.reply;
    bool gzip = reply->page && reply->page->deflated;
    struct MHD_Response *response = make_response(client, gzip);
    enum MHD_Result result = MHD_NO;

    if (!response)
        return MHD_NO;
    if (add_headers(client, response, gzip))
        result = MHD_queue_response(client->handle, reply->status, response);
    MHD_destroy_response(response);
    enter(client, PHASE_SENDING);
    return result;
}

// A connection outlives a reload only if it would be let in now.
static bool is_admitted(struct client *client)
{
    const struct http_server *server = client->server;
    const union MHD_ConnectionInfo *info;

    if (!server->tls || client->admitted_generation == server->generation)
        return true;
    info = MHD_get_connection_info(client->handle, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    if (!client->tls || !tls_admits(server->tls, info->tls_session))
        return false;
    client->admitted_generation = server->generation;
    return true;
}

static void authenticate_and_route(struct client *client)
{
    struct request *request = &client->request;
    const struct sockaddr *address =
        MHD_get_connection_info(client->handle, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;

    if (!is_admitted(client)) {
        reply_error(request, MHD_HTTP_FORBIDDEN, "the TLS settings have changed; connect again");
        client->must_close = true;
        return;
    }
    switch (auth_check(client->server->auth, header_of(client, MHD_HTTP_HEADER_AUTHORIZATION),
                       address, client->stage == STAGE_HASHING ? NULL : client)) {
    case AUTH_WAITING:
        client->stage = STAGE_HASHING;
        break;
    case AUTH_DENIED:
        reply_error(request, MHD_HTTP_UNAUTHORIZED, "a valid user name and password are needed");
        reply_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
                     "Basic realm=\"xenpmud\", charset=\"UTF-8\"");
        break;
    case AUTH_BUSY:
        reply_error(request, MHD_HTTP_TOO_MANY_REQUESTS, "too many logins are waiting");
        reply_header(request, MHD_HTTP_HEADER_RETRY_AFTER, "1");
        break;
    case AUTH_GRANTED:
        client->stage = STAGE_ROUTED;
        if (client->target_has_nul)
            reply_error(request, MHD_HTTP_BAD_REQUEST, "a URL cannot hold %%00");
        else
            routes_handle(client->server->routes, request);
    }
}

// Called with the headers, with each part of the body, at the request's end, and after each resume.
// A response to the first call closes the connection, so only a refusal is given then.
enum MHD_Result exchange_advance(void *unused, struct MHD_Connection *handle, const char *path,
                                 const char *method, const char *version, const char *body,
                                 size_t *body_bytes, void **context)
{
    struct client *client = *context;

    (void)unused, (void)version, (void)body;
    if (!client || client->connection.phase == PHASE_CLOSED)
        return MHD_NO;
    if (client->stage == STAGE_HEADERS) {
        client->stage = STAGE_BODY;
        read_request(client, path, method);
        return client->request.reply.status ? respond(client) : MHD_YES;
    }
    if (*body_bytes) {
        client->body_bytes += *body_bytes;
        *body_bytes = 0;
        return client->body_bytes <= HTTP_MAX_BODY_BYTES ? MHD_YES : MHD_NO;
    }
    if (client->stage != STAGE_ROUTED)
        authenticate_and_route(client);
    if (client->request.reply.status)
        return respond(client);
    enter(client, PHASE_WAITING);
    MHD_suspend_connection(handle);
    return MHD_YES;
}

void exchange_resume(void *context)
{
    struct client *client = context;

    enter(client, PHASE_SENDING);
    MHD_resume_connection(client->handle);
    client->server->resumed = true;
}

void http_replied(struct request *request)
{
    exchange_resume((char *)request - offsetof(struct client, request));
}
