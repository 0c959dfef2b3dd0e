// SPDX-License-Identifier: MIT
// The cache of domains' names, against a xenstore that this file stands in for. It covers the races
// that the lab cannot stage; its watches never fire.

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "hv-interface/xen/names.h"
#include "hv-interface/xen/store.h"

#define DOMIDS 4
#define POLL_US 1000
#define MAX_POLLS 60000

static const char *_Atomic nodes[DOMIDS];
static atomic_bool running, hung;
static atomic_int reads, watches;

static struct names *names;
static struct hv_domain domains[DOMIDS], listed[DOMIDS];
static uint64_t generations[DOMIDS];

struct xs_handle *store_open(bool store_domain)
{
    (void)store_domain;
    return running ? (struct xs_handle *)nodes : NULL;
}

int store_read(struct xs_handle *store, uint16_t domid, char **name)
{
    (void)store;
    while (hung)
        usleep(POLL_US);
    reads++;
    *name = nodes[domid] ? strdup(nodes[domid]) : NULL;
    return 0;
}

int store_watch(struct xs_handle *store, uint16_t domid)
{
    (void)store, (void)domid;
    watches++;
    return 0;
}

int store_unwatch(struct xs_handle *store, uint16_t domid)
{
    (void)store, (void)domid;
    watches--;
    return 0;
}

int store_next_change(struct xs_handle *store, uint16_t *domid)
{
    (void)store, (void)domid;
    return 0;
}

int xs_fileno(struct xs_handle *h)
{
    (void)h;
    return -1;
}

void xs_close(struct xs_handle *xsh)
{
    (void)xsh;
}

#define eventually(condition)                                                                      \
    for (int polls = 0; !(condition); usleep(POLL_US))                                             \
    assert_true(++polls < MAX_POLLS)

// Lists the first `count` domains, and returns how many came back.
static size_t resolve(size_t count)
{
    struct names_query query = {.domains = listed, .generations = generations, .count = count};

    memcpy(listed, domains, sizeof(domains));
    assert_int_equal(names_resolve(names, &query), 0);
    return query.count;
}

static bool named(size_t index, const char *name)
{
    return listed[index].name && !strcmp(listed[index].name, name);
}

static int setup(void **state)
{
    static const char *const first_names[DOMIDS] = {"Domain-0", "a", "b", NULL};

    (void)state;
    for (uint16_t domid = 0; domid < DOMIDS; domid++) {
        domains[domid] = (struct hv_domain){.domid = domid, .cpu_ns = 1};
        generations[domid] = domid + 1U;
        nodes[domid] = first_names[domid];
    }
    running = true;
    reads = watches = 0;
    return names_new(&names);
}

static int teardown(void **state)
{
    (void)state;
    names_free(names);
    return 0;
}

static void names_are_read_once_and_watches_end_with_their_domains(void **state)
{
    (void)state;
    for (int i = 0; i < 10; i++)
        eventually(resolve(DOMIDS) == DOMIDS && named(2, "b") && reads == DOMIDS);
    assert_null(listed[3].name);
    assert_int_equal(watches, DOMIDS);

    resolve(1);
    eventually(watches == 1);
}

static void a_reused_domid_never_shows_the_old_name(void **state)
{
    (void)state;
    eventually(resolve(3) == 3 && named(2, "b"));
    nodes[1] = "c";
    nodes[2] = NULL;
    generations[1] = 9;
    domains[2].uuid[0] = 1;

    resolve(3);
    assert_false(named(1, "a"));
    assert_null(listed[2].name);
    eventually(resolve(3) == 3 && named(1, "c"));
}

static void a_domain_under_construction_waits_for_its_name(void **state)
{
    (void)state;
    domains[1].cpu_ns = 0;
    nodes[1] = NULL;
    assert_int_equal(resolve(3), 2);
    assert_int_equal(listed[1].domid, 2);

    nodes[1] = "new";
    eventually(resolve(3) == 3);
    assert_true(named(1, "new"));
}

static void one_that_never_gets_a_name_is_listed_in_the_end(void **state)
{
    (void)state;
    domains[3].cpu_ns = 0;
    assert_int_equal(resolve(DOMIDS), 3);
    eventually(resolve(DOMIDS) == DOMIDS);
}

static void names_arrive_when_xenstored_starts_or_recovers(void **state)
{
    (void)state;
    running = false;
    assert_int_equal(resolve(2), 2);
    assert_null(listed[1].name);
    running = true;
    eventually(resolve(2) == 2 && named(1, "a"));

    hung = true;
    assert_int_equal(resolve(3), 3);
    assert_true(named(1, "a") && !listed[2].name);
    hung = false;
    eventually(resolve(3) == 3 && named(2, "b"));
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(names_are_read_once_and_watches_end_with_their_domains),
        TEST(a_reused_domid_never_shows_the_old_name),
        TEST(a_domain_under_construction_waits_for_its_name),
        TEST(one_that_never_gets_a_name_is_listed_in_the_end),
        TEST(names_arrive_when_xenstored_starts_or_recovers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
