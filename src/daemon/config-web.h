// SPDX-License-Identifier: MIT
// The keys that Prometheus' exporter-toolkit defines for TLS and passwords, and the files they
// name.
#pragma once

#include "base/arena.h"
#include "base/yaml.h"
#include "exporter/http.h"

struct web_file {
    const char *path; // NULL if the key is absent
    struct position at;
};

// Starts as all zeroes.
struct web_config {
    struct arena arena;
    struct web_file cert, key, client_ca;
    struct tls_policy tls;
    struct position tls_at;
    struct auth_settings auth;
};

int web_config_read_tls(const struct yaml_value *, struct web_config *, struct error *);
int web_config_read_users(const struct yaml_value *, struct web_config *, struct error *);
// For a key of the toolkit's that has no effect here.
int web_config_refuse(const struct yaml_value *, void *unused, struct error *);
void web_config_release(struct web_config *);

// As client_auth_type spells it.
const char *web_client_policy_name(enum tls_clients);

// Reads the certificates and the key, and checks that GnuTLS takes them.
int web_config_read_files(const struct web_config *, struct http_settings **, struct error *);
void web_settings_free(struct http_settings *);
DEFINE_CLEANUP(struct http_settings *, web_settings_free)
