// SPDX-License-Identifier: MIT
// Domains' name nodes in xenstore. Any of these calls but the last can block for as long as
// xenstored hangs. After a negative errno, close the connection with xs_close().
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <xenstore.h>

// NULL if no xenstored is running. `store_domain` says that it has a domain of its own.
struct xs_handle *store_open(bool store_domain);
// The caller frees the name, which is NULL if there is none.
int store_read(struct xs_handle *, uint16_t domid, char **name);
int store_watch(struct xs_handle *, uint16_t domid);
int store_unwatch(struct xs_handle *, uint16_t domid);
// Returns 1 and a domain whose watch has fired, or 0 if none has.
int store_next_change(struct xs_handle *, uint16_t *domid);
