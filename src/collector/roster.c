// SPDX-License-Identifier: MIT
// Follows domains as they come and go, and sees that each count has exactly one owner.
#include "collector/roster.h"

#include <string.h>

#include "base/text.h"

// Two readings of one domain's CPU time can be out of order, but not by this much.
#define CPU_TIME_SLACK_NS (50 * NS_PER_MS)

static void free_tracks(struct track *track)
{
    for (struct track *next; track; track = next) {
        next = track->next;
        free(track);
    }
}

static void free_domains(struct domain *domain)
{
    for (struct domain *next; domain; domain = next) {
        next = domain->next;
        free_tracks(domain->tracks);
        free(domain->given_name);
        free(domain);
    }
}

void roster_clear_graves(struct roster *roster)
{
    free_domains(TAKE(roster->graves));
    roster->last_grave = NULL;
    roster->nr_graves = 0;
}

void roster_clear(struct roster *roster)
{
    roster_clear_graves(roster);
    free_domains(roster->domains);
    free_tracks(roster->cpus);
    free_tracks(roster->idles);
    free_tracks(roster->departed);
    free(roster->listed);
    *roster = (struct roster){0};
}

size_t roster_count_tracks(const struct roster *roster)
{
    size_t count = track_count(roster->cpus) + track_count(roster->idles);

    for (const struct domain *domain = roster->domains; domain; domain = domain->next)
        count += track_count(domain->tracks);
    return count;
}

// Replaces each track of a list with one of the spares.
static void move_tracks(struct track **link, struct track **spares, const struct track_move *move)
{
    for (; *link && *spares; link = &(*link)->next) {
        struct track *old = *link;

        *link = *spares;
        *spares = (*spares)->next;
        track_move(*link, old, move);
        (*link)->next = old->next;
        free(old);
    }
}

int roster_move(struct roster *roster, const struct layout *from, const struct layout *to,
                bool same_epoch)
{
    struct track *spares = NULL;
    struct track_move move;

    // The extra one is for the departed.
    for (size_t count = roster_count_tracks(roster) + 1; count; count--) {
        struct track *track = track_new(to);

        if (!track) {
            free_tracks(spares);
            return -ENOMEM;
        }
        track->next = spares;
        spares = track;
    }
    if (!from) {
        roster->departed = spares;
        return 0;
    }

    track_move_init(&move, from, to, same_epoch);
    move_tracks(&roster->departed, &spares, &move);
    move_tracks(&roster->cpus, &spares, &move);
    move_tracks(&roster->idles, &spares, &move);
    for (struct domain *domain = roster->domains; domain; domain = domain->next)
        move_tracks(&domain->tracks, &spares, &move);
    roster_clear_graves(roster);
    if (!same_epoch) {
        memset(roster->intakes, 0, sizeof(roster->intakes));
        memset(&roster->unseen, 0, sizeof(roster->unseen));
    }
    return 0;
}

// A place in the roster. It only moves forward, since records come in the roster's order.
struct cursor {
    struct roster *roster;
    const struct layout *layout;
    const struct xen_hpmu_record *previous;
    struct domain **domain;
    struct track **track;
};

static uint64_t record_rank(const struct xen_hpmu_record *record)
{
    uint64_t domid = record->kind == XEN_HPMU_RECORD_vcpu ? record->domid : 0;

    return (uint64_t)record->kind << 48 | domid << 32 | record->id;
}

static int find_domain(struct cursor *cursor, const struct xen_hpmu_record *record)
{
    struct domain *domain;

    // A domid's new owner goes after its old one.
    while ((domain = *cursor->domain) && domain->about.domid <= record->domid) {
        if (domain->about.domid == record->domid && domain->generation == record->generation)
            return 0;
        cursor->domain = &domain->next;
    }

    domain = calloc(1, sizeof(*domain));
    if (!domain)
        return -ENOMEM;
    domain->generation = record->generation;
    domain->born_ns = cursor->roster->updated_ns;
    domain->about.domid = record->domid;
    domain->about.name = domain->default_name;
    snprintf(domain->default_name, sizeof(domain->default_name), "Domain-%u", record->domid);
    domain->name_bytes = strlen(domain->default_name) + 1;
    domain->next = *cursor->domain;
    *cursor->domain = domain;
    return 0;
}

// Finds or makes a record's track. There is none for what has always been offline.
static int find_track(struct cursor *cursor, const struct xen_hpmu_record *record,
                      struct track **out)
{
    const struct xen_hpmu_record *previous = cursor->previous;
    struct track *track;

    if (record->kind > XEN_HPMU_RECORD_vcpu ||
        (record->kind != XEN_HPMU_RECORD_vcpu && record->id >= XEN_HPMU_MAX_CPUS) ||
        (previous && record_rank(record) <= record_rank(previous)))
        return -EPROTO;
    cursor->previous = record;

    if (record->kind == XEN_HPMU_RECORD_vcpu) {
        if (!previous || previous->kind != record->kind || previous->domid != record->domid ||
            previous->generation != record->generation) {
            if (find_domain(cursor, record) < 0)
                return -ENOMEM;
            cursor->track = &(*cursor->domain)->tracks;
        }
    } else if (!previous || previous->kind != record->kind) {
        cursor->track =
            record->kind == XEN_HPMU_RECORD_cpu ? &cursor->roster->cpus : &cursor->roster->idles;
    }

    while ((track = *cursor->track) && track->id < record->id)
        cursor->track = &track->next;
    *out = track && track->id == record->id ? track : NULL;
    if (*out || !((record->flags & XEN_HPMU_RECORD_online) || record->running_ns))
        return 0;

    track = track_new(cursor->layout);
    if (!track)
        return -ENOMEM;
    track->id = record->id;
    track->serial = ++cursor->roster->nr_serials;
    track->next = *cursor->track;
    *out = *cursor->track = track;
    return 0;
}

// A rehearsal makes all that the records need and changes no total. After it nothing can fail.
static int walk_records(struct roster *roster, const struct layout *layout,
                        const struct hv_records *records, uint64_t step, bool rehearsal)
{
    size_t record_bytes =
        sizeof(struct xen_hpmu_record) + (layout->nr_words - READING_ROWS) * sizeof(uint64_t);
    struct cursor cursor = {.roster = roster, .layout = layout, .domain = &roster->domains};

    if (records->size_bytes % record_bytes)
        return -EPROTO;

    for (size_t at = 0; at < records->size_bytes; at += record_bytes) {
        const struct xen_hpmu_record *record = (const void *)((const char *)records->data + at);
        struct track *track;
        int ret = find_track(&cursor, record, &track);

        if (ret < 0)
            return ret;
        if (rehearsal)
            continue;
        if (record->kind == XEN_HPMU_RECORD_vcpu)
            (*cursor.domain)->seen = roster->nr_updates;
        if (!track)
            continue;
        track_update(track, layout, record, step, &roster->intakes[record->kind]);
        if (roster->nr_updates == 1) {
            track->earlier_switches = record->switches;
            track->earlier_uncounted_ns = record->uncounted_ns;
        }
    }
    return 0;
}

static void bury(struct roster *roster, struct domain *domain)
{
    if (!roster->keep_graves || !domain->seen) {
        free_domains(domain);
        return;
    }
    *(roster->graves ? &roster->last_grave->next : &roster->graves) = domain;
    roster->last_grave = domain;
    if (roster->nr_graves < ROSTER_MAX_GRAVES) {
        roster->nr_graves++;
        return;
    }
    domain = roster->graves;
    roster->graves = TAKE(domain->next);
    roster->forgotten = domain->seen;
    free_domains(domain);
}

static void remove_departed(struct roster *roster, const struct layout *layout)
{
    for (struct domain **link = &roster->domains, *domain; (domain = *link);) {
        domain->listed = false;
        if (domain->seen == roster->nr_updates) {
            link = &domain->next;
            continue;
        }
        *link = TAKE(domain->next);
        for (const struct track *track = domain->tracks; track; track = track->next)
            track_absorb(roster->departed, layout, track);
        bury(roster, domain);
    }
    roster->nr_listed = 0;
}

// What the CPUs counted and no record showed was a departed domain's. The order of the records
// lets that difference fall short for a while but never overshoot, so its peak is right.
static void add_unseen(struct roster *roster, const struct layout *layout)
{
    for (unsigned int i = 0; i < layout->nr_cores; i++) {
        const struct layout_core *core = &layout->cores[i];

        if (roster->intakes[XEN_HPMU_RECORD_cpu].ns[i])
            roster->departed->cores |= (uint8_t)(1U << i);
        for (unsigned int j = 0; j < core->plan->nr_series; j++) {
            uint8_t slot = core->plan->series[j].slot[0];
            uint64_t more;

            if (!core->plan->series[j].pinned)
                continue;
            more = growth(roster->intakes[XEN_HPMU_RECORD_cpu].counts[i][slot] -
                          roster->intakes[XEN_HPMU_RECORD_idle].counts[i][slot] -
                          roster->intakes[XEN_HPMU_RECORD_vcpu].counts[i][slot] -
                          roster->unseen.counts[i][slot]);
            roster->unseen.counts[i][slot] += more;
            roster->departed->totals[core->first_total + j].count += more;
        }
    }
}

int roster_update(struct roster *roster, const struct layout *layout,
                  const struct hv_records *records, uint64_t step, uint64_t now_ns,
                  struct error *error)
{
    int ret = walk_records(roster, layout, records, step, true);

    if (ret == -ENOMEM)
        return error_no_memory(error);
    if (ret < 0)
        return error_set(error, ret,
                         "the hypervisor's records are malformed; build Xen's PMU driver and "
                         "xenpmud from the same release");

    // A CPU that is offline has no record.
    for (struct track *cpu = roster->cpus; cpu; cpu = cpu->next)
        cpu->online = false;
    roster->nr_updates++;
    walk_records(roster, layout, records, step, false);
    roster->updated_ns = now_ns;
    remove_departed(roster, layout);
    add_unseen(roster, layout);
    return 0;
}

// A list tells no generations, but a domid's new owner has less CPU time or another UUID.
static bool is_successor(const struct domain *domain, const struct hv_domain *entry)
{
    uint64_t cpu_ns = 0;

    for (const struct track *track = domain->tracks; track; track = track->next)
        cpu_ns += track->reading[READING_RUNNING_NS];
    return entry->cpu_ns < cpu_ns - MIN(CPU_TIME_SLACK_NS, cpu_ns / 2) ||
           (domain->ever_listed &&
            memcmp(entry->uuid, domain->about.uuid, sizeof(entry->uuid)) != 0);
}

static int set_name(struct domain *domain, const char *bytes)
{
    char name[ROSTER_MAX_NAME_BYTES + 1];
    char *copy;

    if (!bytes || !*bytes)
        bytes = domain->default_name;
    if (strcmp(bytes, domain->about.name) == 0)
        return 0;
    text_valid(name, sizeof(name), bytes);
    if (strcmp(name, domain->about.name) == 0)
        return 0;

    copy = strdup(name);
    if (!copy)
        return -ENOMEM;
    free(domain->given_name);
    domain->about.name = domain->given_name = copy;
    domain->name_bytes = strlen(copy) + 1;
    return 0;
}

// The last domain with this domid, searching from `*from`, which moves up to it.
static struct domain *seek(struct domain **from, uint16_t domid)
{
    struct domain *found = NULL;

    for (; *from && (*from)->about.domid <= domid; *from = (*from)->next)
        if ((*from)->about.domid == domid && (*from)->seen)
            found = *from;
    return found;
}

int roster_match(struct roster *roster, const struct hv_domain *entries, size_t count)
{
    struct domain *from = roster->domains;

    if (count > roster->max_listed) {
        void *listed = reallocarray(roster->listed, 2 * count, sizeof(const struct domain *));

        if (!listed)
            return -ENOMEM;
        roster->listed = listed;
        roster->max_listed = 2 * count;
    }

    for (const struct hv_domain *entry = entries; count--; entry++) {
        struct domain *domain = seek(&from, entry->domid);
        const char *name;

        if (!domain)
            continue;
        // If only its UUID was changed, the next read shows that it is still the same domain.
        if (is_successor(domain, entry)) {
            domain->ever_listed = false;
            continue;
        }
        if (set_name(domain, entry->name) < 0)
            return -ENOMEM;
        name = domain->about.name;
        domain->about = *entry;
        domain->about.name = name;
        domain->listed = domain->ever_listed = true;
        roster->listed[roster->nr_listed++] = domain;
    }
    return 0;
}

void roster_imitate_records(const struct roster *roster, const struct hv_domain *entries,
                            size_t count, struct xen_hpmu_record *records)
{
    uint64_t new_generation = (roster->nr_updates + 1) << 16;
    struct domain *from = roster->domains;

    for (size_t i = 0; i < count; i++) {
        const struct domain *domain = seek(&from, entries[i].domid);
        bool known = domain && !is_successor(domain, &entries[i]);

        records[i] = (struct xen_hpmu_record){
            .kind = XEN_HPMU_RECORD_vcpu,
            .flags = XEN_HPMU_RECORD_online,
            .domid = entries[i].domid,
            .generation = known ? domain->generation : new_generation | entries[i].domid,
            .running_ns = entries[i].cpu_ns,
        };
    }
}
