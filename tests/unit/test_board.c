// SPDX-License-Identifier: MIT
// The shared memory that snapshots pass through.
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "daemon/board.h"
#include "support/texts.h"

#define CAPACITY_BYTES (64 << 10)
#define POSTS 20000

static struct board writer, reader;
static char value[CAPACITY_BYTES + 1];

static int set_up(void **state)
{
    (void)state;
    return board_create(&writer, CAPACITY_BYTES) ||
           board_attach(&reader, writer.fd, CAPACITY_BYTES);
}

TEST(a_reader_copies_each_value_once)
{
    struct buffer copy = {0};
    uint64_t version = 0;

    assert_int_equal(board_read(&reader, &copy, &version), 0);
    assert_int_equal(board_post(&writer, value, CAPACITY_BYTES), 0);
    assert_int_equal(board_post(&writer, "new", 4), 0);
    assert_int_equal(board_post(&writer, value, CAPACITY_BYTES + 1), -E2BIG);
    assert_int_equal(board_read(&reader, &copy, &version), 1);
    assert_int_equal(copy.size, 4);
    assert_string_equal(copy.data, "new");
    assert_int_equal(board_read(&reader, &copy, &version), 0);
    buffer_release(&copy);
}

TEST(a_reader_cannot_write)
{
    assert_ptr_equal(mmap(NULL, 1, PROT_WRITE, MAP_SHARED, writer.fd, 0), MAP_FAILED);
    assert_int_equal(mprotect(reader.memory, 1, PROT_WRITE), -1);
    assert_int_equal(write(writer.fd, "", 1), -1);
    assert_int_equal(ftruncate(writer.fd, 0), -1);
}

static size_t size_of(uint64_t version)
{
    return CAPACITY_BYTES - version % 1000;
}

static void *post_many(void *unused)
{
    for (uint64_t version = 1; version <= POSTS; version++)
        board_post(&writer, memset(value, (char)version, CAPACITY_BYTES), size_of(version));
    return unused;
}

TEST(a_value_is_never_torn)
{
    struct buffer copy = {0};
    uint64_t version = 0;
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, post_many, NULL), 0);
    while (version < POSTS) {
        if (board_read(&reader, &copy, &version) <= 0)
            continue;
        assert_int_equal(copy.size, size_of(version));
        assert_true(copy.data[0] == (char)version &&
                    !memcmp(copy.data, copy.data + 1, copy.size - 1));
    }
    pthread_join(thread, NULL);
    buffer_release(&copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_reader_copies_each_value_once, set_up),
        cmocka_unit_test_setup(a_reader_cannot_write, set_up),
        cmocka_unit_test_setup(a_value_is_never_torn, set_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
