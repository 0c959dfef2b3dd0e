// SPDX-License-Identifier: MIT
// Turns the web configuration into the settings that the HTTP process is given.
#include "daemon/config-web.h"

#include <fcntl.h>
#include <sys/mman.h>

static int read_text(const char *path, char *text, size_t max_bytes)
{
    // A FIFO must not hang the process that collects.
    CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    ssize_t bytes = fd < 0 ? -1 : read(fd, text, max_bytes + 1);

    if (bytes < 0)
        return -errno;
    return (size_t)bytes > max_bytes ? -EFBIG : 0;
}

static int read_pem(const struct web_file *file, char *text, size_t max_bytes, struct error *error)
{
    int result = file->path ? read_text(file->path, text, max_bytes) : 0;

    if (result == -EFBIG)
        return error_at(error, &file->at, "%s is too large: the limit is %zu bytes", file->path,
                        max_bytes);
    if (result < 0) {
        error_format(error, "cannot read %s: %s", file->path, strerror(-result));
        error_locate(error, &file->at);
    }
    return result;
}

static int read_tls_files(const struct web_config *web, struct tls_settings *settings,
                          struct error *error)
{
    CLEANUP(tls_release) struct tls *tls = NULL;
    int result = read_pem(&web->cert, settings->cert, TLS_MAX_CERT_BYTES, error);

    settings->policy = web->tls;
    if (result == 0)
        result = read_pem(&web->client_ca, settings->client_ca, TLS_MAX_CA_BYTES, error);
    if (result == 0)
        result = read_pem(&web->key, settings->key, TLS_MAX_KEY_BYTES, error);
    if (result < 0)
        return result;
    result = tls_new(settings, &tls, error);
    if (result < 0)
        error_locate(error, &web->tls_at);
    return result;
}

int web_config_read_files(const struct web_config *web, struct http_settings **out,
                          struct error *error)
{
    // A mapping of its own: most of it is never touched, and a key goes when it does.
    void *memory =
        mmap(NULL, sizeof(**out), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CLEANUP(web_settings_free)
    struct http_settings *settings = memory == MAP_FAILED ? NULL : memory;
    int result;

    if (!settings)
        return error_no_memory(error);
    settings->auth = web->auth;
    result = web->tls.enabled ? read_tls_files(web, &settings->tls, error) : 0;
    if (result == 0)
        *out = TAKE(settings);
    return result;
}

void web_settings_free(struct http_settings *settings)
{
    if (settings)
        munmap(settings, sizeof(*settings));
}
