// SPDX-License-Identifier: MIT
// The routes without a network: what they reuse, and what they do when memory runs out.
#include "exporter/api.h"
#include "exporter/routes.h"
#include "support/allocation.h"
#include "support/rig.h"

#define SCENARIO "domains: [{name: web, vcpus: 2, rates: " RIG_RATES "}]"
#define CONFIG "{per_vcpu: true, groups: [l1d, memory]}"

static struct routes routes;
static struct view current;

static int look(void *context, struct view *view)
{
    (void)context;
    *view = current;
    return 0;
}

static void publish(struct rig *rig)
{
    rig_run(rig, NS_PER_S);
    current.snapshot = rig->snapshot;
    current.version++;
}

static struct reply get(const char *path)
{
    struct request request = {.method = METHOD_GET, .path = path};

    routes_handle(&routes, &request);
    return request.reply;
}

// NULL if the server would close the connection instead.
static char *get_text(const char *path)
{
    struct reply reply = get(path);
    char *text = NULL;

    if (!reply.head.failed)
        assert_true(asprintf(&text, "%.*s%.*s", (int)reply.head.size, reply.head.data,
                             reply.page ? (int)reply.page->bytes.size : 0,
                             reply.page ? reply.page->bytes.data : "") > 0);
    reply_release(&reply);
    return text;
}

TEST(a_page_is_shared_until_the_snapshot_changes_and_kept_for_its_readers)
{
    static const char *const paths[] = {"/metrics", "/api/v1/domains"};
    RIG(rig, SCENARIO, CONFIG);

    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        struct reply first, second, third;

        publish(rig);
        first = get(paths[i]);
        second = get(paths[i]);
        assert_ptr_equal(first.page, second.page);
        publish(rig);
        third = get(paths[i]);
        assert_ptr_not_equal(first.page, third.page);
        reply_release(&first);
        assert_int_equal(page_retired_bytes(), second.page->bytes.size);
        reply_release(&second);
        assert_int_equal(page_retired_bytes(), 0);
        reply_release(&third);
    }
}

TEST(a_page_that_nobody_asks_for_is_freed)
{
    RIG(rig, SCENARIO, CONFIG);
    uint64_t expires_ns;

    publish(rig);
    routes_expire(&routes, UINT64_MAX);
    free(get_text("/metrics"));
    expires_ns = routes_expire(&routes, 0);
    routes_expire(&routes, expires_ns - 1);
    assert_non_null(routes.metrics[0].page);
    assert_true(routes_expire(&routes, expires_ns) == UINT64_MAX);
    assert_null(routes.metrics[0].page);
}

TEST(without_memory_a_response_is_whole_or_not_sent_and_the_next_is_whole)
{
    static const char *const paths[] = {"/metrics",     "/api/v1/host",   "/api/v1/domains/web",
                                        "/api/v1/cpus", "/api/v1/events", "/api/v1/domains",
                                        "/api/nonesuch"};
    RIG(rig, SCENARIO, CONFIG);

    publish(rig);
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        CLEANUP(free) char *whole = get_text(paths[i]);
        size_t refused = 0;

        for (size_t n = 1;; n++) {
            CLEANUP(free) char *text = NULL, *next = NULL;

            current.version++;
            routes_expire(&routes, UINT64_MAX);
            allocation_fail_nth(n);
            text = get_text(paths[i]);
            if (!allocation_failed())
                break;
            refused += !text;
            assert_string_equal(text ? text : whole, whole);
            next = get_text(paths[i]);
            assert_string_equal(next, whole);
        }
        assert_true(refused > 0);
    }
}

int main(void)
{
    static const struct routes_ops ops = {.look = look};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_page_is_shared_until_the_snapshot_changes_and_kept_for_its_readers),
        cmocka_unit_test(a_page_that_nobody_asks_for_is_freed),
        cmocka_unit_test(without_memory_a_response_is_whole_or_not_sent_and_the_next_is_whole),
    };

    routes.ops = &ops;
    json_set_alloc_funcs(malloc, free); // so that jansson's allocations fail too
    return cmocka_run_group_tests(tests, NULL, NULL);
}
