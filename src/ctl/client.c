// SPDX-License-Identifier: MIT
// Requests through libcurl, and what to tell the user when one fails.
#include "ctl/client.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "daemon/config.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define PASSWORD_BYTES 1024

struct client {
    CURL *curl;
    char *url; // with no slash at its end
    bool loopback;
    bool has_user;
    bool (*poll)(void *context);
    void *poll_context;
    FILE *body;
    size_t body_bytes;
    char failure[CURL_ERROR_SIZE];
};

DEFINE_CLEANUP(CURLU *, curl_url_cleanup)
DEFINE_CLEANUP(char *, curl_free)

static bool is_loopback(const char *host)
{
    struct in_addr address;

    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return !strcasecmp(host, "localhost") || !strcmp(host, "[::1]");
}

static bool has_part(CURLU *url, CURLUPart part)
{
    CLEANUP(curl_free) char *text = NULL;

    return curl_url_get(url, part, &text, 0) == CURLUE_OK;
}

// An address with no scheme is as `listen` has it, and may leave out the port. The messages never
// quote it, since it may hold a password.
static int set_url(struct client *client, const struct client_settings *settings,
                   struct error *error)
{
    const char *given = settings->url ?: CONFIG_DEFAULT_LISTEN;
    const char *implied = settings->ca_file || settings->cert_file ? "https://" : "http://";
    CLEANUP(curl_url_cleanup) CURLU *url = curl_url();
    CLEANUP(curl_free) char *host = NULL;
    CLEANUP(curl_free) char *whole = NULL;
    bool bare = !strstr(given, "://");
    char text[1024];

    if (!url)
        return error_no_memory(error);
    if (snprintf(text, sizeof(text), "%s%s", bare ? implied : "", given) >= (int)sizeof(text) ||
        (strncasecmp(text, "http://", 7) != 0 && strncasecmp(text, "https://", 8) != 0) ||
        curl_url_set(url, CURLUPART_URL, text, 0) || has_part(url, CURLUPART_QUERY) ||
        has_part(url, CURLUPART_FRAGMENT))
        return error_set(error, -EINVAL, "--url takes HOST[:PORT] or http[s]://HOST:PORT[/PREFIX]");
    if (has_part(url, CURLUPART_USER) || has_part(url, CURLUPART_PASSWORD))
        return error_set(error, -EINVAL,
                         "other users can read a command line; use --user and --password-file");
    if ((bare && !has_part(url, CURLUPART_PORT) &&
         curl_url_set(url, CURLUPART_PORT, strchr(CONFIG_DEFAULT_LISTEN, ':') + 1, 0)) ||
        curl_url_get(url, CURLUPART_HOST, &host, 0) || curl_url_get(url, CURLUPART_URL, &whole, 0))
        return error_no_memory(error);

    client->loopback = is_loopback(host);
    client->url = strndup(whole, strlen(whole) - (whole[strlen(whole) - 1] == '/'));
    return client->url ? 0 : error_no_memory(error);
}

static int read_password(const char *path, char password[static PASSWORD_BYTES],
                         struct error *error)
{
    FILE *file = fopen(path, "re");

    if (!file)
        return error_set(error, -errno, "cannot read %s: %m", path);
    if (!fgets(password, PASSWORD_BYTES, file))
        *password = '\0';
    fclose(file);
    if (!strncmp(password, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        memmove(password, password + strlen(BYTE_ORDER_MARK),
                PASSWORD_BYTES - strlen(BYTE_ORDER_MARK));
    password[strcspn(password, "\r\n")] = '\0';
    return *password ? 0 : error_set(error, -EINVAL, "%s has no password on its first line", path);
}

static int set_login(struct client *client, const struct client_settings *settings,
                     struct error *error)
{
    char password[PASSWORD_BYTES] = "";
    int result = 0;

    if (!settings->user)
        return settings->password_file ? error_set(error, -EINVAL, "--password-file needs --user")
                                       : 0;
    if (strchr(settings->user, ':'))
        return error_set(error, -EINVAL, "--user takes a name alone; use --password-file");
    if (settings->password_file)
        result = read_password(settings->password_file, password, error);
    else if (isatty(STDIN_FILENO))
        snprintf(password, sizeof(password), "%s", getpass("Password: ") ?: "");
    else
        result = error_set(error, -EINVAL, "--user needs --password-file, or a terminal to ask on");

    client->has_user = true;
    if (!result && (curl_easy_setopt(client->curl, CURLOPT_USERNAME, settings->user) ||
                    curl_easy_setopt(client->curl, CURLOPT_PASSWORD, password)))
        result = error_no_memory(error);
    explicit_bzero(password, sizeof(password));
    return result;
}

static int set_tls_file(struct client *client, CURLoption option, const char *path,
                        struct error *error)
{
    if (!path)
        return 0;
    if (strncmp(client->url, "https:", 6) != 0)
        return error_set(error, -EINVAL, "certificates and keys need an https:// address");
    if (access(path, R_OK) < 0)
        return error_set(error, -errno, "cannot read %s: %m", path);
    return curl_easy_setopt(client->curl, option, path) ? error_no_memory(error) : 0;
}

static size_t on_data(const char *data, size_t size, size_t count, void *context)
{
    struct client *client = context;

    client->body_bytes += size * count;
    return client->body_bytes > CLIENT_MAX_ANSWER_BYTES ? 0
                                                        : fwrite(data, size, count, client->body);
}

static int on_progress(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    const struct client *client = context;

    (void)a, (void)b, (void)c, (void)d;
    return client->poll && client->poll(client->poll_context);
}

// The command that `stat` runs must not inherit the connection.
static int on_socket(void *context, curl_socket_t fd, curlsocktype purpose)
{
    (void)context, (void)purpose;
    return fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 ? CURL_SOCKOPT_ERROR : CURL_SOCKOPT_OK;
}

static int set_transfer(struct client *client, struct error *error)
{
    CURL *curl = client->curl;

    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->failure);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, client);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, client);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, on_socket);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L); // a domain can be named ".."
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CLIENT_CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, CLIENT_SILENCE_TIMEOUT_S);
    // An empty string means no proxy, and every encoding. Loopback gains from neither.
    if (curl_easy_setopt(curl, client->loopback ? CURLOPT_PROXY : CURLOPT_ACCEPT_ENCODING, "") ||
        curl_easy_setopt(curl, CURLOPT_USERAGENT, "xenpmuctl/" XENPMUD_VERSION))
        return error_no_memory(error);
    return 0;
}

int client_open(const struct client_settings *settings, struct client **out, struct error *error)
{
    CLEANUP(client_close) struct client *client = calloc(1, sizeof(*client));
    int result;

    if (client)
        client->curl = curl_easy_init();
    if (!client || !client->curl)
        return error_no_memory(error);
    if (settings->key_file && !settings->cert_file)
        return error_set(error, -EINVAL, "--key-file needs --cert-file");

    result = set_url(client, settings, error);
    result = result ?: set_transfer(client, error);
    result = result ?: set_tls_file(client, CURLOPT_CAINFO, settings->ca_file, error);
    result = result ?: set_tls_file(client, CURLOPT_SSLCERT, settings->cert_file, error);
    result = result ?: set_tls_file(client, CURLOPT_SSLKEY, settings->key_file, error);
    result = result ?: set_login(client, settings, error);
    if (result < 0)
        return result;
    // The given authority replaces the system's.
    if (settings->ca_file)
        curl_easy_setopt(client->curl, CURLOPT_CAPATH, NULL);
    *out = TAKE(client);
    return 0;
}

void client_close(struct client *client)
{
    if (!client)
        return;
    curl_easy_cleanup(client->curl);
    free(client->url);
    free(client);
}

static int explain_transfer(const struct client *client, CURLcode code, struct error *error)
{
    const char *cause = *client->failure ? client->failure : curl_easy_strerror(code);
    const char *hint = "";
    long os_error = 0;

    switch (code) {
    case CURLE_ABORTED_BY_CALLBACK:
        return error_set(error, -ECANCELED, "interrupted");
    case CURLE_WRITE_ERROR:
        return error_set(error, -E2BIG, "the answer from %s is too large (the limit is %u MiB)",
                         client->url, CLIENT_MAX_ANSWER_BYTES >> 20);
    case CURLE_COULDNT_CONNECT:
        curl_easy_getinfo(client->curl, CURLINFO_OS_ERRNO, &os_error);
        return error_set(error, -ENOTCONN, "cannot reach xenpmud at %s: %s", client->url,
                         os_error && client->loopback ? strerror((int)os_error) : cause);
    case CURLE_OPERATION_TIMEDOUT:
        return error_set(error, -ENOTCONN, "xenpmud at %s does not answer", client->url);
    case CURLE_PEER_FAILED_VERIFICATION:
        hint = "; --ca-file names the authority to trust";
        break;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
        hint = strncmp(client->url, "https:", 6) != 0
                   ? "; if it uses TLS, give --url https://HOST:PORT"
                   : "; does it use TLS, and does it want a certificate (--cert-file)?";
        break;
    default:
        break;
    }
    return error_set(error, -EPROTO, "cannot talk to %s: %s%s", client->url, cause, hint);
}

static int read_answer(const struct client *client, const char *body, size_t size_bytes,
                       json_t **answer, struct error *error)
{
    CLEANUP(json_decref) json_t *document = json_loadb(body, size_bytes, 0, NULL);
    const char *complaint = json_string_value(json_object_get(document, "error"));
    long status = 0;

    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status == 401)
        return error_set(error, -EACCES, "%s %s", client->url,
                         client->has_user ? "refused the user or the password"
                                          : "needs a login; give --user and --password-file");
    if (status >= 400 && complaint)
        return error_set(error, status == 404 ? -ENOENT : -EPROTO, "%s", complaint);
    if (status / 100 == 2 && !answer)
        return 0;
    if (status / 100 != 2 ||
        (!json_object_get(document, "pmu") && !json_object_get(document, "lifetime_seconds")))
        return error_set(error, -EPROTO, "%s does not answer as xenpmud does (HTTP status %ld)",
                         client->url, status);
    *answer = TAKE(document);
    return 0;
}

int client_call(struct client *client, const char *method, json_t **answer, struct error *error,
                const char *path_format, ...)
{
    CLEANUP(free) char *body = NULL;
    CLEANUP(free) char *path = NULL;
    CLEANUP(free) char *url = NULL;
    size_t size_bytes = 0;
    va_list arguments;
    CURLcode code;

    va_start(arguments, path_format);
    if (vasprintf(&path, path_format, arguments) < 0)
        path = NULL;
    va_end(arguments);
    if (path && asprintf(&url, "%s/api/v1/%s", client->url, path) < 0)
        url = NULL;
    if (!url || curl_easy_setopt(client->curl, CURLOPT_URL, url) ||
        curl_easy_setopt(client->curl, CURLOPT_CUSTOMREQUEST, method))
        return error_no_memory(error);

    client->body_bytes = 0;
    client->body = open_memstream(&body, &size_bytes);
    if (!client->body)
        return error_no_memory(error);
    code = curl_easy_perform(client->curl);
    if (fclose(client->body) != 0)
        return error_no_memory(error);
    return code ? explain_transfer(client, code, error)
                : read_answer(client, body, size_bytes, answer, error);
}

void client_set_poll(struct client *client, bool (*poll)(void *context), void *context)
{
    client->poll = poll;
    client->poll_context = context;
}

char *client_escape(struct client *client, const char *text)
{
    CLEANUP(curl_free) char *escaped = curl_easy_escape(client->curl, text, 0);

    return escaped ? strdup(escaped) : NULL;
}

const char *client_url(const struct client *client)
{
    return client->url;
}

bool client_is_local(const struct client *client)
{
    char *near = NULL, *far = NULL;

    curl_easy_getinfo(client->curl, CURLINFO_LOCAL_IP, &near);
    curl_easy_getinfo(client->curl, CURLINFO_PRIMARY_IP, &far);
    return client->loopback || (near && far && *near && !strcmp(near, far));
}
