// SPDX-License-Identifier: MIT
// Offers the hypervisor's validation a configuration, and runs whatever it accepts over the model.
// Nothing may touch a counter that the core lacks, and no event or nanosecond may go astray.

#include <assert.h>

#include <account.h>

#include "base/macros.h"
#include "hv-interface/pmu-model.h"

#define MAX_ROW_WORDS (XEN_HPMU_MAX_CLASSES * XEN_HPMU_MAX_ROWS * (XEN_HPMU_MAX_SLOTS + 1))
#define STEPS 64

struct input {
    const uint8_t *data;
    size_t size;
};

struct reading {
    struct xen_hpmu_record header;
    uint64_t words[MAX_ROW_WORDS];
};

static uint8_t take(struct input *input)
{
    if (!input->size)
        return 0;
    input->size--;
    return *input->data++;
}

// A valid skeleton with edits: of random bytes, none in its 4 KB would ever pass.
static void make_config(struct input *input, struct xen_hpmu_config *config, unsigned int class)
{
    struct xen_hpmu_schedule *schedule = &config->schedules[class];

    config->tick_ns = XEN_HPMU_MIN_TICK_NS;
    schedule->nr_slots = take(input) % (XEN_HPMU_MAX_SLOTS + 2);
    schedule->nr_turns = take(input) % (XEN_HPMU_MAX_TURNS + 2);
    for (unsigned int slot = 0; slot < MIN(schedule->nr_slots, XEN_HPMU_MAX_SLOTS); slot++) {
        uint8_t choice = take(input);
        unsigned int first = slot && (choice & 8), last = first ? schedule->nr_turns : 0;

        for (unsigned int row = first; row <= MIN(last, XEN_HPMU_MAX_TURNS); row++)
            if ((choice & 7) && (!row || row != choice >> 4))
                schedule->events[row][slot] =
                    (struct xen_hpmu_event){XEN_HPMU_CYCLE_EVENT, choice & 7, 0};
    }

    for (unsigned int edits = take(input) % 4; edits; edits--) {
        size_t offset = take(input);

        offset = offset << 8 | take(input);
        ((uint8_t *)config)[offset % sizeof(*config)] = take(input);
    }
}

// Each event happens once a nanosecond in each mode.
static uint64_t steadily(void *elapsed_ns, uint16_t number, unsigned int mode)
{
    (void)number, (void)mode;
    return *(uint64_t *)elapsed_ns;
}

static uint64_t run(struct input *input, struct pmu_model *pmu, struct pmu_account *account,
                    struct pmu_ledger *owner, const struct xen_hpmu_class *class, uint32_t tick_ns)
{
    uint32_t usable = ((1U << class->nr_counters) - 1) |
                      (class->flags & XEN_HPMU_CLASS_cycles ? pmu_slot_bit(0) : 0);
    uint64_t now_ns = 0;

    for (unsigned int step = 0; step < STEPS; step++) {
        uint8_t choice = input->size ? take(input) : (uint8_t)(step * 37);
        uint64_t elapsed_ns = UINT64_C(3) << (choice >> 3);

        assert(!(pmu->enabled & ~usable));
        pmu_model_count(pmu, steadily, &elapsed_ns);
        now_ns += elapsed_ns;
        if (choice % 4 == 0)
            pmu_account_fold(account, owner, now_ns);
        else if (choice % 4 == 1)
            pmu_account_rotate(account, owner, choice & 4, now_ns);
        else
            pmu_account_tick(account, owner, tick_ns, now_ns);
    }
    pmu_account_stop(account, owner, now_ns);
    assert(!pmu->enabled);
    return now_ns;
}

static void check(const struct xen_hpmu_config *config, unsigned int class,
                  const struct reading *reading, uint64_t total_ns)
{
    const struct xen_hpmu_schedule *schedule = &config->schedules[class];
    const uint64_t *word = reading->words;
    uint64_t booked_ns = reading->header.uncounted_ns;

    for (const struct xen_hpmu_schedule *other = config->schedules; other < schedule; other++)
        if (other->nr_slots)
            word += (other->nr_turns + 1) * (other->nr_slots + 1);

    for (unsigned int row = 0; row <= schedule->nr_turns; row++) {
        uint64_t time_ns = *word++;

        for (unsigned int slot = 0; slot < schedule->nr_slots; slot++, word++) {
            unsigned int modes =
                schedule->events[0][slot].modes | schedule->events[row][slot].modes;

            assert(*word == time_ns * (uint64_t)__builtin_popcount(modes));
        }
        booked_ns += time_ns;
    }
    assert(booked_ns == total_ns);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    uint8_t shape = take(&input);
    unsigned int count = shape % XEN_HPMU_MAX_CLASSES + 1U, index = (shape >> 2) % count;
    struct xen_hpmu_class classes[XEN_HPMU_MAX_CLASSES];
    struct xen_hpmu_config config = {0};
    const struct xen_hpmu_class class = {
        .version = shape & 16 ? 6 : 1,
        .nr_counters = 31 - take(&input) % 32,
        .counter_bits = shape & 32 ? 64 : 32,
        .flags = XEN_HPMU_CLASS_probed | (shape & 64 ? 0 : XEN_HPMU_CLASS_cycles),
        .common_events = UINT32_MAX,
    };

    for (unsigned int i = 0; i < count; i++)
        classes[i] = class;
    make_config(&input, &config, index);
    if (!pmu_config_valid(&config, classes, count) || !config.schedules[index].nr_slots)
        return 0;

    CLEANUP(free) struct pmu_ledger *total = calloc(1, pmu_ledger_size(count));
    CLEANUP(free) struct pmu_ledger *owner = calloc(1, pmu_ledger_size(count));
    struct pmu_model pmu = {.counter_bits = class.counter_bits};
    struct pmu_account account = {.total = total, .random = shape};
    struct reading reading;

    assert(total && owner && pmu_record_size(&config) <= sizeof(reading));
    pmu_model_select(&pmu);
    pmu_account_start(&account, &config.schedules[index], index, class.counter_bits, 1, 0);

    uint64_t total_ns = run(&input, &pmu, &account, owner, &class, config.tick_ns);

    pmu_ledger_read(owner, &config, 1, &reading.header);
    check(&config, index, &reading, total_ns);
    pmu_ledger_read(total, &config, 1, &reading.header);
    check(&config, index, &reading, total_ns);
    return 0;
}
