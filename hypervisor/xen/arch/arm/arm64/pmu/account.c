/* SPDX-License-Identifier: MIT */
/*
 * Folding hardware counters into ledgers, wrap-around, and the rotation.
 *
 * The counters run freely through context switches.  Each continues its CPU's
 * total for the current row, so the difference between the two, modulo the
 * counter's width, is what has yet to be charged.  A fold adds it to both the
 * CPU and the owner, which is why the owners always add up to the CPUs.
 */

#include "account.h"

#ifdef __XEN__
#include "hw.h"
#else
#include <pmu-model.h>
#endif

#define EVENT_CHAIN     0x1e
#define EXTENDED_BASE   0x4000
#define WIDE_EVENTS_FROM 4      /* The PMUVer that takes numbers past 0x3ff. */
#define ALL_MODES       (XEN_HPMU_MODE_user | XEN_HPMU_MODE_kernel | \
                         XEN_HPMU_MODE_hypervisor)

/* 2^32 events take at least this long, at eight a cycle and 4 GHz. */
#define WRAP_SAFE_NS    ((1ULL << 32) / 32)

/*
 * A longer stretch is still good if no overflow flag is set.  QEMU loses the
 * flag when a counter advances by 2^31 unobserved, which takes it over 2 s.
 */
#define WRAP_FLAG_NS    2000000000ULL

/* The least time between the folds that a quiet CPU adds to its traps. */
#define QUIET_FOLD_NS   20000000ULL

bool pmu_event_valid(const struct xen_hpmu_class *class,
                     const struct xen_hpmu_event *event)
{
    unsigned int number = event->number;

    if ( event->pad || !event->modes || (event->modes & ~ALL_MODES) ||
         number == EVENT_CHAIN ||
         (number > 0x3ff && class->version < WIDE_EVENTS_FROM) )
        return false;

    if ( number < 64 )
        return (class->common_events >> number) & 1;

    if ( number - EXTENDED_BASE < 64 )
        return (class->extended_events >> (number - EXTENDED_BASE)) & 1;

    return true;
}

static bool slot_valid(const struct xen_hpmu_schedule *schedule,
                       const struct xen_hpmu_class *class, unsigned int row,
                       unsigned int slot)
{
    const struct xen_hpmu_event *event = &schedule->events[row][slot];

    if ( !event->modes )
        return !event->number && !event->pad;

    if ( row > schedule->nr_turns || slot >= schedule->nr_slots ||
         (row && schedule->events[0][slot].modes) )
        return false;

    if ( slot == XEN_HPMU_CYCLE_SLOT &&
         (row || event->number != XEN_HPMU_CYCLE_EVENT ||
          !(class->flags & XEN_HPMU_CLASS_cycles)) )
        return false;

    return pmu_event_valid(class, event);
}

bool pmu_config_valid(const struct xen_hpmu_config *config,
                      const struct xen_hpmu_class *classes,
                      unsigned int nr_classes)
{
    unsigned int i, row, slot;

    if ( config->pad || config->tick_ns < XEN_HPMU_MIN_TICK_NS ||
         config->tick_ns > XEN_HPMU_MAX_TICK_NS )
        return false;

    for ( i = 0; i < XEN_HPMU_MAX_CLASSES; i++ )
    {
        const struct xen_hpmu_schedule *schedule = &config->schedules[i];
        unsigned int max_slots = 0;

        if ( i < nr_classes && (classes[i].flags & XEN_HPMU_CLASS_probed) )
            max_slots = classes[i].nr_counters + 1U;

        if ( schedule->pad || schedule->nr_slots > max_slots ||
             schedule->nr_slots > XEN_HPMU_MAX_SLOTS ||
             schedule->nr_turns > (schedule->nr_slots ? XEN_HPMU_MAX_TURNS
                                                      : 0) )
            return false;

        for ( row = 0; row < XEN_HPMU_MAX_ROWS; row++ )
            for ( slot = 0; slot < XEN_HPMU_MAX_SLOTS; slot++ )
                if ( !slot_valid(schedule, &classes[i], row, slot) )
                    return false;
    }

    return true;
}

/* The barriers pair with those in pmu_ledger_read(). */
static always_inline void update_begin(struct pmu_ledger *ledger)
{
    ACCESS_ONCE(ledger->seq) = ledger->seq + 1;
    smp_wmb();
}

static always_inline void update_end(struct pmu_ledger *ledger)
{
    smp_wmb();
    ACCESS_ONCE(ledger->seq) = ledger->seq + 1;
}

static unsigned int bank_index(unsigned int class, uint64_t epoch)
{
    return 2 * class + (epoch & 1);
}

static always_inline struct pmu_bank *bank_of(const struct pmu_account *acct,
                                              struct pmu_ledger *ledger)
{
    return (void *)ledger + acct->bank_offset;
}

static always_inline struct pmu_row *row_of(const struct pmu_account *acct,
                                            struct pmu_ledger *ledger)
{
    return (void *)ledger + acct->row_offset;
}

static void open_bank(const struct pmu_account *acct,
                      struct pmu_ledger *ledger)
{
    struct pmu_bank *bank = bank_of(acct, ledger);

    update_begin(ledger);
    memset(bank->carried, 0, sizeof(bank->carried));
    memset(bank->rows, 0,
           (acct->schedule->nr_turns + 1U) * sizeof(*bank->rows));
    bank->epoch = acct->epoch;
    update_end(ledger);
}

/* Make the hardware count a row, continuing from the CPU's totals for it. */
static void load_row(struct pmu_account *acct, unsigned int row)
{
    const struct xen_hpmu_schedule *schedule = acct->schedule;
    const struct pmu_row *totals;
    unsigned int slot;

    pmu_hw_disable(acct->enabled);

    acct->row = row;
    acct->row_offset = acct->bank_offset + offsetof(struct pmu_bank, rows) +
                       row * sizeof(*totals);
    totals = row_of(acct, acct->total);

    /* In row 0, the slots past the last pinned event are not ours. */
    acct->nr_slots = schedule->nr_slots;
    while ( !row && acct->nr_slots &&
            !schedule->events[0][acct->nr_slots - 1].modes )
        acct->nr_slots--;

    acct->enabled = 0;
    for ( slot = 0; slot < acct->nr_slots; slot++ )
    {
        const struct xen_hpmu_event *event = &schedule->events[0][slot];

        if ( !event->modes )
            event = &schedule->events[row][slot];

        if ( event->modes )
            acct->enabled |= pmu_slot_bit(slot);

        /* An unused event counter is still read, and must read unchanged. */
        if ( event->modes || slot != XEN_HPMU_CYCLE_SLOT )
            pmu_hw_program(slot, event, totals->count[slot]);
    }

    pmu_hw_clear_overflows(acct->enabled);
    pmu_hw_enable(acct->enabled);
}

void pmu_account_skip(struct pmu_account *acct, struct pmu_ledger *owner,
                      uint64_t since, uint64_t now)
{
    if ( since < acct->stamp_ns )
        since = acct->stamp_ns;

    if ( now <= since )
        return;

    update_begin(owner);
    owner->uncounted_ns += now - since;
    acct->stamp_ns = now;
    update_end(owner);

    update_begin(acct->total);
    acct->total->uncounted_ns += now - since;
    update_end(acct->total);
}

static always_inline void fold_slot(unsigned int slot, uint64_t mask,
                                    struct pmu_row *own, struct pmu_row *total)
{
    uint64_t delta = (pmu_hw_read(slot) - total->count[slot]) & mask;

    total->count[slot] += delta;
    own->count[slot] += delta;
}

static always_inline void fold(struct pmu_account *acct,
                               struct pmu_ledger *owner, uint64_t elapsed)
{
    struct pmu_ledger *cpu = acct->total;
    struct pmu_row *own = row_of(acct, owner), *total = row_of(acct, cpu);
    uint64_t mask = acct->counter_mask, now = acct->stamp_ns + elapsed;
    unsigned int nr_slots = acct->nr_slots;
    unsigned int cpu_seq = cpu->seq, owner_seq = owner->seq;

    /* As update_begin(), but with one barrier for both ledgers. */
    ACCESS_ONCE(cpu->seq) = cpu_seq + 1;
    ACCESS_ONCE(owner->seq) = owner_seq + 1;
    smp_wmb();

    acct->stamp_ns = now;
    pmu_hw_sync();

    /* Unrolled, because a counter's number is part of the instruction. */
    switch ( nr_slots )
    {
#define FOLD(slot) \
    case (slot) + 1: fold_slot(slot, mask, own, total); fallthrough
    FOLD(14); FOLD(13); FOLD(12); FOLD(11); FOLD(10); FOLD(9); FOLD(8);
    FOLD(7); FOLD(6); FOLD(5); FOLD(4); FOLD(3); FOLD(2); FOLD(1);
#undef FOLD
    default:
        break;
    }

    if ( acct->enabled & pmu_slot_bit(XEN_HPMU_CYCLE_SLOT) )
        fold_slot(XEN_HPMU_CYCLE_SLOT, ~0ULL, own, total);

    own->time_ns += elapsed;
    total->time_ns += elapsed;
    owner->updated_ns = now;
    cpu->updated_ns = now;

    smp_wmb();
    ACCESS_ONCE(owner->seq) = owner_seq + 2;
    ACCESS_ONCE(cpu->seq) = cpu_seq + 2;
}

/* Everything that is rare, so that the usual fold needs no stack frame. */
static noinline void fold_slow(struct pmu_account *acct,
                               struct pmu_ledger *owner, uint64_t now)
{
    /* The scheduler's time of a switch can precede an interrupt's fold. */
    uint64_t elapsed = now > acct->stamp_ns ? now - acct->stamp_ns : 0;
    uint32_t narrow = acct->enabled & ~pmu_slot_bit(XEN_HPMU_CYCLE_SLOT);

    if ( bank_of(acct, owner)->epoch != acct->epoch )
        open_bank(acct, owner);

    if ( elapsed > acct->safe_ns && narrow &&
         (elapsed > WRAP_FLAG_NS || (pmu_hw_overflows() & narrow)) )
    {
        pmu_account_skip(acct, owner, 0, now);
        load_row(acct, acct->row);
    }
    else
        fold(acct, owner, elapsed);
}

void pmu_account_fold(struct pmu_account *acct, struct pmu_ledger *owner,
                      uint64_t now)
{
    uint64_t elapsed = now - acct->stamp_ns;

    if ( unlikely(elapsed > acct->safe_ns) ||
         unlikely(bank_of(acct, owner)->epoch != acct->epoch) )
        fold_slow(acct, owner, now);
    else
        fold(acct, owner, elapsed);
}

uint32_t pmu_account_random(struct pmu_account *acct, uint32_t limit)
{
    acct->random = (uint32_t)(acct->random * 1664525ULL + 1013904223ULL);

    return (uint32_t)(((uint64_t)acct->random * limit) >> 32);
}

/*
 * Every round visits each turn once, in a new order.  In a fixed order, a
 * guest with the rotation's period would show each turn the same phase.
 */
static unsigned int next_turn(struct pmu_account *acct)
{
    unsigned int nr_turns = acct->schedule->nr_turns;
    unsigned int here = acct->next;
    unsigned int pick = here + pmu_account_random(acct, nr_turns - here);
    uint8_t turn = acct->order[pick];

    acct->order[pick] = acct->order[here];
    acct->order[here] = turn;
    acct->next = (here + 1) % nr_turns;

    return turn;
}

void pmu_account_start(struct pmu_account *acct,
                       const struct xen_hpmu_schedule *schedule,
                       unsigned int class, unsigned int counter_bits,
                       uint64_t epoch, uint64_t now)
{
    uint8_t i;

    acct->schedule = schedule;
    acct->epoch = epoch;
    acct->bank_offset = offsetof(struct pmu_ledger, banks) +
                        bank_index(class, epoch) * sizeof(struct pmu_bank);
    acct->stamp_ns = acct->zeroed_ns = now;
    acct->counter_mask = counter_bits == 64 ? ~0ULL : 0xffffffffULL;
    acct->safe_ns = counter_bits == 64 ? ~0ULL >> 1 : WRAP_SAFE_NS;
    acct->rotating = false;
    acct->next = 0;
    for ( i = 0; i < XEN_HPMU_MAX_TURNS; i++ )
        acct->order[i] = (uint8_t)(i + 1);

    open_bank(acct, acct->total);
    load_row(acct, 0);
}

void pmu_account_stop(struct pmu_account *acct, struct pmu_ledger *owner,
                      uint64_t now)
{
    pmu_account_fold(acct, owner, now);
    pmu_hw_disable(acct->enabled);
    acct->enabled = 0;
    acct->schedule = NULL;
}

void pmu_account_rotate(struct pmu_account *acct, struct pmu_ledger *owner,
                        bool rotating, uint64_t now)
{
    pmu_account_fold(acct, owner, now);
    acct->rotating = rotating && acct->schedule->nr_turns;
    load_row(acct, acct->rotating ? next_turn(acct) : 0);
}

uint32_t pmu_account_tick(struct pmu_account *acct, struct pmu_ledger *owner,
                          uint32_t tick_ns, uint64_t now)
{
    if ( acct->rotating && acct->schedule->nr_turns > 1 )
        pmu_account_rotate(acct, owner, true, now);
    else
    {
        pmu_account_fold(acct, owner, now);
        pmu_hw_clear_overflows(acct->enabled);
    }

    /* The jitter keeps the ticks from locking on to a guest's own period. */
    return tick_ns - tick_ns / 4 + pmu_account_random(acct, tick_ns / 2);
}

void pmu_account_trap(struct pmu_account *acct, struct pmu_ledger *owner,
                      uint64_t now)
{
    struct pmu_bank *bank = bank_of(acct, acct->total);
    unsigned int slot;

    if ( now - acct->zeroed_ns < QUIET_FOLD_NS )
        return;

    acct->zeroed_ns = now;
    pmu_account_fold(acct, owner, now);

    /*
     * The next stretch may be long.  Restart the counters from zero, so that
     * an overflow flag means about 2^32 events, and not an unlucky start.
     */
    update_begin(acct->total);
    for ( slot = 0; slot < acct->nr_slots; slot++ )
    {
        bank->carried[slot] += bank->rows[0].count[slot];
        bank->rows[0].count[slot] = 0;
    }
    update_end(acct->total);

    load_row(acct, 0);
}

void pmu_account_sleep(struct pmu_account *acct, uint64_t now)
{
    pmu_hw_disable(acct->enabled);
    acct->slept_ns = now;
}

void pmu_account_wake(struct pmu_account *acct, uint64_t now)
{
    acct->stamp_ns += now - acct->slept_ns;
    pmu_hw_enable(acct->enabled);
}

static size_t class_words(const struct xen_hpmu_schedule *schedule)
{
    if ( !schedule->nr_slots )
        return 0;

    return (size_t)(schedule->nr_turns + 1) * (schedule->nr_slots + 1U);
}

size_t pmu_record_size(const struct xen_hpmu_config *config)
{
    size_t words = 0;
    unsigned int i;

    for ( i = 0; i < XEN_HPMU_MAX_CLASSES; i++ )
        words += class_words(&config->schedules[i]);

    return sizeof(struct xen_hpmu_record) + words * sizeof(uint64_t);
}

bool pmu_ledger_read(const struct pmu_ledger *ledger,
                     const struct xen_hpmu_config *config, uint64_t epoch,
                     struct xen_hpmu_record *record)
{
    uint64_t *out = (uint64_t *)(record + 1);
    unsigned int seq = ACCESS_ONCE(ledger->seq), i, row, slot;

    if ( seq & 1 )
        return false;
    smp_rmb();

    record->updated_ns = ledger->updated_ns;
    record->switches = ledger->switches;
    record->uncounted_ns = ledger->uncounted_ns;

    for ( i = 0; i < XEN_HPMU_MAX_CLASSES; i++ )
    {
        const struct xen_hpmu_schedule *schedule = &config->schedules[i];
        size_t row_words = schedule->nr_slots + 1U;
        const struct pmu_bank *bank;

        /* A class that does not exist has no slots, and no banks either. */
        if ( !schedule->nr_slots )
            continue;

        bank = &ledger->banks[bank_index(i, epoch)];
        if ( bank->epoch != epoch )
            memset(out, 0, class_words(schedule) * sizeof(*out));
        else
        {
            for ( row = 0; row <= schedule->nr_turns; row++ )
                memcpy(out + row * row_words, &bank->rows[row],
                       row_words * sizeof(*out));

            for ( slot = 0; slot < schedule->nr_slots; slot++ )
                out[1 + slot] += bank->carried[slot];
        }

        out += class_words(schedule);
    }

    smp_rmb();

    return ACCESS_ONCE(ledger->seq) == seq;
}
