/* SPDX-License-Identifier: MIT */
/*
 * The arithmetic of PMU accounting: who is charged for which events.
 *
 * It depends only on the register accessors in hw.h, so that it can also be
 * built outside Xen, over a model of them.  Each pmu_account_*() function must
 * run on the CPU that it is given, with interrupts masked.  `owner` is always
 * the ledger of the vCPU that has been running there, idle included.
 */

#ifndef __ARM64_PMU_ACCOUNT_H__
#define __ARM64_PMU_ACCOUNT_H__

#ifdef __XEN__
#include <xen/types.h>
#include <public/hpmu.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <hpmu.h>
#endif

struct pmu_row {
    uint64_t time_ns;
    uint64_t count[XEN_HPMU_MAX_SLOTS];
};

/* The counts of one class in one epoch.  Its first writer clears it. */
struct pmu_bank {
    uint64_t epoch;
    uint64_t carried[XEN_HPMU_MAX_SLOTS];   /* Belongs to row 0. */
    struct pmu_row rows[XEN_HPMU_MAX_ROWS];
};

/*
 * The totals of one vCPU or CPU; all zeroes is an empty one.  Only the CPU
 * that it runs on writes it.  Each class has two banks, used by alternate
 * epochs, so that the last counts of an epoch can be read during the next.
 */
struct pmu_ledger {
    unsigned int seq;           /* Odd during an update. */
    uint64_t switches;
    uint64_t updated_ns;
    uint64_t uncounted_ns;
    struct pmu_bank banks[];
};

static inline size_t pmu_ledger_size(unsigned int nr_classes)
{
    return sizeof(struct pmu_ledger) +
           2 * nr_classes * sizeof(struct pmu_bank);
}

/* One CPU's state.  Zero it, then set `total` and seed `random`. */
struct pmu_account {
    struct pmu_ledger *total;   /* Everything counted on this CPU. */
    uint32_t random;

    /* The rest is read-only outside account.c. */
    const struct xen_hpmu_schedule *schedule;   /* NULL unless counting. */
    uint64_t epoch;
    size_t bank_offset;         /* Of the current bank, within a ledger. */
    size_t row_offset;          /* Likewise of the current row. */
    uint64_t stamp_ns;          /* When the open stretch began. */
    uint64_t slept_ns;          /* When the CPU last went to sleep. */
    uint64_t zeroed_ns;         /* When pmu_account_trap() last acted. */
    uint64_t counter_mask;
    uint64_t safe_ns;           /* No counter wraps in a stretch this short. */
    uint32_t enabled;           /* The running counters, as in PMCNTENSET. */
    unsigned int nr_slots;      /* The slots in use, at the front. */
    unsigned int row;
    bool rotating;
    unsigned int next;          /* Position in `order`. */
    uint8_t order[XEN_HPMU_MAX_TURNS];
};

/* Whether a class can count this event.  Events it cannot vouch for pass. */
bool pmu_event_valid(const struct xen_hpmu_class *class,
                     const struct xen_hpmu_event *event);

/* Whether an untrusted configuration is well formed and fits these classes. */
bool pmu_config_valid(const struct xen_hpmu_config *config,
                      const struct xen_hpmu_class *classes,
                      unsigned int nr_classes);

/*
 * Start counting a validated schedule with at least one slot, which must stay
 * in place until pmu_account_stop().  Epochs start at 1 and rise by 1.  Only
 * the pinned events count until pmu_account_rotate() says otherwise.
 */
void pmu_account_start(struct pmu_account *acct,
                       const struct xen_hpmu_schedule *schedule,
                       unsigned int class, unsigned int counter_bits,
                       uint64_t epoch, uint64_t now);

/* Charge the owner and disable the counters. */
void pmu_account_stop(struct pmu_account *acct, struct pmu_ledger *owner,
                      uint64_t now);

/* Charge the owner for everything since the last fold.  Must be counting. */
void pmu_account_fold(struct pmu_account *acct, struct pmu_ledger *owner,
                      uint64_t now);

/*
 * On a CPU that is not counting, book the owner's time as uncounted, leaving
 * out whatever precedes `since`.  Does not touch the PMU.
 */
void pmu_account_skip(struct pmu_account *acct, struct pmu_ledger *owner,
                      uint64_t since, uint64_t now);

/*
 * Fold, then let the turns use the unpinned slots, or withdraw them.  Slots
 * that are withdrawn are not touched again, so they can be lent out.
 */
void pmu_account_rotate(struct pmu_account *acct, struct pmu_ledger *owner,
                        bool rotating, uint64_t now);

/* Fold, and move to another turn.  Returns the delay until the next tick. */
uint32_t pmu_account_tick(struct pmu_account *acct, struct pmu_ledger *owner,
                          uint32_t tick_ns, uint64_t now);

/* Stands in for the tick on a quiet CPU: call it on each return to a guest. */
void pmu_account_trap(struct pmu_account *acct, struct pmu_ledger *owner,
                      uint64_t now);

/* A number below `limit`.  It need only be unrelated to what guests do. */
uint32_t pmu_account_random(struct pmu_account *acct, uint32_t limit);

/* Bracket a wait for an interrupt, in which neither events nor time count. */
void pmu_account_sleep(struct pmu_account *acct, uint64_t now);
void pmu_account_wake(struct pmu_account *acct, uint64_t now);

/* The bytes in one record, rows included, under a validated configuration. */
size_t pmu_record_size(const struct xen_hpmu_config *config);

/*
 * From any CPU, fill in a record: updated_ns, switches, uncounted_ns and rows.
 * Returns false, and the record is garbage, if the ledger was being updated.
 */
bool pmu_ledger_read(const struct pmu_ledger *ledger,
                     const struct xen_hpmu_config *config, uint64_t epoch,
                     struct xen_hpmu_record *record);

#endif /* __ARM64_PMU_ACCOUNT_H__ */
