// SPDX-License-Identifier: MIT
// profile-load ROUNDS: a fixed amount of work, partly here and partly in the C library, a few calls
// deep. Prints the nanoseconds that it took.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

#define STEPS 1000

static volatile unsigned long sink;

__attribute__((noinline)) static void own_work(void)
{
    for (unsigned long i = 0; i < 4 * STEPS; i++)
        sink += i;
}

__attribute__((noinline)) static void library_work(void)
{
    unsigned int seed = 1;

    for (int i = 0; i < STEPS; i++)
        sink += (unsigned long)rand_r(&seed);
}

__attribute__((noinline)) static void one_round(void)
{
    own_work();
    library_work();
    sink++;
}

int main(int argc, char **argv)
{
    uint64_t start_ns = clock_now_ns();

    for (long rounds = argc == 2 ? strtol(argv[1], NULL, 10) : 0; rounds > 0; rounds--)
        one_round();
    printf("%" PRIu64 "\n", clock_now_ns() - start_ns);
    return 0;
}
