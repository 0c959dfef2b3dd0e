// SPDX-License-Identifier: MIT
// The server's loop. It accepts connections itself and hands them to libmicrohttpd, so that
// listeners can change under open connections, and a full server makes room instead of waiting.
#include <limits.h>
#include <poll.h>
#include <sys/resource.h>

#include "base/log.h"
#include "exporter/http-private.h"

#define ACCEPT_BATCH 32
#define ACCEPT_PAUSE_NS (100 * NS_PER_MS)
// Our own, those of a reload, and those of connections that are about to close.
#define SPARE_FDS (32 + ACCEPT_BATCH)

enum transport {
    PLAIN,
    SECURE,
    TRANSPORT_COUNT
};

enum {
    POLL_CALLER,
    POLL_AUTH,
    POLL_DAEMONS,
    POLL_LISTENERS = POLL_DAEMONS + TRANSPORT_COUNT,
};

static struct http_server server;
static struct MHD_Daemon *daemons[TRANSPORT_COUNT];
static struct pollfd polled[POLL_LISTENERS + HTTP_MAX_LISTENERS];
static unsigned int nr_listeners, max_connections;
static uint64_t accept_after_ns;

static int verify_client(gnutls_session_t session)
{
    return !server.tls || tls_admits(server.tls, session) ? 0 : GNUTLS_E_CERTIFICATE_ERROR;
}

static struct client *client_new(struct MHD_Connection *handle)
{
    int fd = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    const union MHD_ConnectionInfo *secure =
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    struct client *client = calloc(1, sizeof(*client));

    if (!client ||
        (secure && (!server.tls || tls_prepare(server.tls, secure->tls_session, verify_client)))) {
        shutdown(fd, SHUT_RDWR);
        free(client);
        return NULL;
    }
    client->connection = (struct connection){.phase = PHASE_CLOSED, .fd = fd};
    client->server = &server;
    client->handle = handle;
    client->tls = secure ? tls_hold(server.tls) : NULL;
    if (connections_count(&server.connections) >= max_connections)
        connections_make_room(&server.connections);
    connections_move(&server.connections, &client->connection, PHASE_READING);
    return client;
}

static void on_connection(void *unused, struct MHD_Connection *handle, void **context,
                          enum MHD_ConnectionNotificationCode code)
{
    struct client *client = *context;

    (void)unused;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *context = client_new(handle);
    } else if (client) {
        connections_move(&server.connections, &client->connection, PHASE_CLOSED);
        tls_release(client->tls);
        free(client);
    }
}

// libmicrohttpd insists on a certificate or a callback. tls_prepare() replaces both.
static int no_certificate(void)
{
    return -1;
}

static struct MHD_Daemon *start_daemon(enum transport transport)
{
    unsigned int flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME;

    // clang-format off
    return MHD_start_daemon(
        transport == SECURE ? flags | MHD_USE_TLS : flags, 0, NULL, NULL, exchange_advance, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL,
        MHD_OPTION_URI_LOG_CALLBACK, exchange_begin, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_end, NULL,
        MHD_OPTION_CONNECTION_LIMIT, 2U * CONNECTIONS_MAX,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HTTP_MAX_HEADER_BYTES,
        transport == SECURE ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, no_certificate,
        MHD_OPTION_END);
    // clang-format on
}

void http_claim_descriptors(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MIN(limit.rlim_max, CONNECTIONS_MAX + SPARE_FDS);
    setrlimit(RLIMIT_NOFILE, &limit);
    max_connections = (unsigned int)(limit.rlim_cur - MIN(SPARE_FDS, limit.rlim_cur / 2));
}

int http_start(struct routes *routes, struct error *error)
{
    int result = auth_start(exchange_resume, &server.auth, error);

    if (result < 0)
        return result;
    server.routes = routes;
    connections_init(&server.connections);
    for (size_t i = 0; i < ARRAY_SIZE(polled); i++)
        polled[i].events = POLLIN;
    polled[POLL_AUTH].fd = auth_fd(server.auth);
    for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++) {
        daemons[transport] = start_daemon(transport);
        if (!daemons[transport])
            return error_set(error, -EIO, "cannot start libmicrohttpd");
        polled[POLL_DAEMONS + transport].fd =
            MHD_get_daemon_info(daemons[transport], MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    }
    return 0;
}

int http_configure(const struct http_settings *settings, const int *listeners, unsigned int count,
                   struct error *error)
{
    struct tls *tls = NULL;

    if (settings->tls.policy.enabled) {
        int result = tls_new(&settings->tls, &tls, error);

        if (result < 0)
            return result;
    }
    tls_release(server.tls);
    server.tls = tls;
    server.generation++;
    auth_configure(server.auth, &settings->auth);
    while (nr_listeners)
        close(polled[POLL_LISTENERS + --nr_listeners].fd);
    for (; nr_listeners < count; nr_listeners++)
        polled[POLL_LISTENERS + nr_listeners].fd = listeners[nr_listeners];
    return 0;
}

void http_add_client(int fd, const struct sockaddr *address, socklen_t length)
{
    MHD_add_connection(daemons[server.tls ? SECURE : PLAIN], fd, address, length);
}

static void relieve_shortage(int cause)
{
    static bool logged;

    if (!logged)
        log_warning("cannot accept a connection: %s; closing old ones", strerror(cause));
    logged = true;
    if (!connections_make_room(&server.connections))
        accept_after_ns = clock_now_ns() + ACCEPT_PAUSE_NS;
}

static void accept_clients(int listener)
{
    // A small batch, so that no client is pushed out before its request has been looked at.
    for (unsigned int i = 0; i < MIN(ACCEPT_BATCH, max_connections / 4 + 1); i++) {
        struct sockaddr_storage address;
        socklen_t length = sizeof(address);
        int fd =
            accept4(listener, (struct sockaddr *)&address, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (fd < 0) {
            // EMFILE comes before EAGAIN, so only the first call shows that a client is waiting.
            if (i == 0 &&
                (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM))
                relieve_shortage(errno);
            return;
        }
        http_add_client(fd, (struct sockaddr *)&address, length);
    }
}

// Closes what is overdue, and returns how long poll() may wait.
static int tend(uint64_t now_ns, uint64_t deadline_ns)
{
    uint64_t connections_ns = connections_expire(&server.connections, now_ns);
    uint64_t routes_ns = routes_expire(server.routes, now_ns);
    MHD_UNSIGNED_LONG_LONG wait_ms, daemon_ms;

    if (page_retired_bytes() > HTTP_MAX_RETIRED_BYTES &&
        server.connections.counts[PHASE_SENDING] > 1)
        connections_close(&server.connections,
                          TAILQ_FIRST(&server.connections.lists[PHASE_SENDING]));
    deadline_ns = MIN(deadline_ns, MIN(connections_ns, routes_ns));
    if (accept_after_ns > now_ns)
        deadline_ns = MIN(deadline_ns, accept_after_ns);
    wait_ms = deadline_ns > now_ns && !server.resumed ? (deadline_ns - now_ns) / NS_PER_MS + 1 : 0;
    for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++)
        if (MHD_get_timeout(daemons[transport], &daemon_ms) == MHD_YES)
            wait_ms = MIN(wait_ms, daemon_ms);
    return (int)MIN(wait_ms, INT_MAX);
}

bool http_step(int fd, uint64_t deadline_ns)
{
    uint64_t now_ns = clock_now_ns();
    unsigned int count = POLL_LISTENERS + (now_ns >= accept_after_ns ? nr_listeners : 0);

    polled[POLL_CALLER].fd = fd;
    if (poll(polled, count, tend(now_ns, deadline_ns)) < 0)
        return false;
    // New settings come first, so that no later request is judged by the old ones.
    if (polled[POLL_CALLER].revents)
        return true;
    if (polled[POLL_AUTH].revents)
        auth_collect(server.auth);
    for (unsigned int i = POLL_LISTENERS; i < count; i++)
        if (polled[i].revents)
            accept_clients(polled[i].fd);
    server.resumed = false;
    for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++)
        MHD_run(daemons[transport]);
    return false;
}
