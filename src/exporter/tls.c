// SPDX-License-Identifier: MIT
// Sets up each GnuTLS session itself, because libmicrohttpd can neither verify a client's
// certificate nor change its own while it runs.
#include "exporter/tls.h"

#include <arpa/inet.h>
#include <gnutls/x509.h>
#include <stdio.h>
#include <string.h>

#define MAX_CHAIN 8

// Forward secrecy and authenticated encryption only.
#define PRIORITIES                                                                                 \
    "NORMAL:-KX-ALL:+ECDHE-ECDSA:+ECDHE-RSA:-CIPHER-ALL:+AES-128-GCM:+AES-256-GCM:"                \
    "+CHACHA20-POLY1305:-VERS-ALL"

struct tls {
    unsigned int references;
    gnutls_certificate_credentials_t credentials;
    gnutls_priority_t priorities;
    struct tls_policy policy;
};

struct tls *tls_hold(struct tls *tls)
{
    tls->references++;
    return tls;
}

void tls_release(struct tls *tls)
{
    if (!tls || --tls->references)
        return;
    if (tls->credentials)
        gnutls_certificate_free_credentials(tls->credentials);
    if (tls->priorities)
        gnutls_priority_deinit(tls->priorities);
    free(tls);
}

static gnutls_datum_t datum_of(const char *text)
{
    return (gnutls_datum_t){(unsigned char *)text, (unsigned int)strlen(text)};
}

static int load_pem(struct tls *tls, const struct tls_settings *settings, struct error *error)
{
    gnutls_datum_t cert = datum_of(settings->cert), key = datum_of(settings->key);
    gnutls_datum_t client_ca = datum_of(settings->client_ca);
    int result =
        gnutls_certificate_set_x509_key_mem(tls->credentials, &cert, &key, GNUTLS_X509_FMT_PEM);

    if (result < 0)
        return error_set(error, -EINVAL,
                         "cert_file and key_file must hold a PEM certificate and its unencrypted "
                         "key: %s",
                         gnutls_strerror(result));
    if (tls->policy.clients == TLS_CLIENTS_ANY)
        return 0;
    if (gnutls_certificate_set_x509_trust_mem(tls->credentials, &client_ca, GNUTLS_X509_FMT_PEM) <=
        0)
        return error_set(error, -EINVAL, "client_ca_file holds no valid PEM certificate");
    return 0;
}

int tls_new(const struct tls_settings *settings, struct tls **out, struct error *error)
{
    CLEANUP(tls_release) struct tls *tls = calloc(1, sizeof(*tls));
    char priorities[sizeof(PRIORITIES ":+VERS-TLS1.3:+VERS-TLS1.2")];
    int result;

    if (!tls)
        return error_no_memory(error);
    tls->references = 1;
    tls->policy = settings->policy;
    snprintf(priorities, sizeof(priorities), PRIORITIES "%s%s",
             tls->policy.max_version >= GNUTLS_TLS1_3 ? ":+VERS-TLS1.3" : "",
             tls->policy.min_version <= GNUTLS_TLS1_2 ? ":+VERS-TLS1.2" : "");
    result = gnutls_certificate_allocate_credentials(&tls->credentials);
    if (result >= 0)
        result = gnutls_priority_init(&tls->priorities, priorities, NULL);
    if (result < 0)
        return error_set(error, -EINVAL, "cannot set up TLS: %s", gnutls_strerror(result));
    result = load_pem(tls, settings, error);
    if (result == 0)
        *out = TAKE(tls);
    return result;
}

int tls_prepare(const struct tls *tls, gnutls_session_t session,
                gnutls_certificate_verify_function *verify)
{
    static const gnutls_certificate_request_t requests[] = {
        [TLS_CLIENTS_ANY] = GNUTLS_CERT_IGNORE,
        [TLS_CLIENTS_VERIFY_IF_GIVEN] = GNUTLS_CERT_REQUEST,
        [TLS_CLIENTS_VERIFY] = GNUTLS_CERT_REQUIRE,
    };

    if (gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->credentials) < 0 ||
        gnutls_priority_set(session, tls->priorities) < 0)
        return -ENOMEM;
    gnutls_certificate_server_set_request(session, requests[tls->policy.clients]);
    gnutls_session_set_verify_function(session, verify);
    return 0;
}

static bool san_is_allowed(const struct tls_policy *policy, int type, const char *san, size_t size)
{
    char address[INET6_ADDRSTRLEN];

    if (type == GNUTLS_SAN_IPADDRESS && (size == 4 || size == 16)) {
        san = inet_ntop(size == 4 ? AF_INET : AF_INET6, san, address, sizeof(address));
        size = strlen(address);
    } else if (type != GNUTLS_SAN_DNSNAME && type != GNUTLS_SAN_RFC822NAME &&
               type != GNUTLS_SAN_URI) {
        return false;
    }
    for (unsigned int i = 0; i < policy->nr_sans; i++)
        if (strlen(policy->sans[i]) == size && !memcmp(policy->sans[i], san, size))
            return true;
    return false;
}

static bool has_allowed_san(const struct tls_policy *policy, gnutls_x509_crt_t certificate)
{
    for (unsigned int i = 0;; i++) {
        char san[TLS_MAX_SAN_BYTES + 1];
        size_t size = sizeof(san);
        int type = gnutls_x509_crt_get_subject_alt_name(certificate, i, san, &size, NULL);

        if (type < 0 && type != GNUTLS_E_SHORT_MEMORY_BUFFER)
            return false;
        if (san_is_allowed(policy, type, san, size))
            return true;
    }
}

static bool chain_is_trusted(const struct tls *tls, gnutls_x509_crt_t *chain, unsigned int length)
{
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID,
                                     (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT, 0};
    gnutls_x509_trust_list_t trusted;
    unsigned int faults;

    gnutls_certificate_get_trust_list(tls->credentials, &trusted);
    if (gnutls_x509_trust_list_verify_crt2(trusted, chain, length, &purpose, 1, 0, &faults, NULL) <
        0)
        return false;
    return !faults && (!tls->policy.nr_sans || has_allowed_san(&tls->policy, chain[0]));
}

bool tls_admits(const struct tls *tls, gnutls_session_t session)
{
    gnutls_x509_crt_t chain[MAX_CHAIN];
    unsigned int length = 0, made = 0;
    const gnutls_datum_t *encoded = gnutls_certificate_get_peers(session, &length);
    gnutls_protocol_t version = gnutls_protocol_get_version(session);
    bool good = true;

    if (version < tls->policy.min_version || version > tls->policy.max_version)
        return false;
    if (tls->policy.clients == TLS_CLIENTS_ANY)
        return true;
    if (!encoded || !length)
        return tls->policy.clients == TLS_CLIENTS_VERIFY_IF_GIVEN;
    for (; good && made < MIN(length, MAX_CHAIN) && gnutls_x509_crt_init(&chain[made]) >= 0; made++)
        good = gnutls_x509_crt_import(chain[made], &encoded[made], GNUTLS_X509_FMT_DER) >= 0;
    good = good && made == length && chain_is_trusted(tls, chain, length);
    while (made)
        gnutls_x509_crt_deinit(chain[--made]);
    return good;
}
