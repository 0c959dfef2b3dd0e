// SPDX-License-Identifier: MIT
// Binds the configured addresses.
#include "daemon/listeners.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>

#define BACKLOG 4096

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof(value));
}

static in_port_t port_of(const struct listen_address *address)
{
    if (address->address.ss_family == AF_INET6)
        return ((const struct sockaddr_in6 *)&address->address)->sin6_port;
    return ((const struct sockaddr_in *)&address->address)->sin_port;
}

static bool is_same(const struct listen_address *a, const struct listen_address *b)
{
    return a->length == b->length && !memcmp(&a->address, &b->address, a->length);
}

// [::] takes IPv4 clients too, unless an IPv4 address is listed for the same port.
static bool is_ipv6_only(const struct listen_address *list, unsigned int count,
                         const struct listen_address *address)
{
    const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)&address->address;

    if (ipv6->sin6_family != AF_INET6 || !IN6_IS_ADDR_UNSPECIFIED(&ipv6->sin6_addr))
        return false;
    for (unsigned int i = 0; i < count; i++)
        if (list[i].address.ss_family == AF_INET && port_of(&list[i]) == port_of(address))
            return true;
    return false;
}

// Going from 127.0.0.1:P to 0.0.0.0:P, the new socket must bind while the old one still listens.
// Returns whether there is such an old one.
static bool share_port(const struct listeners *old, in_port_t port, bool shared)
{
    bool any = false;

    for (unsigned int i = 0; i < old->count; i++) {
        if (port_of(&old->addresses[i]) == port) {
            set_option(old->fds[i], SOL_SOCKET, SO_REUSEPORT, shared);
            any = true;
        }
    }
    return any;
}

static int bind_new(const struct listen_address *address, bool ipv6_only,
                    const struct listeners *old)
{
    int fd = socket(address->address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int result = fd;

    if (fd < 0)
        return -errno;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(fd, SOL_SOCKET, SO_REUSEPORT, share_port(old, port_of(address), true));
    if (address->address.ss_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, ipv6_only);
    if (bind(fd, (const struct sockaddr *)&address->address, address->length) < 0 ||
        listen(fd, BACKLOG) < 0)
        result = -errno;
    share_port(old, port_of(address), false);
    set_option(fd, SOL_SOCKET, SO_REUSEPORT, 0);
    if (result < 0)
        close(fd);
    return result;
}

static int open_one(const struct config *config, const struct listen_address *address,
                    const struct listeners *old)
{
    bool ipv6_only = is_ipv6_only(config->listen, config->nr_listen, address);

    for (unsigned int i = 0; i < old->count; i++) {
        if (is_same(&old->addresses[i], address) &&
            is_ipv6_only(old->addresses, old->count, address) == ipv6_only) {
            int fd = fcntl(old->fds[i], F_DUPFD_CLOEXEC, 0);

            return fd < 0 ? -errno : fd;
        }
    }
    return bind_new(address, ipv6_only, old);
}

static const char *remedy_for(int result)
{
    switch (result) {
    case -EADDRINUSE:
        return "; if xenpmud is already running, use that one or stop it, since only one can hold "
               "the counters; otherwise choose another port";
    case -EADDRNOTAVAIL:
        return "; this host has no such address";
    case -EACCES:
        return "; a port below 1024 needs CAP_NET_BIND_SERVICE";
    case -EAFNOSUPPORT:
        return "; for every IPv4 address, write 0.0.0.0:PORT";
    default:
        return "";
    }
}

int listeners_open(const struct config *config, const struct listeners *old, struct listeners *out,
                   struct error *error)
{
    struct listeners new = {0};

    for (; new.count < config->nr_listen; new.count++) {
        const struct listen_address *address = &config->listen[new.count];
        int fd = open_one(config, address, old);

        if (fd < 0) {
            listeners_close(&new);
            return error_set(error, fd, "cannot listen on %s: %s%s", address->text, strerror(-fd),
                             remedy_for(fd));
        }
        new.fds[new.count] = fd;
        new.addresses[new.count] = *address;
    }
    *out = new;
    return 0;
}

void listeners_close(struct listeners *listeners)
{
    while (listeners->count)
        close(listeners->fds[--listeners->count]);
}
