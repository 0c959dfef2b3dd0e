// SPDX-License-Identifier: MIT
// The routes under /api/v1/measurements. Each request waits for the privileged process's answer.
#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <strings.h>

#include "exporter/api.h"
#include "exporter/routes.h"

#define ID_BYTES sizeof(((struct measure_request *)0)->id)

// A page on any site can make a browser send a POST. The browser then adds an Origin header or, if
// it is old, at least gives one of a form's types. Our own page changes nothing.
static bool refuse_browser(struct request *request)
{
    static const char *const form_types[] = {"application/x-www-form-urlencoded",
                                             "multipart/form-data", "text/plain"};

    if (request->method == METHOD_GET)
        return false;
    if (request->origin) {
        reply_error(request, MHD_HTTP_FORBIDDEN, "a web page may not change measurements");
        return true;
    }
    for (size_t i = 0; request->content_type && i < ARRAY_SIZE(form_types); i++) {
        if (!strncasecmp(request->content_type, form_types[i], strlen(form_types[i]))) {
            reply_error(request, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                        "forms are not accepted; send no Content-Type, or application/json");
            return true;
        }
    }
    return false;
}

static void reply_failure(struct request *request, int result)
{
    switch (result) {
    case -ENOENT:
        reply_error(request, MHD_HTTP_NOT_FOUND,
                    "no such measurement: it ended or expired, or the daemon restarted");
        break;
    case -ESTALE:
        reply_error(request, MHD_HTTP_GONE,
                    "the events being counted changed during the measurement; start another");
        break;
    case -EOVERFLOW:
        reply_error(request, MHD_HTTP_GONE,
                    "too many domains were destroyed during the measurement; start another");
        break;
    case -ENOSPC:
        reply_error(request, MHD_HTTP_TOO_MANY_REQUESTS,
                    "%d measurements are open already; end one, or wait until one expires",
                    MEASURE_MAX_OPEN);
        break;
    case -EAGAIN:
        reply_error(request, MHD_HTTP_TOO_MANY_REQUESTS,
                    "too many requests for measurements; the limits are %d a second and %d at once",
                    MEASURE_MAX_PER_S, MEASURE_MAX_WAITING);
        reply_header(request, MHD_HTTP_HEADER_RETRY_AFTER, "1");
        break;
    default:
        reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "cannot collect the counts: %s",
                    strerror(-result));
    }
}

static void ask(struct routes *routes, struct request *request, const struct query *query,
                struct measure_request asked)
{
    int result = -EAGAIN;

    asked.tag = ++routes->last_tag;
    for (size_t i = 0; i < ARRAY_SIZE(routes->waiting); i++) {
        if (routes->waiting[i].request)
            continue;
        result = routes->ops->measure(routes->context, &asked);
        if (result == 0)
            routes->waiting[i] = (struct waiting_request){
                request, *query, asked, clock_now_ns() + ROUTES_MEASURE_TIMEOUT_NS};
        break;
    }
    if (result < 0)
        reply_failure(request, result);
}

void route_measurements(struct routes *routes, struct request *request, const char *rest)
{
    struct query query = {.lifetime_s = MEASURE_DEFAULT_LIFETIME_S};

    (void)rest;
    if (!refuse_browser(request) && routes_parse_query(request, QUERY_LIFETIME, &query))
        ask(routes, request, &query,
            (struct measure_request){.verb = MEASURE_START, .lifetime_s = query.lifetime_s});
}

void route_measurement(struct routes *routes, struct request *request, const char *rest)
{
    const gnutls_datum_t hex = {(unsigned char *)rest, 2 * ID_BYTES};
    unsigned int keys = QUERY_DETAIL | QUERY_METRICS | QUERY_DOMAIN | QUERY_BY;
    struct query query = {.detail = DETAIL_EVENTS};
    struct measure_request asked = {.verb = MEASURE_REPORT};
    size_t size = ID_BYTES;

    if (request->method == METHOD_POST)
        asked.verb = MEASURE_LAP;
    if (request->method == METHOD_DELETE) {
        asked.verb = MEASURE_END;
        keys = 0;
    }
    if (refuse_browser(request) || !routes_parse_query(request, keys, &query))
        return;
    if (strlen(rest) != hex.size || gnutls_hex_decode(&hex, asked.id, &size) < 0)
        reply_failure(request, -ENOENT);
    else
        ask(routes, request, &query, asked);
}

static void reply_started(struct request *request, const struct measure_answer *answer)
{
    const gnutls_datum_t bytes = {(unsigned char *)answer->id, ID_BYTES};
    char id[2 * ID_BYTES + 1];
    size_t size = sizeof(id);

    gnutls_hex_encode(&bytes, id, &size);
    reply_begin(request, MHD_HTTP_CREATED, API_CONTENT_TYPE);
    reply_header(request, MHD_HTTP_HEADER_LOCATION, "/api/v1/measurements/%s", id);
    api_write_object(&request->reply.head, json_pack("{ss so}", "id", id, "lifetime_seconds",
                                                     api_integer(answer->lifetime_s)));
}

// Several can match: a guest that rebooted meanwhile is two domains with one name.
static bool is_reported(struct request *request, const struct snapshot *snapshot,
                        const struct query *query)
{
    if (!query->domain || routes_find_domain(request, snapshot, query))
        return true;
    return request->reply.status == MHD_HTTP_CONFLICT;
}

static void reply_report(struct routes *routes, struct request *request, const struct query *query,
                         const struct snapshot *snapshot)
{
    struct buffer text = {0};
    struct page *page;
    struct view view;

    if (!routes_look(routes, request) || !is_reported(request, snapshot, query))
        return;
    view = routes->view;
    view.snapshot = snapshot;
    view.age_ns = clock_now_ns() - snapshot->taken_ns;
    reply_begin(request, MHD_HTTP_OK, API_CONTENT_TYPE);
    api_write_opening(&request->reply.head, &view);
    api_write_measurement(&text, snapshot, query);
    page = page_new(&text, request->accepts_gzip);
    reply_page(request, page);
    page_retire(page);
}

static void finish(struct routes *routes, struct waiting_request *waiting,
                   const struct measure_answer *answer, const struct snapshot *snapshot)
{
    struct request *request = TAKE(waiting->request);

    if (answer->result < 0)
        reply_failure(request, answer->result);
    else if (waiting->asked.verb == MEASURE_START)
        reply_started(request, answer);
    else if (waiting->asked.verb == MEASURE_END)
        reply_begin(request, MHD_HTTP_NO_CONTENT, NULL);
    else if (!snapshot)
        reply_failure(request, -ENOMEM);
    else
        reply_report(routes, request, &waiting->query, snapshot);
    routes->ops->replied(request);
}

void routes_measured(struct routes *routes, const struct measure_answer *answer,
                     const struct snapshot *snapshot)
{
    struct measure_request end = {.verb = MEASURE_END};

    for (size_t i = 0; i < ARRAY_SIZE(routes->waiting); i++) {
        if (routes->waiting[i].request && routes->waiting[i].asked.tag == answer->tag) {
            finish(routes, &routes->waiting[i], answer, snapshot);
            return;
        }
    }
    // Nobody will learn the id of a measurement that started after its request timed out.
    if (answer->result == 0 && answer->lifetime_s) {
        memcpy(end.id, answer->id, ID_BYTES);
        routes->ops->measure(routes->context, &end);
    }
}

uint64_t routes_expire_waiting(struct routes *routes, uint64_t now_ns)
{
    uint64_t next_ns = UINT64_MAX;

    for (size_t i = 0; i < ARRAY_SIZE(routes->waiting); i++) {
        struct waiting_request *waiting = &routes->waiting[i];

        if (waiting->request && waiting->deadline_ns <= now_ns)
            finish(routes, waiting, &(struct measure_answer){.result = -ETIMEDOUT}, NULL);
        if (waiting->request)
            next_ns = MIN(next_ns, waiting->deadline_ns);
    }
    return next_ns;
}
