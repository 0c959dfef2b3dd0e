// SPDX-License-Identifier: MIT
// Issues malformed XEN_SYSCTL_hpmu_op calls, printing each one's name and errno, and then as many
// seeded random ones as its argument says. It uses none of the product's code.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define __XEN_TOOLS__ 1
#include <xencall.h>
#include <xenctrl.h>

#include <hpmu-op.h>

#define BUFFER_BYTES 65536
#define CYCLES                                                                                     \
    {                                                                                              \
        .number = XEN_HPMU_CYCLE_EVENT, .modes = XEN_HPMU_MODE_kernel                              \
    }

static xc_interface *xen;
static void *buffer;
static struct xen_hpmu_config *config;
static struct xen_sysctl_hpmu_op op;
static uint64_t epoch;

static void point_at(uint64_t address)
{
    memcpy(&op.buffer, &address, sizeof(address));
}

static const char *call(void)
{
    struct xen_sysctl sysctl = {.cmd = XEN_SYSCTL_hpmu_op};

    memcpy(sysctl.u.pad, &op, sizeof(op));
    if (xc_sysctl(xen, &sysctl) < 0)
        return strerrorname_np(errno);
    memcpy(&op, sysctl.u.pad, sizeof(op));
    epoch = op.epoch;
    return "ok";
}

// Sets up a well-formed call.
static void prepare(uint32_t cmd)
{
    static const uint32_t sizes[] = {
        [XEN_HPMU_OP_info] = sizeof(struct xen_hpmu_info),
        [XEN_HPMU_OP_configure] = sizeof(struct xen_hpmu_config),
        [XEN_HPMU_OP_stop] = 0,
        [XEN_HPMU_OP_read] = BUFFER_BYTES,
    };

    op = (struct xen_sysctl_hpmu_op){.version = XEN_HPMU_VERSION, .cmd = cmd, .size = sizes[cmd]};
    if (cmd != XEN_HPMU_OP_stop)
        op.buffer.p = buffer;
    if (cmd == XEN_HPMU_OP_stop || cmd == XEN_HPMU_OP_read)
        op.epoch = epoch;

    *config = (struct xen_hpmu_config){0};
    if (cmd == XEN_HPMU_OP_configure) {
        config->tick_ns = XEN_HPMU_MIN_TICK_NS;
        config->schedules[0] = (struct xen_hpmu_schedule){
            .nr_slots = 3,
            .nr_turns = 2,
            .events = {{CYCLES, CYCLES}, {[2] = CYCLES}, {[2] = CYCLES}},
        };
    }
}

#define TRY(cmd, change)                                                                           \
    (prepare(XEN_HPMU_OP_##cmd), (change), printf("%s: %s -> %s\n", #cmd, #change, call()))

static void try_calls(void)
{
    TRY(read, (void)"before any configure");
    TRY(info, (void)"nothing");
    TRY(configure, (void)"nothing");
    TRY(info, op.version++);
    TRY(info, op.cmd = 4);
    TRY(info, op.size--);
    TRY(info, op.size = UINT32_MAX);
    TRY(info, op.cursor = 1);
    TRY(info, op.epoch = 1);
    TRY(info, op.status = 1);
    TRY(info, op.flags = 1);
    TRY(info, op.pad[2] = 1);
    TRY(info, point_at(0));
    TRY(configure, op.size++);
    TRY(configure, point_at(UINT64_MAX));
    TRY(read, (void)"nothing");
    TRY(read, point_at(8));
    TRY(read, op.size = sizeof(struct xen_hpmu_record));
    TRY(read, op.cursor = XEN_HPMU_CURSOR_END);
    TRY(read, op.epoch++);
    TRY(stop, op.epoch++);
    TRY(stop, op.size = 1);
    TRY(stop, (void)"nothing");
}

static void try_configurations(void)
{
    struct xen_hpmu_schedule *schedule = config->schedules;
    struct xen_hpmu_event(*events)[XEN_HPMU_MAX_SLOTS] = schedule->events;

    TRY(configure, config->pad = 1);
    TRY(configure, config->tick_ns = XEN_HPMU_MIN_TICK_NS - 1);
    TRY(configure, config->tick_ns = XEN_HPMU_MAX_TICK_NS);
    TRY(configure, config->tick_ns = XEN_HPMU_MAX_TICK_NS + 1);
    TRY(configure, schedule->pad = 1);
    TRY(configure, schedule->nr_slots = 7);
    TRY(configure, schedule->nr_slots = 8);
    TRY(configure, schedule->nr_slots = 2);
    TRY(configure, schedule->nr_turns = XEN_HPMU_MAX_TURNS);
    TRY(configure, schedule->nr_turns = XEN_HPMU_MAX_TURNS + 1);
    TRY(configure, schedule[1].nr_slots = 1);
    TRY(configure, events[0][0].number = 0);
    TRY(configure, events[0][1].number = 0x03);
    TRY(configure, events[0][1].number = 0x1e);
    TRY(configure, events[0][1].number = 0x4000);
    TRY(configure, events[0][1].modes = 8);
    TRY(configure, events[0][1].pad = 1);
    TRY(configure, events[1][1] = events[0][1]);
    TRY(configure, events[3][2].number = 1);
    TRY(read, op.epoch -= 1);
    TRY(read, op.epoch -= 2);
}

// Small numbers and single bits reach further into the checks than random bytes do.
static void spoil(void *object, size_t size)
{
    ((uint8_t *)object)[(size_t)lrand48() % size] =
        (uint8_t)(lrand48() % 2 ? lrand48() % 18 : 1 << lrand48() % 8);
}

static void try_random_calls(long count)
{
    long accepted = 0;

    for (long i = 0; i < count; i++) {
        prepare((uint32_t)lrand48() % 4);
        if (lrand48() % 2)
            spoil(config->schedules, 4 + 3 * sizeof(config->schedules->events[0]));
        if (lrand48() % 4 == 0)
            spoil(lrand48() % 2 ? &config->quiet : &config->excluded, 1);
        if (lrand48() % 2) {
            spoil(&op, sizeof(op));
            // Xen would be right to fill whatever else of this process a pointer names.
            if (op.buffer.p != buffer)
                point_at((uintptr_t)op.buffer.p % 4096);
        }
        accepted += !strcmp(call(), "ok");
    }
    printf("random: accepted -> %ld\n", accepted);
}

int main(int argc, char **argv)
{
    xen = xc_interface_open(NULL, NULL, 0);
    if (argc != 2 || !xen)
        return EXIT_FAILURE;
    config = buffer = xencall_alloc_buffer(xc_interface_xcall_handle(xen), BUFFER_BYTES);
    if (!buffer)
        return EXIT_FAILURE;

    try_calls();
    try_configurations();
    try_random_calls(strtol(argv[1], NULL, 10));
    prepare(XEN_HPMU_OP_stop);
    printf("stop: at last -> %s\n", call());
    return EXIT_SUCCESS;
}
