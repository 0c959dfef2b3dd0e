// SPDX-License-Identifier: MIT
// Reads tls_server_config and basic_auth_users. No message quotes a hash, which may be a password.
#include "daemon/config-web.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>

#define BCRYPT_MIN_COST 4
#define BCRYPT_PREFIX_BYTES 7 // $2y$10$
#define BCRYPT_ALPHABET "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static const char *const client_policies[] = {
    [TLS_CLIENTS_ANY] = "NoClientCert",
    [TLS_CLIENTS_VERIFY_IF_GIVEN] = "VerifyClientCertIfGiven",
    [TLS_CLIENTS_VERIFY] = "RequireAndVerifyClientCert",
};

const char *web_client_policy_name(enum tls_clients clients)
{
    return client_policies[clients];
}

int web_config_refuse(const struct yaml_value *value, void *unused, struct error *error)
{
    (void)unused;
    return error_at(error, &value->key_at,
                    "xenpmud does not support exporter-toolkit's key \"%s\"; remove it",
                    value->key);
}

static int refuse_inline(const struct yaml_value *value, void *unused, struct error *error)
{
    (void)unused;
    return error_at(error, &value->key_at,
                    "xenpmud does not support exporter-toolkit's key \"%s\"; use \"%s_file\"",
                    value->key, value->key);
}

// As in the toolkit, a relative path starts at the configuration file's folder.
static int read_path(const struct yaml_value *value, struct web_config *web, struct web_file *file,
                     struct error *error)
{
    const char *text, *slash = strrchr(value->at.file, '/');
    char path[PATH_MAX];
    int folder, result = yaml_get_string(value, &text, error);

    if (result < 0)
        return result;
    folder = slash && *text != '/' ? (int)(slash - value->at.file) + 1 : 0;
    if (!*text || snprintf(path, sizeof(path), "%.*s%s", folder, value->at.file, text) >= PATH_MAX)
        return error_at(error, &value->at, "%s: the path is empty or too long", value->key);
    file->path = arena_string(&web->arena, path);
    return file->path ? position_copy(&file->at, &value->at, &web->arena, error)
                      : error_no_memory(error);
}

static int read_cert_file(const struct yaml_value *value, void *web, struct error *error)
{
    return read_path(value, web, &((struct web_config *)web)->cert, error);
}

static int read_key_file(const struct yaml_value *value, void *web, struct error *error)
{
    return read_path(value, web, &((struct web_config *)web)->key, error);
}

static int read_client_ca_file(const struct yaml_value *value, void *web, struct error *error)
{
    return read_path(value, web, &((struct web_config *)web)->client_ca, error);
}

static int read_client_auth_type(const struct yaml_value *value, void *web, struct error *error)
{
    for (size_t i = 0; i < ARRAY_SIZE(client_policies); i++) {
        if (!strcasecmp(value->text, client_policies[i])) {
            ((struct web_config *)web)->tls.clients = (enum tls_clients)i;
            return 0;
        }
    }
    return error_at(error, &value->at,
                    "client_auth_type: expected %s, %s or %s; a certificate that is not verified "
                    "proves nothing, so there is no other choice",
                    client_policies[TLS_CLIENTS_VERIFY],
                    client_policies[TLS_CLIENTS_VERIFY_IF_GIVEN], client_policies[TLS_CLIENTS_ANY]);
}

static int read_sans(const struct yaml_value *value, void *web, struct error *error)
{
    struct tls_policy *tls = &((struct web_config *)web)->tls;
    const struct yaml_value *items;
    size_t count = 0;
    int result = yaml_get_list(value, TLS_MAX_SANS, &items, &count, error);

    if (result == 0 && !count)
        return error_at(
            error, &value->key_at,
            "client_allowed_sans is empty; list a name, or remove the key to allow all");
    for (; result == 0 && tls->nr_sans < count; tls->nr_sans++) {
        const struct yaml_value *item = &items[tls->nr_sans];

        if (!*item->text || strlen(item->text) > TLS_MAX_SAN_BYTES)
            return error_at(error, &item->at, "client_allowed_sans: expected 1 to %d bytes of text",
                            TLS_MAX_SAN_BYTES);
        memcpy(tls->sans[tls->nr_sans], item->text, strlen(item->text));
    }
    return result;
}

static int read_version(const struct yaml_value *value, gnutls_protocol_t *version,
                        struct error *error)
{
    if (strcasecmp(value->text, "TLS12") != 0 && strcasecmp(value->text, "TLS13") != 0)
        return error_at(error, &value->at, "%s: expected TLS12 or TLS13", value->key);
    *version = strcasecmp(value->text, "TLS12") ? GNUTLS_TLS1_3 : GNUTLS_TLS1_2;
    return 0;
}

static int read_min_version(const struct yaml_value *value, void *web, struct error *error)
{
    return read_version(value, &((struct web_config *)web)->tls.min_version, error);
}

static int read_max_version(const struct yaml_value *value, void *web, struct error *error)
{
    return read_version(value, &((struct web_config *)web)->tls.max_version, error);
}

static const struct yaml_key tls_keys[] = {
    {"cert_file", read_cert_file, false},
    {"key_file", read_key_file, false},
    {"client_auth_type", read_client_auth_type, false},
    {"client_ca_file", read_client_ca_file, false},
    {"client_allowed_sans", read_sans, false},
    {"min_version", read_min_version, false},
    {"max_version", read_max_version, false},
    {"cert", refuse_inline, false},
    {"key", refuse_inline, false},
    {"client_ca", refuse_inline, false},
    {"cipher_suites", web_config_refuse, false},
    {"curve_preferences", web_config_refuse, false},
    {"prefer_server_cipher_suites", web_config_refuse, false},
};

// Each of these would leave a host more open than its owner believes.
static const char *find_contradiction(const struct web_config *web)
{
    if (!web->cert.path || !web->key.path)
        return "both cert_file and key_file are needed";
    if (web->tls.clients != TLS_CLIENTS_ANY && !web->client_ca.path)
        return "client_auth_type needs client_ca_file";
    if (web->tls.clients == TLS_CLIENTS_ANY && web->client_ca.path)
        return "client_ca_file has no effect without client_auth_type: RequireAndVerifyClientCert";
    if (web->tls.clients != TLS_CLIENTS_VERIFY && web->tls.nr_sans)
        return "client_allowed_sans needs client_auth_type: RequireAndVerifyClientCert";
    if (web->tls.min_version > web->tls.max_version)
        return "min_version is above max_version";
    return NULL;
}

int web_config_read_tls(const struct yaml_value *value, struct web_config *web, struct error *error)
{
    const char *contradiction;
    int result;

    web->tls.min_version = GNUTLS_TLS1_2;
    web->tls.max_version = GNUTLS_TLS1_3;
    result = yaml_read_mapping(value, tls_keys, ARRAY_SIZE(tls_keys), web, error);
    if (result < 0 || !value->count)
        return result;
    contradiction = find_contradiction(web);
    if (contradiction)
        return error_at(error, &value->key_at, "tls_server_config: %s", contradiction);
    web->tls.enabled = true;
    return position_copy(&web->tls_at, &value->key_at, &web->arena, error);
}

// The cost of a bcrypt hash, or -1 if it is not one.
static int bcrypt_cost(const char *hash)
{
    if (strlen(hash) != AUTH_HASH_BYTES || strncmp(hash, "$2", 2) != 0 || !strchr("aby", hash[2]) ||
        hash[3] != '$' || !isdigit((unsigned char)hash[4]) || !isdigit((unsigned char)hash[5]) ||
        hash[6] != '$' ||
        strspn(hash + BCRYPT_PREFIX_BYTES, BCRYPT_ALPHABET) + BCRYPT_PREFIX_BYTES !=
            AUTH_HASH_BYTES)
        return -1;
    return (hash[4] - '0') * 10 + hash[5] - '0';
}

static int read_user(const struct yaml_value *item, struct auth_user *user, struct error *error)
{
    int cost = bcrypt_cost(item->text);

    if (!*item->key || strlen(item->key) > AUTH_MAX_NAME_BYTES || strchr(item->key, ':'))
        return error_at(error, &item->key_at, "a user's name is 1 to %d bytes, without a colon",
                        AUTH_MAX_NAME_BYTES);
    if (cost < 0)
        return error_at(error, &item->at,
                        "user \"%s\": expected a bcrypt hash, such as `htpasswd -nBC 10 USER` "
                        "prints after the colon",
                        item->key);
    if (cost < BCRYPT_MIN_COST || cost > AUTH_MAX_COST)
        return error_at(error, &item->at, "user \"%s\": the bcrypt cost must be from %d to %d",
                        item->key, BCRYPT_MIN_COST, AUTH_MAX_COST);
    memcpy(user->name, item->key, strlen(item->key));
    memcpy(user->hash, item->text, AUTH_HASH_BYTES);
    return 0;
}

int web_config_read_users(const struct yaml_value *value, struct web_config *web,
                          struct error *error)
{
    int result = 0;

    if (value->kind != YAML_MAPPING && value->kind != YAML_NULL)
        return error_at(error, &value->at, "basic_auth_users: expected \"name: hash\" pairs");
    // Commenting out the last user must not let everybody in.
    if (value->kind == YAML_NULL)
        return error_at(error, &value->key_at,
                        "\"basic_auth_users\" has no users; write {} to ask for no password");
    if (value->count > AUTH_MAX_USERS)
        return error_at(error, &value->items[AUTH_MAX_USERS].key_at,
                        "basic_auth_users: too many users: the limit is %d", AUTH_MAX_USERS);
    for (size_t i = 0; i < value->count && result == 0; i++)
        result = read_user(&value->items[i], &web->auth.users[web->auth.nr_users++], error);
    return result;
}

void web_config_release(struct web_config *web)
{
    arena_release(&web->arena);
}
