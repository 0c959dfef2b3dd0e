// SPDX-License-Identifier: MIT
// The cache of names that collections read, and the thread that fills it from xenstored.

#include "hv-interface/xen/names.h"

#include <poll.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/log.h"
#include "hv-interface/xen/store.h"

#define RECONNECT_MS 1000
// libxenstore has no way to announce a lost connection, but it can be asked without a request.
#define CHECK_CONNECTION_MS 10000

struct name_entry {
    struct name_entry *next; // by rising domid
    TAILQ_ENTRY(name_entry) link;
    uint16_t domid;
    uint64_t generation;
    uint8_t uuid[16];
    uint64_t first_seen_ns;
    char *name;    // lent to the caller, so the thread leaves it alone
    char *answer;  // a newer name, from the thread
    bool listed;   // the caller has seen this domain
    bool departed; // kept only until its watch is removed
    bool wanted;   // the thread is to read the name
    bool awaited;  // and a collection is waiting for that
    bool watched;
    bool queued;
};

struct names {
    pthread_t thread;
    int wake_fd;

    pthread_mutex_t lock; // over the rest; never held while talking to xenstored
    pthread_cond_t progressed;
    struct name_entry *entries;
    void *index;                         // the same, for tfind()
    TAILQ_HEAD(queue, name_entry) queue; // those that may have work for the thread
    size_t awaited_count;
    uint64_t progress;      // rises with each exchange that ends
    uint64_t hung_progress; // its value when patience last ran out
    bool store_domain;
    bool absent; // there is no xenstored to connect to
    bool stopping;
};

static void replace(char **holder, char *text)
{
    free(*holder);
    *holder = text;
}

static int compare(const void *a, const void *b)
{
    return ((const struct name_entry *)a)->domid - ((const struct name_entry *)b)->domid;
}

static struct name_entry *find(const struct names *names, uint16_t domid)
{
    struct name_entry *const *found =
        tfind(&(struct name_entry){.domid = domid}, &names->index, compare);

    return found ? *found : NULL;
}

static void set_queued(struct names *names, struct name_entry *entry, bool queued)
{
    if (queued && !entry->queued)
        TAILQ_INSERT_TAIL(&names->queue, entry, link);
    else if (!queued && entry->queued)
        TAILQ_REMOVE(&names->queue, entry, link);
    entry->queued = queued;
}

static void want(struct names *names, struct name_entry *entry)
{
    entry->wanted = true;
    set_queued(names, entry, true);
}

static void set_awaited(struct names *names, struct name_entry *entry, bool awaited)
{
    names->awaited_count += (size_t)awaited - entry->awaited;
    entry->awaited = awaited;
}

static void note_progress(struct names *names)
{
    names->progress++;
    pthread_cond_signal(&names->progressed);
}

// The thread's functions are entered and left with the lock held. An entry may be freed while it is
// released, so they look it up again afterwards.

static struct xs_handle *connect_store(struct names *names)
{
    bool store_domain = names->store_domain;

    pthread_mutex_unlock(&names->lock);
    struct xs_handle *store = store_open(store_domain);
    pthread_mutex_lock(&names->lock);

    if (!store && !names->absent)
        log_info("xenstored is not running; new domains are named Domain-N until it is");
    names->absent = !store;

    for (struct name_entry *entry = names->entries; entry; entry = entry->next) {
        entry->watched = false;
        want(names, entry);
        if (!store)
            set_awaited(names, entry, false);
    }
    note_progress(names);
    return store;
}

static int fetch(struct names *names, struct xs_handle *store, struct name_entry *entry)
{
    uint16_t domid = entry->domid;
    bool watched = entry->watched;
    CLEANUP(free) char *name = NULL;

    entry->wanted = false;
    entry->watched = true;

    // The watch comes first, so that no change can fall between the two.
    pthread_mutex_unlock(&names->lock);
    int result = (watched ? 0 : store_watch(store, domid)) ?: store_read(store, domid, &name);
    pthread_mutex_lock(&names->lock);

    // If it is wanted again, the answer may be about an earlier holder of the domid.
    entry = find(names, domid);
    if (!result && entry && !entry->wanted) {
        if (name)
            replace(&entry->answer, TAKE(name));
        set_awaited(names, entry, false);
    }
    return result;
}

static int forget(struct names *names, struct xs_handle *store, struct name_entry *entry)
{
    uint16_t domid = entry->domid;

    entry->watched = false;
    pthread_mutex_unlock(&names->lock);
    int result = store_unwatch(store, domid);
    pthread_mutex_lock(&names->lock);
    return result;
}

// Returns 1 after one piece of work, 0 if there is none, or a negative errno.
static int work(struct names *names, struct xs_handle *store)
{
    struct name_entry *entry;
    uint16_t domid;

    while ((entry = TAILQ_FIRST(&names->queue))) {
        set_queued(names, entry, false);
        if (!(entry->departed ? entry->watched : entry->wanted))
            continue;

        int result = entry->departed ? forget(names, store, entry) : fetch(names, store, entry);

        note_progress(names);
        return result ?: 1;
    }

    int result = store_next_change(store, &domid);

    if (result > 0 && (entry = find(names, domid)))
        want(names, entry);
    return result;
}

static void rest(struct names *names, struct xs_handle *store)
{
    struct pollfd fds[] = {
        {.fd = names->wake_fd, .events = POLLIN},
        {.fd = store ? xs_fileno(store) : -1, .events = POLLIN},
    };
    eventfd_t wakes;

    pthread_mutex_unlock(&names->lock);
    if (poll(fds, ARRAY_SIZE(fds), store ? CHECK_CONNECTION_MS : RECONNECT_MS) > 0 &&
        fds[0].revents)
        eventfd_read(names->wake_fd, &wakes);
    pthread_mutex_lock(&names->lock);
}

static void *follow_store(void *context)
{
    struct names *names = context;
    struct xs_handle *store = NULL;

    pthread_mutex_lock(&names->lock);
    while (!names->stopping) {
        if (!store && names->entries)
            store = connect_store(names);

        int result = store ? work(names, store) : 0;

        if (result < 0)
            xs_close(TAKE(store));
        if (result <= 0)
            rest(names, store);
    }
    pthread_mutex_unlock(&names->lock);
    xs_close(store);
    return NULL;
}

static struct timespec deadline(uint64_t time_ns)
{
    return (struct timespec){(time_t)(time_ns / NS_PER_S), (long)(time_ns % NS_PER_S)};
}

static void entry_free(void *node)
{
    struct name_entry *entry = node;

    free(entry->name);
    free(entry->answer);
    free(entry);
}

static void names_release(struct names *names)
{
    tdestroy(names->index, entry_free);
    close_at_exit(&names->wake_fd);
    free(names);
}

int names_new(struct names **out)
{
    struct names *names = malloc(sizeof(*names));
    sigset_t all, previous;

    if (!names)
        return -ENOMEM;
    *names = (struct names){
        .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .progressed = PTHREAD_COND_INITIALIZER,
        .queue = TAILQ_HEAD_INITIALIZER(names->queue),
        .hung_progress = UINT64_MAX,
    };

    int result = names->wake_fd < 0 ? -errno : 0;

    // The thread inherits this mask, which leaves every signal to the rest of the program.
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    result = result ?: -pthread_create(&names->thread, NULL, follow_store, names);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);

    if (result < 0)
        names_release(names);
    else
        *out = names;
    return result;
}

void names_free(struct names *names)
{
    if (!names)
        return;

    struct timespec limit = deadline(clock_now_ns() + NAMES_PATIENCE_NS);

    pthread_mutex_lock(&names->lock);
    names->stopping = true;
    pthread_mutex_unlock(&names->lock);
    eventfd_write(names->wake_fd, 1);

    // A thread that waits for a hung xenstored keeps its memory until the process ends.
    if (pthread_clockjoin_np(names->thread, NULL, CLOCK_MONOTONIC, &limit) == 0)
        names_release(names);
    else
        pthread_detach(names->thread);
}

// Returns the link that follows the entry.
static struct name_entry **depart(struct names *names, struct name_entry **link)
{
    struct name_entry *entry = *link;

    set_awaited(names, entry, false);
    set_queued(names, entry, entry->watched);
    if (!entry->watched) {
        *link = entry->next;
        tdelete(entry, &names->index, compare);
        entry_free(entry);
        return link;
    }
    if (!entry->departed)
        eventfd_write(names->wake_fd, 1);
    entry->departed = true;
    return &entry->next;
}

static void track(struct names *names, struct name_entry *entry, const struct hv_domain *domain,
                  uint64_t generation)
{
    if (entry->departed || memcmp(entry->uuid, domain->uuid, sizeof(entry->uuid)) != 0 ||
        (generation && entry->generation && generation != entry->generation)) {
        replace(&entry->name, NULL);
        replace(&entry->answer, NULL);
        memcpy(entry->uuid, domain->uuid, sizeof(entry->uuid));
        entry->first_seen_ns = clock_now_ns();
        entry->departed = entry->listed = false;
        entry->generation = 0;
    }
    entry->generation = generation ?: entry->generation;

    // Asked afresh each time, since a watch's news may still be on its way.
    if (!entry->listed) {
        want(names, entry);
        set_awaited(names, entry, true);
    }
}

// Makes the entries match the query's domains.
static int merge(struct names *names, const struct names_query *query)
{
    struct name_entry **link = &names->entries;

    for (size_t i = 0; i < query->count; i++) {
        uint16_t domid = query->domains[i].domid;

        while (*link && (*link)->domid < domid)
            link = depart(names, link);

        if (!*link || (*link)->domid != domid) {
            struct name_entry *entry = malloc(sizeof(*entry));

            if (!entry)
                return -ENOMEM;
            *entry = (struct name_entry){.next = *link, .domid = domid, .departed = true};
            if (!tsearch(entry, &names->index, compare)) {
                free(entry);
                return -ENOMEM;
            }
            *link = entry;
        }
        track(names, *link, &query->domains[i], query->generations[i]);
        link = &(*link)->next;
    }
    while (*link)
        link = depart(names, link);
    return 0;
}

static void await_answers(struct names *names)
{
    uint64_t last_ns = clock_now_ns() + NAMES_MAX_WAIT_NS;

    eventfd_write(names->wake_fd, 1);
    for (uint64_t now_ns; names->awaited_count && names->progress != names->hung_progress &&
                          (now_ns = clock_now_ns()) < last_ns;) {
        struct timespec limit = deadline(now_ns + NAMES_PATIENCE_NS);
        uint64_t progress = names->progress;

        if (pthread_cond_clockwait(&names->progressed, &names->lock, CLOCK_MONOTONIC, &limit) &&
            progress == names->progress) {
            log_warning("xenstored does not answer; new domains are named Domain-N until it does");
            names->hung_progress = progress;
        }
    }
}

// The toolstack creates a domain before it writes the name.
static bool under_construction(const struct names *names, const struct name_entry *entry,
                               const struct hv_domain *domain)
{
    return !entry->listed && !entry->name && !domain->cpu_ns && !names->absent &&
           clock_now_ns() - entry->first_seen_ns < NAMES_BUILD_NS;
}

static void hand_over(struct names *names, struct names_query *query)
{
    struct hv_domain *domain = query->domains;

    query->count = 0;
    for (struct name_entry *entry = names->entries; entry; entry = entry->next) {
        if (entry->departed)
            continue;
        if (entry->answer)
            replace(&entry->name, TAKE(entry->answer));
        set_awaited(names, entry, false);

        domain->name = entry->name;
        if (!under_construction(names, entry, domain)) {
            entry->listed = true;
            query->domains[query->count++] = *domain;
        }
        domain++;
    }
}

int names_resolve(struct names *names, struct names_query *query)
{
    pthread_mutex_lock(&names->lock);
    names->store_domain = query->store_domain;

    int result = merge(names, query);

    if (!result && names->awaited_count)
        await_answers(names);
    if (!result)
        hand_over(names, query);
    pthread_mutex_unlock(&names->lock);
    return result;
}
