// SPDX-License-Identifier: MIT
// The server's certificate, and which clients it admits.
#pragma once

#include <gnutls/gnutls.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define TLS_MAX_CERT_BYTES (64U << 10)
#define TLS_MAX_KEY_BYTES (64U << 10)
#define TLS_MAX_CA_BYTES (512U << 10)
#define TLS_MAX_SANS 64
#define TLS_MAX_SAN_BYTES 255

enum tls_clients {
    TLS_CLIENTS_ANY,
    TLS_CLIENTS_VERIFY_IF_GIVEN,
    TLS_CLIENTS_VERIFY,
};

struct tls_policy {
    bool enabled;
    enum tls_clients clients;
    gnutls_protocol_t min_version;
    gnutls_protocol_t max_version;
    unsigned int nr_sans; // if any, a client's certificate must hold one
    char sans[TLS_MAX_SANS][TLS_MAX_SAN_BYTES + 1];
};

// Plain data. The files' contents are terminated PEM.
struct tls_settings {
    struct tls_policy policy;
    char cert[TLS_MAX_CERT_BYTES + 1];
    char key[TLS_MAX_KEY_BYTES + 1];
    char client_ca[TLS_MAX_CA_BYTES + 1];
};

// Counted references: each connection holds the one that its handshake began with.
struct tls;

int tls_new(const struct tls_settings *, struct tls **, struct error *);
struct tls *tls_hold(struct tls *);
void tls_release(struct tls *);
DEFINE_CLEANUP(struct tls *, tls_release)

// Before the handshake. `verify` is called during it, and should ask tls_admits().
int tls_prepare(const struct tls *, gnutls_session_t, gnutls_certificate_verify_function *verify);

// Whether a session, perhaps one prepared under older settings, meets these.
bool tls_admits(const struct tls *, gnutls_session_t);
