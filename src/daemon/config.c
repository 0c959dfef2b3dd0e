// SPDX-License-Identifier: MIT
// The top level of the configuration file: its keys, their defaults, and listen addresses.
#include "daemon/config.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <string.h>
#include <sys/stat.h>

#include "base/number.h"
#include "daemon/config-request.h"

#define DEFAULT_INTERVAL_NS NS_PER_S
#define DEFAULT_WINDOW_NS (10 * NS_PER_S)

// Host names are not looked up: the daemon must start, and check its file, with no network.
static bool parse_host(char *host, uint16_t port, struct listen_address *out)
{
    struct addrinfo hints = {.ai_family = AF_INET6, .ai_flags = AI_NUMERICHOST}, *found;
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6};
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    size_t length = strlen(host);

    if (length && host[0] != '[') {
        if (inet_pton(AF_INET, strcasecmp(host, "localhost") ? host : "127.0.0.1", &v4.sin_addr) !=
            1)
            return false;
        out->length = sizeof(v4);
        memcpy(&out->address, &v4, sizeof(v4));
        return true;
    }

    if (length) {
        if (host[length - 1] != ']')
            return false;
        host[length - 1] = '\0';
        if (getaddrinfo(host + 1, NULL, &hints, &found) != 0)
            return false;
        memcpy(&v6, found->ai_addr, sizeof(v6));
        freeaddrinfo(found);
    }
    v6.sin6_port = htons(port);
    out->length = sizeof(v6);
    memcpy(&out->address, &v6, sizeof(v6));
    return true;
}

int listen_address_parse(const char *text, struct listen_address *out, struct error *error)
{
    struct listen_address address = {0};
    const char *colon = strrchr(text, ':');
    char host[sizeof(address.text)];
    uint64_t port;

    if (!colon || strchr(colon, ']') || strlen(text) >= sizeof(address.text))
        return error_set(error, -EINVAL,
                         "invalid listen address \"%.64s\": expected HOST:PORT, such as %s", text,
                         CONFIG_DEFAULT_LISTEN);
    if (integer_parse(colon + 1, &port) < 0 || !port || port > UINT16_MAX)
        return error_set(error, -EINVAL,
                         "invalid listen address \"%s\": the port must be from 1 to 65535", text);

    snprintf(host, sizeof(host), "%.*s", (int)(colon - text), text);
    if (!parse_host(host, (uint16_t)port, &address))
        return error_set(error, -EINVAL,
                         "invalid listen address \"%s\": the host must be an IPv4 address, an IPv6 "
                         "address in brackets, localhost, or empty for every address",
                         text);

    snprintf(address.text, sizeof(address.text), "%s", text);
    *out = address;
    return 0;
}

static int add_listen(const struct yaml_value *value, struct config *config, struct error *error)
{
    struct listen_address *address = &config->listen[config->nr_listen];
    const char *text;
    int r = yaml_get_string(value, &text, error);

    if (r < 0)
        return r;
    if (listen_address_parse(text, address, error) < 0) {
        error_locate(error, &value->at);
        return -EINVAL;
    }

    for (const struct listen_address *other = config->listen; other < address; other++)
        if (other->length == address->length &&
            memcmp(&other->address, &address->address, other->length) == 0)
            return error_at(error, &value->at, "duplicate listen address \"%s\"", text);
    config->nr_listen++;
    return 0;
}

static int read_listen(const struct yaml_value *value, void *context, struct error *error)
{
    struct config *config = context;
    const struct yaml_value *items;
    size_t count = 0;
    int r = yaml_get_list(value, CONFIG_MAX_LISTEN, &items, &count, error);

    if (r == 0 && !count)
        return error_at(error, &value->key_at, "\"listen\" needs an address, such as %s",
                        CONFIG_DEFAULT_LISTEN);

    config->nr_listen = 0;
    for (size_t i = 0; r == 0 && i < count; i++)
        r = add_listen(&items[i], config, error);
    return r;
}

static int read_interval(const struct yaml_value *value, void *context, struct error *error)
{
    struct collector_settings *settings = &((struct config *)context)->settings;
    int r = yaml_get_duration(value, CONFIG_MIN_INTERVAL_NS, CONFIG_MAX_INTERVAL_NS,
                              &settings->interval_ns, error);

    settings->window_ns = MAX(settings->window_ns, settings->interval_ns);
    return r;
}

static int read_window(const struct yaml_value *value, void *context, struct error *error)
{
    struct collector_settings *settings = &((struct config *)context)->settings;
    char interval[DURATION_TEXT_BYTES];
    int r = yaml_get_duration(value, CONFIG_MIN_INTERVAL_NS, CONFIG_MAX_WINDOW_NS,
                              &settings->window_ns, error);

    if (r == 0 && settings->window_ns < settings->interval_ns)
        return error_at(error, &value->at, "window: %.64s is shorter than the interval, %s",
                        value->text, duration_format(interval, settings->interval_ns));
    return r;
}

static int read_per_vcpu(const struct yaml_value *value, void *config, struct error *error)
{
    return yaml_get_bool(value, &((struct config *)config)->settings.per_vcpu, error);
}

static int read_pinned(const struct yaml_value *value, void *config, struct error *error)
{
    return config_read_pinned(value, ((struct config *)config)->request, error);
}

static int read_groups(const struct yaml_value *value, void *config, struct error *error)
{
    return config_read_groups(value, ((struct config *)config)->request, error);
}

static int read_metrics(const struct yaml_value *value, void *config, struct error *error)
{
    return config_read_metrics(value, ((struct config *)config)->request, error);
}

static int read_cpus(const struct yaml_value *value, void *config, struct error *error)
{
    return config_read_cpus(value, ((struct config *)config)->request, error);
}

static int read_tls(const struct yaml_value *value, void *config, struct error *error)
{
    return web_config_read_tls(value, &((struct config *)config)->web, error);
}

static int read_users(const struct yaml_value *value, void *config, struct error *error)
{
    return web_config_read_users(value, &((struct config *)config)->web, error);
}

// Read in this order: the window is checked against the interval.
static const struct yaml_key config_keys[] = {
    {"listen", read_listen, false},
    {"interval", read_interval, false},
    {"window", read_window, false},
    {"pinned", read_pinned, false},
    {"groups", read_groups, false},
    {"metrics", read_metrics, false},
    {"per_vcpu", read_per_vcpu, false},
    {"cpus", read_cpus, false},
    {"tls_server_config", read_tls, false},
    {"basic_auth_users", read_users, false},
    {"http_server_config", web_config_refuse, false},
    {"rate_limit", web_config_refuse, false},
};

static int config_read(const struct yaml_file *file, struct config **out, struct error *error)
{
    CLEANUP(config_free) struct config *config = calloc(1, sizeof(*config));

    if (config)
        config->request = calloc(1, sizeof(*config->request));
    if (!config || !config->request)
        return error_no_memory(error);

    config->settings.interval_ns = DEFAULT_INTERVAL_NS;
    config->settings.window_ns = DEFAULT_WINDOW_NS;
    config->nr_listen = 1;

    int r = listen_address_parse(CONFIG_DEFAULT_LISTEN, &config->listen[0], error);
    if (r == 0 && file)
        r = yaml_read_mapping(yaml_root(file), config_keys, ARRAY_SIZE(config_keys), config, error);
    if (r == 0)
        r = plan_request_finish(config->request, error);
    if (r == 0)
        *out = TAKE(config);
    return r;
}

// A file that is there but out of reach, or a dangling link, must fail to load.
const char *config_default_path(void)
{
    struct stat status;

    return lstat(CONFIG_DEFAULT_PATH, &status) == 0 || errno != ENOENT ? CONFIG_DEFAULT_PATH : NULL;
}

int config_load(const char *path, struct config **out, struct error *error)
{
    CLEANUP(yaml_file_free) struct yaml_file *file = NULL;
    int r = path ? yaml_load(path, &file, error) : 0;

    return r < 0 ? r : config_read(file, out, error);
}

int config_load_bytes(const char *name, const void *bytes, size_t size_bytes, struct config **out,
                      struct error *error)
{
    CLEANUP(yaml_file_free) struct yaml_file *file = NULL;
    int r = yaml_load_bytes(name, bytes, size_bytes, &file, error);

    return r < 0 ? r : config_read(file, out, error);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    plan_request_free(config->request);
    web_config_release(&config->web);
    free(config);
}
