// SPDX-License-Identifier: MIT
// From batches of samples to folded stacks, by way of a file. The simulator names the domains.
#include "hv-interface/simulator.h"
#include "profiler/aggregate.h"
#include "profiler/pprof.h"
#include "profiler/recorder.h"
#include "profiler/table.h"
#include "support/texts.h"

#define OWN_DOMID 1
#define WEB_DOMID 2
#define TEXT UINT64_C(0xffff800008010000)
#define USER XEN_HPMU_MODE_user
#define KERNEL XEN_HPMU_MODE_kernel

static struct sim *sim;
static struct recorder *recorder;
static struct profile *loaded;
static uint64_t words[1024];
static size_t nr_words;
static struct error error;

static void begin(const char *const *domain)
{
    assert_int_equal(sim_open("domains: [{name: own, rates: {cycles: 1e9}}, "
                              "{name: web, rates: {cycles: 1e9}}]",
                              &sim, &error),
                     0);

    const struct recorder_request request = {sim_hv(sim), "cycles", true, domain, domain != NULL};

    assert_int_equal(recorder_new(&request, &recorder, &error), 0);
}

static void take(struct xen_hpmu_sample sample, const uint64_t *stack)
{
    sample.period = sample.period ?: 1;
    memcpy(&words[nr_words], &sample, sizeof(sample));
    nr_words += sizeof(sample) / sizeof(*words);
    for (size_t i = 0; i < sample.depth; i++)
        words[nr_words++] = stack[i];
}
#define TAKE_SAMPLE(...) take((struct xen_hpmu_sample){__VA_ARGS__}, NULL)

static void drain(void)
{
    const struct sample_batch batch = {words, nr_words * sizeof(*words), .clock_offset_ns = 1000,
                                       .own_domid = OWN_DOMID};

    assert_int_equal(recorder_add(recorder, &batch), 0);
    nr_words = 0;
}

static void expect_folded(const char *expected)
{
    char path[] = "/tmp/xenpmud-profile.XXXXXX";
    CLEANUP(free) char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    drain();
    close(mkstemp(path));
    assert_int_equal(pprof_save(recorder_finish(recorder, "00"), path, &error), 0);
    assert_int_equal(pprof_load(path, &loaded, &error), 0);
    unlink(path);
    assert_int_equal(table_print(loaded, &(struct table_request){.kind = TABLE_FOLDED}, out), 0);
    fclose(out);
    assert_string_equal(text, expected);
}

static int end(void **state)
{
    (void)state;
    profile_free(TAKE(loaded));
    recorder_free(TAKE(recorder));
    sim_close(TAKE(sim));
    return 0;
}

TEST(equal_samples_take_no_more_memory)
{
    begin(NULL);
    for (int i = 0; i < 1000; i++) {
        TAKE_SAMPLE(.domid = WEB_DOMID, .mode = KERNEL, .pc = 8, .period = (uint32_t)i + 1);
        drain();
    }
    expect_folded("web;kernel;[web:kernel] 500500\n");
    assert_int_equal(loaded->stacks.count, 1);
    assert_int_equal(loaded->stacks.items[0].samples, 1000);
}

TEST(domains_keep_the_names_they_had)
{
    begin(NULL);
    assert_int_equal(sim_destroy(sim, WEB_DOMID), 0);
    TAKE_SAMPLE(.domid = WEB_DOMID, .generation = 1, .mode = USER, .pc = 8, .period = 5);
    TAKE_SAMPLE(.domid = 9, .mode = USER, .period = 4);
    TAKE_SAMPLE(.domid = 0x7fff, .mode = XEN_HPMU_MODE_hypervisor, .period = 3);
    drain();
    assert_int_equal(sim_change(sim, "create: {name: web, domid: 2, rates: {cycles: 1e9}}", &error),
                     0);
    TAKE_SAMPLE(.domid = WEB_DOMID, .generation = 2, .mode = USER, .pc = 8, .period = 2);
    drain();
    assert_int_equal(sim_rename(sim, WEB_DOMID, "\xff;\n"), 0);
    TAKE_SAMPLE(.domid = WEB_DOMID, .generation = 3, .mode = USER);
    expect_folded("web;user;[web:user] 5\n"
                  "Domain-9;user;(unknown place) 4\n"
                  "idle;hypervisor;(unknown place) 3\n"
                  "web;user;[web#2:user] 2\n"
                  "\xef\xbf\xbd\\x3b\\x0a;user;(unknown place) 1\n");
}

TEST(other_domains_are_left_out)
{
    begin(&(const char *){"web"});
    TAKE_SAMPLE(.domid = OWN_DOMID, .mode = USER, .pc = 8);
    TAKE_SAMPLE(.domid = OWN_DOMID, .mode = XEN_HPMU_MODE_hypervisor);
    TAKE_SAMPLE(.domid = WEB_DOMID, .mode = XEN_HPMU_MODE_hypervisor);
    expect_folded("web;hypervisor;(unknown place) 1\n");
}

TEST(trampolines_and_early_vectors_do_not_decide_the_offset)
{
    const uint64_t trampoline = UINT64_C(0xfffffbfffdbf6000);

    begin(NULL);
    TAKE_SAMPLE(.domid = WEB_DOMID, .mode = KERNEL, .pc = TEXT + 0x9000, .vbar = TEXT + 0x800);
    for (uint64_t i = 0; i < 2; i++)
        TAKE_SAMPLE(.domid = WEB_DOMID, .mode = KERNEL, .pc = TEXT + 0x9000 + 4 * i,
                    .vbar = TEXT + 0x2800);
    for (uint64_t i = 0; i < 4; i++) {
        TAKE_SAMPLE(.domid = WEB_DOMID, .mode = KERNEL, .pc = trampoline + 4 * i,
                    .vbar = trampoline);
        TAKE_SAMPLE(.domid = WEB_DOMID, .mode = USER, .pc = 8, .vbar = trampoline);
    }
    expect_folded("web;kernel;[web:kernel] 7\nweb;user;[web:user] 4\n");
    assert_string_equal(profile_string(loaded, loaded->images.items[1].name), "web:kernel");
    assert_int_equal(loaded->images.items[1].vbar, TEXT + 0x2800);
}

TEST(a_kernels_stack_stops_at_user_space)
{
    begin(NULL);
    take((struct xen_hpmu_sample){.domid = WEB_DOMID, .mode = KERNEL, .pc = TEXT, .depth = 3},
         (const uint64_t[]){TEXT + 8, 0x400000, TEXT + 8});
    expect_folded("web;kernel;[web:kernel];[web:kernel] 1\n");
    assert_int_equal(loaded->locations.items[1].address, TEXT + 4);
}

static void post(uint64_t time_ns, enum task_change change, uint32_t tid, const char *name)
{
    struct tasks *tasks = recorder_tasks(recorder);
    struct task_event event = {
        .time_ns = 1000 + time_ns, .change = change, .tid = tid, .parent = 1};

    snprintf(event.name, sizeof(event.name), "%s", name);
    event.mapping =
        (struct mapping){0x1000, 0x2000, 0x100, (uint32_t)tasks_add_file(tasks, name, 1)};
    assert_int_equal(tasks_post(tasks, &event), 0);
}

static void run_at(uint64_t time_ns, uint32_t tid, uint32_t period)
{
    TAKE_SAMPLE(.domid = OWN_DOMID, .mode = USER, .pc = 0x1010, .time_ns = time_ns,
                .contextidr = tid, .period = period);
}

// Events and samples come from several CPUs, and so out of order.
TEST(a_sample_meets_the_mappings_of_its_time)
{
    begin(NULL);
    post(30, TASK_EXEC, 2, "ls");
    post(30, TASK_MAP, 2, "/absent/ls");
    post(40, TASK_EXIT, 2, "");
    post(0, TASK_EXEC, 1, "sh");
    post(0, TASK_MAP, 1, "/absent/sh");
    post(10, TASK_FORK, 2, "");
    post(50, TASK_THREAD, 3, "");
    post(51, TASK_RENAME, 3, "worker");
    post(52, TASK_MAP, 1, "/absent/plugin");
    post(70, TASK_RESET, 0, "");
    run_at(35, 2, 16);
    run_at(20, 2, 8);
    run_at(45, 2, 1);
    drain();
    run_at(60, 3, 4);
    run_at(80, 1, 2);
    expect_folded("own;user;ls;[own:/absent/ls] 16\n"
                  "own;user;sh;[own:/absent/sh] 8\n"
                  "own;user;worker;[own:/absent/plugin] 4\n"
                  "own;user;[own:user] 3\n");
    assert_int_equal(loaded->locations.items[0].address, 0x110);
}

TEST(the_oldest_mappings_make_way)
{
    struct tasks tasks = {0};
    struct task_event event = {.change = TASK_EXEC, .tid = 1};

    assert_int_equal(tasks_post(&tasks, &event), 0);
    event.change = TASK_MAP;
    for (uint64_t i = 0; i <= TASK_MAX_MAPPINGS; i++) {
        event.mapping = (struct mapping){.start = i, .limit = i + 1};
        assert_int_equal(tasks_post(&tasks, &event), 0);
    }
    assert_int_equal(tasks_advance(&tasks, 0), 0);
    assert_null(task_mapping(tasks_find(&tasks, 1), 0));
    assert_non_null(task_mapping(tasks_find(&tasks, 1), 1));
    tasks_release(&tasks);
}

// Adds `count` stacks that differ in their first `fresh` frames, and then the first again.
static void expect_full_after(uint64_t count, size_t depth, size_t fresh)
{
    CLEANUP(profile_free) struct profile *profile = profile_new();
    struct aggregate aggregate = {.profile = profile};
    struct aggregate_sample sample = {.depth = depth};

    for (uint64_t i = 0; i <= count + 2; i++) {
        for (size_t frame = 0; frame < fresh; frame++)
            sample.frames[frame].address = 1 + i % (count + 2) * fresh + frame;
        assert_true(aggregate_add(&aggregate, &sample) >= 0);
    }
    assert_int_equal(profile->simplified, 2);
    assert_int_equal(profile->stacks.count, count + 1);
    assert_int_equal(profile->stacks.items[0].samples, 2);
    aggregate_release(&aggregate);
}

TEST(a_full_profile_still_counts)
{
    expect_full_after(AGGREGATE_MAX_STACKS, 1, 1);
    expect_full_after(AGGREGATE_MAX_LOCATIONS / 32, 32, 32);
    expect_full_after(AGGREGATE_MAX_FRAMES / 32, 32, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(equal_samples_take_no_more_memory, end),
        cmocka_unit_test_teardown(domains_keep_the_names_they_had, end),
        cmocka_unit_test_teardown(other_domains_are_left_out, end),
        cmocka_unit_test_teardown(trampolines_and_early_vectors_do_not_decide_the_offset, end),
        cmocka_unit_test_teardown(a_kernels_stack_stops_at_user_space, end),
        cmocka_unit_test_teardown(a_sample_meets_the_mappings_of_its_time, end),
        cmocka_unit_test(the_oldest_mappings_make_way),
        cmocka_unit_test(a_full_profile_still_counts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
