// SPDX-License-Identifier: MIT
// The calls into libxenstore.

#include "hv-interface/xen/store.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/macros.h"

struct node {
    char path[sizeof("/local/domain/65535/name")];
    char token[sizeof("65535")];
};

static struct node name_node(uint16_t domid)
{
    struct node node;

    snprintf(node.path, sizeof(node.path), "/local/domain/%u/name", domid);
    snprintf(node.token, sizeof(node.token), "%u", domid);
    return node;
}

static bool socket_listens(void)
{
    CLEANUP(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", xs_daemon_socket());
    return fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0;
}

struct xs_handle *store_open(bool store_domain)
{
    // Without the socket, xs_open() turns to /dev/xen/xenbus. That opens even with no xenstored
    // behind it, and a request then waits in the kernel, where not even SIGKILL ends it.
    struct xs_handle *store = store_domain || socket_listens() ? xs_open(0) : NULL;

    if (store && xs_fileno(store) < 0)
        xs_close(TAKE(store));
    return store;
}

int store_read(struct xs_handle *store, uint16_t domid, char **name)
{
    char *text = xs_read(store, XBT_NULL, name_node(domid).path, NULL);

    if (!text && errno != ENOENT && errno != EACCES)
        return -errno;
    if (text && !*text)
        free(TAKE(text));
    *name = text;
    return 0;
}

int store_watch(struct xs_handle *store, uint16_t domid)
{
    struct node node = name_node(domid);

    return xs_watch(store, node.path, node.token) ? 0 : -EIO;
}

int store_unwatch(struct xs_handle *store, uint16_t domid)
{
    struct node node = name_node(domid);

    return xs_unwatch(store, node.path, node.token) ? 0 : -EIO;
}

int store_next_change(struct xs_handle *store, uint16_t *domid)
{
    CLEANUP(free) char **event = xs_check_watch(store);

    if (!event)
        return errno == EAGAIN ? 0 : -errno;
    *domid = (uint16_t)strtoul(event[XS_WATCH_TOKEN], NULL, 10);
    return 1;
}
