// SPDX-License-Identifier: MIT
// The privileged process's start-up order, its loop, and what it does on each signal.
#include "daemon/service.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/log.h"
#include "daemon/board.h"
#include "daemon/child.h"
#include "daemon/listeners.h"
#include "daemon/measurements.h"
#include "daemon/notify.h"
#include "daemon/package.h"

#define RESTART_SPACING_NS NS_PER_S
// A failure that comes back within this time is the same one, and is not logged again.
#define REPEAT_NS (600 * NS_PER_S)

_Static_assert(CONFIG_MAX_LISTEN <= HTTP_MAX_LISTENERS, "every listener must fit in a notice");

// What one reading of the configuration gives.
struct setup {
    struct config *config;
    struct http_settings *http;
    struct listeners listeners;
};

struct complaint {
    struct error last;
    uint64_t repeats_until_ns;
    bool unresolved; // it was logged, and its end was not
};

struct service {
    struct options *options;
    struct setup setup;
    struct hv *hv;
    struct collector *collector;
    struct measurements measurements;
    struct child child;
    struct health health;
    struct board health_board, snapshot_board;
    struct complaint collection_complaint, child_complaint;
    int signal_fd;
    uint32_t tick_ns;
    uint64_t collect_ns, watchdog_ns; // when each is next due
    uint64_t watchdog_period_ns;
};

static void complain(struct complaint *complaint, const struct error *error)
{
    uint64_t now_ns = clock_now_ns();

    if (now_ns >= complaint->repeats_until_ns || strcmp(error->text, complaint->last.text) != 0) {
        log_error("%s", error->text);
        complaint->unresolved = true;
    }
    complaint->last = *error;
    complaint->repeats_until_ns = now_ns + REPEAT_NS;
}

static void setup_release(struct setup *setup)
{
    listeners_close(&setup->listeners);
    web_settings_free(TAKE(setup->http));
    config_free(TAKE(setup->config));
}

// Changes nothing that is running.
static int setup_prepare(const struct service *service, struct setup *setup, struct error *error)
{
    int result = options_load_config(service->options, &setup->config, error);

    if (result == 0)
        result = web_config_read_files(&setup->config->web, &setup->http, error);
    if (result == 0)
        result = listeners_open(setup->config, &service->setup.listeners, &setup->listeners, error);
    return result;
}

static void post_health(struct service *service)
{
    service->health.interval_ns = service->setup.config->settings.interval_ns;
    board_post(&service->health_board, &service->health, sizeof(service->health));
}

static void send_settings(struct service *service)
{
    const struct setup *setup = &service->setup;
    struct notice notice = {.kind = NOTICE_SETTINGS,
                            .nr_fds = setup->listeners.count,
                            .attachment = setup->http,
                            .attachment_bytes = sizeof(*setup->http)};

    memcpy(notice.fds, setup->listeners.fds, sizeof(setup->listeners.fds));
    child_tell(&service->child, &notice);
}

static int send_answer(void *context, const struct measure_answer *answer,
                       const struct snapshot *report)
{
    struct service *service = context;

    return child_tell(&service->child,
                      &(struct notice){.kind = NOTICE_ANSWER,
                                       .answer = *answer,
                                       .attachment = report,
                                       .attachment_bytes = report ? report->size_bytes : 0});
}

static int start_child(struct service *service, struct error *error)
{
    struct notice boards = {.kind = NOTICE_BOARDS,
                            .nr_fds = 2,
                            .fds = {service->health_board.fd, service->snapshot_board.fd}};
    int result;

    post_health(service);
    result = child_start(&service->child, error);
    if (result == 0) {
        child_tell(&service->child, &boards);
        send_settings(service);
    }
    return result;
}

static void collect(struct service *service)
{
    struct health *health = &service->health;
    const struct snapshot *snapshot;
    uint64_t began_ns = clock_now_ns();
    struct error error;
    int result = collector_collect(service->collector, began_ns, &snapshot, &error);

    if (result == 0 && board_post(&service->snapshot_board, snapshot, snapshot->size_bytes) < 0)
        result = error_set(&error, -E2BIG, "the snapshot is too large to publish");
    if (result < 0) {
        health->collection_errors++;
        health->collection_error = error;
        complain(&service->collection_complaint, &error);
    } else {
        service->tick_ns = snapshot->tick_ns;
        health->collection_error.text[0] = '\0';
        if (service->collection_complaint.unresolved)
            log_info("collecting works again");
        service->collection_complaint.unresolved = false;
    }
    health->collections++;
    health->collection_ns += clock_now_ns() - began_ns;
    package_check(&health->package);
    post_health(service);
    measurements_collected(&service->measurements, result, began_ns);
}

static int start_counting(struct service *service, const struct config *config, struct error *error)
{
    return collector_apply(service->collector, config->request, &config->settings, clock_now_ns(),
                           error);
}

static void log_listeners(const struct setup *setup)
{
    for (unsigned int i = 0; i < setup->listeners.count; i++)
        log_info("listening on %s://%s", setup->http->tls.policy.enabled ? "https" : "http",
                 setup->listeners.addresses[i].text);
}

static void reload(struct service *service)
{
    struct setup next = {0};
    struct error error;

    service->health.reloads++;
    if (options_check_rereadable(service->options, &error) < 0 ||
        setup_prepare(service, &next, &error) < 0 ||
        start_counting(service, next.config, &error) < 0) {
        setup_release(&next);
        service->health.reload_errors++;
        service->health.reload_error = error;
        post_health(service);
        log_error("%s", error.text);
        log_warning("the reload failed, so the previous configuration stays in force");
        notify_send("STATUS=The last reload failed; the previous configuration is in force.");
        return;
    }
    setup_release(&service->setup);
    service->setup = next;
    service->health.reload_error.text[0] = '\0';
    send_settings(service);
    collect(service);
    service->collect_ns = clock_now_ns() + next.config->settings.interval_ns;
    log_listeners(&next);
    log_info("reloaded the configuration");
    notify_send("STATUS=");
}

// Returns false when it is time to stop.
static bool handle_signals(struct service *service)
{
    struct signalfd_siginfo received[4];
    ssize_t bytes = read(service->signal_fd, received, sizeof(received));
    struct error how;

    for (ssize_t i = 0; i < bytes / (ssize_t)sizeof(*received); i++) {
        if (received[i].ssi_signo == SIGHUP) {
            reload(service);
        } else if (received[i].ssi_signo != SIGCHLD) {
            return false;
        } else if (child_reap(&service->child, &service->health.past_http_cpu_ns, &how)) {
            complain(&service->child_complaint, &how);
            measurements_drop_requests(&service->measurements);
            service->health.http_restarts++;
        }
    }
    return true;
}

// Returns when to call again.
static uint64_t tend_child(struct service *service, uint64_t now_ns)
{
    struct child *child = &service->child;
    struct error error;

    if (!child->pid && now_ns >= child->started_ns + RESTART_SPACING_NS &&
        start_child(service, &error) < 0)
        complain(&service->child_complaint, &error);
    return child->pid ? child_check(child, now_ns) : child->started_ns + RESTART_SPACING_NS;
}

// Does what is due, and returns when to call again.
static uint64_t run_timers(struct service *service)
{
    uint64_t interval_ns = service->setup.config->settings.interval_ns;
    uint64_t now_ns = clock_now_ns(), child_ns = tend_child(service, now_ns), measure_ns;

    if (now_ns >= service->watchdog_ns) {
        notify_send("WATCHDOG=1");
        service->watchdog_ns = now_ns + service->watchdog_period_ns;
    }
    if (now_ns >= service->collect_ns) {
        // Collections that a stall made us miss are not made up for.
        service->collect_ns += ((now_ns - service->collect_ns) / interval_ns + 1) * interval_ns;
        collect(service);
    } else if (now_ns >= measurements_due_ns(&service->measurements)) {
        collect(service);
    }
    measure_ns = measurements_due_ns(&service->measurements);
    return MIN(MIN(service->collect_ns, measure_ns), MIN(service->watchdog_ns, child_ns));
}

static void take_requests(struct service *service)
{
    struct measure_request request;

    for (int i = 0; i < MEASURE_MAX_WAITING && child_receive(&service->child, &request); i++)
        measurements_ask(&service->measurements, &request, service->tick_ns, clock_now_ns());
}

static void loop(struct service *service)
{
    for (;;) {
        uint64_t next_ns = run_timers(service), now_ns = clock_now_ns();
        uint64_t wait_ns = next_ns > now_ns ? next_ns - now_ns : 0;
        struct timespec wait = {(time_t)(wait_ns / NS_PER_S), (long)(wait_ns % NS_PER_S)};
        struct pollfd fds[] = {{service->signal_fd, POLLIN, 0},
                               {service->child.channel, POLLIN, 0}};

        if (ppoll(fds, ARRAY_SIZE(fds), &wait, NULL) <= 0)
            continue;
        if (fds[0].revents && !handle_signals(service))
            return;
        if (fds[1].revents)
            take_requests(service);
    }
}

static int open_signals(void)
{
    static const int handled[] = {SIGHUP, SIGINT, SIGTERM, SIGCHLD};
    sigset_t set;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); // if it was left ignored, there would be no child to reap
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
        sigaddset(&set, handled[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

static int open_plumbing(struct service *service, struct error *error)
{
    int fd;

    // Were standard error closed, a handle on Xen could take its place and be inherited.
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        ;
    if (fd >= 0)
        close(fd);
    service->signal_fd = open_signals();
    if (service->signal_fd < 0 || board_create(&service->health_board, sizeof(struct health)) < 0 ||
        board_create(&service->snapshot_board, SNAPSHOT_MAX_BYTES) < 0)
        return error_set(error, -errno, "cannot set up signals and shared memory: %m");
    return 0;
}

// Whatever can fail without Xen comes first, so that a failed start leaves the counters alone.
static int start(struct service *service, struct error *error)
{
    struct setup setup = {0};
    struct timespec date;
    int result = open_plumbing(service, error);

    clock_gettime(CLOCK_REALTIME, &date);
    service->health.started_unix_ns = (uint64_t)date.tv_sec * NS_PER_S + (uint64_t)date.tv_nsec;
    if (result == 0)
        result = setup_prepare(service, &setup, error);
    service->setup = setup;
    if (result == 0)
        result = start_child(service, error);
    if (result == 0)
        result = child_await(&service->child, error);
    if (result == 0)
        result = options_open_hv(service->options, &service->hv, error);
    if (result == 0 && collector_new(service->hv, &service->collector) < 0)
        result = error_no_memory(error);
    if (result == 0)
        result = start_counting(service, setup.config, error);
    if (result != 0)
        return result;

    service->measurements.collector = service->collector;
    service->measurements.answer = send_answer;
    service->measurements.context = service;
    service->watchdog_period_ns = notify_watchdog_period_ns();
    service->watchdog_ns = service->watchdog_period_ns ? 0 : UINT64_MAX;
    service->collect_ns = clock_now_ns() + setup.config->settings.interval_ns;
    collect(service);
    log_listeners(&setup);
    notify_send("READY=1");
    return 0;
}

int service_run(struct options *options, struct error *error)
{
    struct service service = {.options = options};
    int result = start(&service, error);

    if (result == 0) {
        loop(&service);
        notify_send("STOPPING=1");
    }
    child_stop(&service.child);
    setup_release(&service.setup);
    measurements_release(&service.measurements);
    collector_free(service.collector);
    hv_close(service.hv);
    return result;
}
