// SPDX-License-Identifier: MIT
// The table of routes, the handlers that answer from the latest snapshot, and their cache.
#include "exporter/routes.h"

#include <microhttpd.h>
#include <stdio.h>

#include "exporter/api.h"
#include "exporter/prometheus.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

bool routes_look(struct routes *routes, struct request *request)
{
    int result = routes->ops->look(routes->context, &routes->view);

    if (result < 0) {
        reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "cannot read the snapshot: %s",
                    strerror(-result));
        return false;
    }
    return true;
}

static bool look_for_snapshot(struct routes *routes, struct request *request)
{
    if (!routes_look(routes, request))
        return false;
    if (!routes->view.snapshot)
        reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "nothing has been collected yet");
    return routes->view.snapshot;
}

bool routes_parse_query(struct request *request, unsigned int keys, struct query *query)
{
    struct error error;

    if (query_parse(request, keys, query, &error) == 0)
        return true;
    reply_error(request, MHD_HTTP_BAD_REQUEST, "%s", error.text);
    return false;
}

bool routes_find_domain(struct request *request, const struct snapshot *snapshot,
                        const struct query *query)
{
    static const char *const keys[] = {
        [BY_DOMID] = "domid", [BY_NAME] = "name", [BY_UUID] = "UUID"};
    const struct snapshot_domain *domains = snapshot_at(snapshot, snapshot->domains.offset);
    unsigned int matches = 0, domids[2];

    for (uint32_t i = 0; i < snapshot->domains.count && matches < ARRAY_SIZE(domids); i++)
        if (query_wants_domain(query, snapshot, &domains[i]))
            domids[matches++] = domains[i].domid;
    if (!matches)
        reply_error(request, MHD_HTTP_NOT_FOUND, "no domain has the %s \"%s\"", keys[query->by],
                    query->domain);
    else if (matches > 1)
        reply_error(request, MHD_HTTP_CONFLICT,
                    "domains %u and %u share the %s \"%s\"; use a domid", domids[0], domids[1],
                    keys[query->by], query->domain);
    return matches == 1;
}

// Returns whether the page must be rendered, having freed the outdated one to make room.
static bool drop_if_outdated(const struct routes *routes, struct cached_page *cached)
{
    if (cached->version != routes->view.version)
        page_retire(TAKE(cached->page));
    cached->version = routes->view.version;
    cached->expires_ns = clock_now_ns() + ROUTES_KEEP_NS;
    return !cached->page;
}

static uint64_t expire_page(struct cached_page *cached, uint64_t now_ns, uint64_t next_ns)
{
    if (cached->expires_ns <= now_ns)
        page_retire(TAKE(cached->page));
    return cached->page ? MIN(next_ns, cached->expires_ns) : next_ns;
}

uint64_t routes_expire(struct routes *routes, uint64_t now_ns)
{
    uint64_t next_ns = routes_expire_waiting(routes, now_ns);

    for (size_t i = 0; i < ARRAY_SIZE(routes->documents); i++)
        next_ns = expire_page(&routes->documents[i], now_ns, next_ns);
    for (size_t i = 0; i < ARRAY_SIZE(routes->metrics); i++)
        next_ns = expire_page(&routes->metrics[i], now_ns, next_ns);
    return next_ns;
}

static void route_metrics(struct routes *routes, struct request *request, const char *rest)
{
    struct cached_page *cached = &routes->metrics[request->accepts_gzip];
    struct buffer text = {0};

    (void)rest;
    if (!routes_look(routes, request))
        return;
    reply_begin(request, MHD_HTTP_OK, PROMETHEUS_CONTENT_TYPE);
    prometheus_write_health(&request->reply.head, &routes->view);
    if (!routes->view.snapshot)
        return;
    if (drop_if_outdated(routes, cached)) {
        buffer_expect(&text, routes->scrape_bytes);
        prometheus_write_snapshot(&text, routes->view.snapshot);
        routes->scrape_bytes = text.size;
        cached->page = page_new(&text, request->accepts_gzip);
    }
    reply_page(request, cached->page);
}

// The entry that holds this request's document, or else the one to put it in; NULL without memory.
static struct cached_page *find_document(struct routes *routes, const struct request *request,
                                         const struct query *query)
{
    struct cached_page *cached;
    struct buffer key = {0};

    buffer_printf(&key, "%d %d %d %zd %s%s", request->accepts_gzip, query->detail, query->by,
                  query->metrics ? (ssize_t)strlen(query->metrics) : -1,
                  query->metrics ? query->metrics : "", request->path);
    if (key.failed)
        return NULL;
    for (size_t i = 0; i < ARRAY_SIZE(routes->documents); i++) {
        cached = &routes->documents[i];
        if (cached->key.size == key.size && !memcmp(cached->key.data, key.data, key.size)) {
            buffer_release(&key);
            return cached;
        }
    }
    cached = &routes->documents[routes->next_document++ % ARRAY_SIZE(routes->documents)];
    buffer_release(&cached->key);
    cached->key = key;
    cached->version = 0;
    return cached;
}

static void serve_document(struct routes *routes, struct request *request, api_writer *write,
                           unsigned int keys, struct query query)
{
    struct cached_page *cached;
    struct buffer text = {0};

    if (!routes_parse_query(request, keys, &query) || !look_for_snapshot(routes, request))
        return;
    if (query.domain && !routes_find_domain(request, routes->view.snapshot, &query))
        return;
    cached = find_document(routes, request, &query);
    if (cached && drop_if_outdated(routes, cached)) {
        write(&text, routes->view.snapshot, &query);
        cached->page = page_new(&text, request->accepts_gzip);
    }
    reply_begin(request, MHD_HTTP_OK, API_CONTENT_TYPE);
    api_write_opening(&request->reply.head, &routes->view);
    reply_page(request, cached ? cached->page : NULL);
}

static void route_domains(struct routes *routes, struct request *request, const char *rest)
{
    (void)rest;
    serve_document(routes, request, api_write_domains, QUERY_DETAIL | QUERY_METRICS,
                   (struct query){.detail = DETAIL_METRICS});
}

static void route_domain(struct routes *routes, struct request *request, const char *rest)
{
    serve_document(routes, request, api_write_domain, QUERY_DETAIL | QUERY_METRICS | QUERY_BY,
                   (struct query){.detail = DETAIL_VCPUS, .domain = rest});
}

static void route_cpus(struct routes *routes, struct request *request, const char *rest)
{
    (void)rest;
    serve_document(routes, request, api_write_cpus, QUERY_DETAIL | QUERY_METRICS,
                   (struct query){.detail = DETAIL_EVENTS});
}

static void route_events(struct routes *routes, struct request *request, const char *rest)
{
    (void)rest;
    serve_document(routes, request, api_write_events, 0, (struct query){0});
}

static void route_host(struct routes *routes, struct request *request, const char *rest)
{
    (void)rest;
    if (!routes_parse_query(request, 0, &(struct query){0}) || !routes_look(routes, request))
        return;
    reply_begin(request, MHD_HTTP_OK, API_CONTENT_TYPE);
    api_write_host(&request->reply.head, &routes->view);
}

static void route_ready(struct routes *routes, struct request *request, const char *rest)
{
    (void)rest;
    if (!look_for_snapshot(routes, request))
        return;
    reply_begin(request, MHD_HTTP_OK, PLAIN_TEXT);
    buffer_add_text(&request->reply.head, "xenpmud is ready.\n");
}

// A route has a handler, or else is a static asset: terminated text with its type.
static const struct route {
    const char *path; // a final '*' stands for any text
    unsigned int methods;
    route_handler *handler;
    const char *content_type;
    const char *asset;
} table[] = {
    {"/metrics", METHOD_GET, .handler = route_metrics},
    {"/api/v1/host", METHOD_GET, .handler = route_host},
    {"/api/v1/domains", METHOD_GET, .handler = route_domains},
    {"/api/v1/domains/*", METHOD_GET, .handler = route_domain},
    {"/api/v1/cpus", METHOD_GET, .handler = route_cpus},
    {"/api/v1/events", METHOD_GET, .handler = route_events},
    {"/api/v1/measurements", METHOD_POST, .handler = route_measurements},
    {"/api/v1/measurements/*", METHOD_GET | METHOD_POST | METHOD_DELETE,
     .handler = route_measurement},
    {"/-/ready", METHOD_GET, .handler = route_ready},
    {"/-/healthy", METHOD_GET, .content_type = PLAIN_TEXT, .asset = "xenpmud is healthy.\n"},
    {"/", METHOD_GET, .handler = route_web},
    {"/web/*", METHOD_GET, .handler = route_web},
};

// What follows the route's prefix in `path`, or NULL if it is another route's.
static const char *match(const struct route *route, const char *path)
{
    size_t length = strcspn(route->path, "*");

    if (strncmp(path, route->path, length) != 0 || (!route->path[length] && path[length]))
        return NULL;
    return path + length;
}

static void refuse_method(const struct route *route, struct request *request)
{
    const char *get = route->methods & METHOD_GET ? ", GET, HEAD" : "";
    const char *post = route->methods & METHOD_POST ? ", POST" : "";
    const char *delete = route->methods & METHOD_DELETE ? ", DELETE" : "";
    char list[sizeof(", GET, HEAD, POST, DELETE")];

    snprintf(list, sizeof(list), "%s%s%s", get, post, delete);
    reply_error(request, MHD_HTTP_METHOD_NOT_ALLOWED, "this route takes only %s", list + 2);
    reply_header(request, MHD_HTTP_HEADER_ALLOW, "%s", list + 2);
}

void routes_handle(struct routes *routes, struct request *request)
{
    for (const struct route *route = table; route < table + ARRAY_SIZE(table); route++) {
        const char *rest = match(route, request->path);

        if (!rest)
            continue;
        if (!(route->methods & request->method)) {
            refuse_method(route, request);
        } else if (route->handler) {
            route->handler(routes, request, rest);
        } else {
            reply_begin(request, MHD_HTTP_OK, route->content_type);
            buffer_add_text(&request->reply.head, route->asset);
        }
        return;
    }
    reply_error(request, MHD_HTTP_NOT_FOUND, "no such route; try /metrics or /api/v1/domains");
}
