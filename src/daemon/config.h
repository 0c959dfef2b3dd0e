// SPDX-License-Identifier: MIT
// The configuration file, parsed and checked as far as that is possible without knowing the host.
#pragma once

#include <sys/socket.h>

#include "base/clock.h"
#include "collector/collector.h"
#include "daemon/config-web.h"

#define CONFIG_DEFAULT_PATH "/etc/xenpmud/xenpmud.yaml"
#define CONFIG_DEFAULT_LISTEN "127.0.0.1:19736"
#define CONFIG_MAX_LISTEN 8
#define CONFIG_MIN_INTERVAL_NS (10 * NS_PER_MS)
#define CONFIG_MAX_INTERVAL_NS (600 * NS_PER_S)
#define CONFIG_MAX_WINDOW_NS (3600 * NS_PER_S)

struct listen_address {
    char text[128]; // as the user wrote it
    struct sockaddr_storage address;
    socklen_t length;
};

struct config {
    unsigned int nr_listen;
    struct listen_address listen[CONFIG_MAX_LISTEN];
    struct collector_settings settings;
    struct plan_request *request;
    struct web_config web;
};

// NULL if there is no such file.
const char *config_default_path(void);

// With a NULL path, gives the defaults. Errors read "file:line:column: what is wrong".
int config_load(const char *path, struct config **, struct error *);
// `name` stands for the file in errors.
int config_load_bytes(const char *name, const void *bytes, size_t size_bytes, struct config **,
                      struct error *);
void config_free(struct config *);
DEFINE_CLEANUP(struct config *, config_free)

// HOST:PORT, [IPV6]:PORT, or :PORT for every address.
int listen_address_parse(const char *text, struct listen_address *, struct error *);

// The resolved settings, for --check.
void config_print(const struct config *, FILE *);
