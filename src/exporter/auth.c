// SPDX-License-Identifier: MIT
// The queue of passwords to hash, in which addresses take turns, and the memory of good ones.
// The thread touches nothing but the attempt at the head of the queue.
#include "exporter/auth.h"

#include <crypt.h>
#include <gnutls/crypto.h>
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/random.h>

#define DIGEST_BYTES 32
#define REMEMBERED (2 * AUTH_MAX_USERS)

struct attempt {
    struct attempt *next;
    void *waiter;
    struct in6_addr address;
    uint64_t turn;
    uint8_t digest[DIGEST_BYTES]; // of the hash, the name and the password
    char hash[AUTH_HASH_BYTES + 1];
    char credentials[AUTH_MAX_HEADER_BYTES]; // name:password
    bool user_exists;
    atomic_bool matched;
};

struct auth {
    struct auth_settings settings;
    void (*hashed)(void *waiter);
    uint8_t secret[DIGEST_BYTES];
    uint8_t remembered[REMEMBERED][DIGEST_BYTES];
    size_t nr_remembered;  // ever
    struct attempt *queue; // by rising turn; the first is being hashed
    struct attempt *current;
    sem_t work;
    int done_fd;
};

static void *hash_passwords(void *context)
{
    static struct crypt_data scratch;
    struct auth *auth = context;

    eventfd_write(auth->done_fd, 1);
    for (;;) {
        struct attempt *attempt;
        const char *hash;

        if (sem_wait(&auth->work) < 0)
            continue;
        attempt = auth->current;
        hash = crypt_rn(strchr(attempt->credentials, ':') + 1, attempt->hash, &scratch,
                        sizeof(scratch));
        attempt->matched = hash && !gnutls_memcmp(hash, attempt->hash, sizeof(attempt->hash));
        eventfd_write(auth->done_fd, 1);
    }
    return NULL;
}

int auth_start(void (*hashed)(void *waiter), struct auth **out, struct error *error)
{
    CLEANUP(free) struct auth *auth = calloc(1, sizeof(*auth));
    pthread_t thread;
    eventfd_t started;
    int result;

    if (!auth)
        return error_no_memory(error);
    auth->hashed = hashed;
    sem_init(&auth->work, 0, 0);
    auth->done_fd = eventfd(0, EFD_CLOEXEC);
    if (auth->done_fd < 0 || getentropy(auth->secret, sizeof(auth->secret)) < 0)
        result = errno;
    else
        result = pthread_create(&thread, NULL, hash_passwords, auth);
    if (result)
        return error_set(error, -result, "cannot start a thread: %s", strerror(result));
    // A starting thread makes system calls that the sandbox is about to forbid.
    eventfd_read(auth->done_fd, &started);
    *out = TAKE(auth);
    return 0;
}

void auth_configure(struct auth *auth, const struct auth_settings *settings)
{
    auth->settings = *settings;
}

int auth_fd(const struct auth *auth)
{
    return auth->done_fd;
}

static bool decode(const char *header, char credentials[AUTH_MAX_HEADER_BYTES])
{
    static const char scheme[] = "Basic ";
    gnutls_datum_t encoded, decoded;
    bool good;

    if (!header || strlen(header) > AUTH_MAX_HEADER_BYTES ||
        strncasecmp(header, scheme, strlen(scheme)) != 0)
        return false;
    header += strlen(scheme);
    encoded = (gnutls_datum_t){(unsigned char *)header, (unsigned int)strlen(header)};
    if (gnutls_base64_decode2(&encoded, &decoded) < 0)
        return false;
    good = decoded.size && memchr(decoded.data, ':', decoded.size) &&
           !memchr(decoded.data, '\0', decoded.size);
    if (good)
        *(char *)mempcpy(credentials, decoded.data, decoded.size) = '\0';
    gnutls_free(decoded.data);
    return good;
}

static bool digest_of(const struct auth *auth, const void *text, size_t size,
                      uint8_t digest[DIGEST_BYTES])
{
    return gnutls_hmac_fast(GNUTLS_MAC_SHA256, auth->secret, sizeof(auth->secret), text, size,
                            digest) >= 0;
}

// An unknown name borrows the hash of a user, always the same one, so that it costs what a wrong
// password does even where users' costs differ.
static bool identify(const struct auth *auth, struct attempt *attempt)
{
    size_t length = strcspn(attempt->credentials, ":");
    char text[AUTH_HASH_BYTES + AUTH_MAX_HEADER_BYTES];
    const struct auth_user *user;

    if (!digest_of(auth, attempt->credentials, length, attempt->digest))
        return false;
    user = &auth->settings.users[attempt->digest[0] % auth->settings.nr_users];
    for (unsigned int i = 0; i < auth->settings.nr_users; i++) {
        const struct auth_user *other = &auth->settings.users[i];

        if (strlen(other->name) == length && !memcmp(other->name, attempt->credentials, length)) {
            user = other;
            attempt->user_exists = true;
        }
    }
    memcpy(attempt->hash, user->hash, sizeof(attempt->hash));
    snprintf(text, sizeof(text), "%s%s", attempt->hash, attempt->credentials);
    return digest_of(auth, text, strlen(text), attempt->digest);
}

static bool is_remembered(const struct auth *auth, const struct attempt *attempt)
{
    bool found = false;

    for (size_t i = 0; i < MIN(auth->nr_remembered, REMEMBERED); i++)
        found |= !gnutls_memcmp(auth->remembered[i], attempt->digest, DIGEST_BYTES);
    return found && attempt->user_exists;
}

static struct in6_addr address_of(const struct sockaddr *client)
{
    struct in6_addr address = IN6ADDR_ANY_INIT;

    if (client->sa_family == AF_INET6)
        address = ((const struct sockaddr_in6 *)client)->sin6_addr;
    else if (client->sa_family == AF_INET)
        address.s6_addr32[3] = ((const struct sockaddr_in *)client)->sin_addr.s_addr;
    return address;
}

static void hash_next(struct auth *auth)
{
    auth->current = auth->queue;
    if (auth->current)
        sem_post(&auth->work);
}

static enum auth_verdict enqueue(struct auth *auth, struct attempt *attempt)
{
    unsigned int waiting = 0, from_address = 0;
    struct attempt **place = &auth->queue, *copy;

    attempt->turn = auth->queue ? auth->queue->turn : 0;
    for (const struct attempt *other = auth->queue; other; other = other->next, waiting++) {
        if (IN6_ARE_ADDR_EQUAL(&other->address, &attempt->address)) {
            attempt->turn = other->turn + 1;
            from_address++;
        }
    }
    if (waiting >= AUTH_MAX_WAITING || from_address >= AUTH_MAX_WAITING_PER_ADDRESS)
        return AUTH_BUSY;
    copy = malloc(sizeof(*copy));
    if (!copy)
        return AUTH_BUSY;
    while (*place && (*place)->turn <= attempt->turn)
        place = &(*place)->next;
    attempt->next = *place;
    *place = memcpy(copy, attempt, sizeof(*copy));
    if (!auth->current)
        hash_next(auth);
    return AUTH_WAITING;
}

enum auth_verdict auth_check(struct auth *auth, const char *header, const struct sockaddr *client,
                             void *waiter)
{
    struct attempt attempt = {.waiter = waiter, .address = address_of(client)};

    if (!auth->settings.nr_users)
        return AUTH_GRANTED;
    if (!decode(header, attempt.credentials) || !identify(auth, &attempt))
        return AUTH_DENIED;
    if (is_remembered(auth, &attempt))
        return AUTH_GRANTED;
    return waiter ? enqueue(auth, &attempt) : AUTH_DENIED;
}

void auth_collect(struct auth *auth)
{
    uint8_t digest[DIGEST_BYTES];
    eventfd_t count;

    if (eventfd_read(auth->done_fd, &count) < 0)
        return;
    memcpy(digest, auth->current->digest, DIGEST_BYTES);
    if (auth->current->matched && auth->current->user_exists)
        memcpy(auth->remembered[auth->nr_remembered++ % REMEMBERED], digest, DIGEST_BYTES);

    // One hash answers everyone who sent the same credentials.
    for (struct attempt **place = &auth->queue, *attempt; (attempt = *place);) {
        if (gnutls_memcmp(attempt->digest, digest, DIGEST_BYTES)) {
            place = &attempt->next;
            continue;
        }
        *place = attempt->next;
        auth->hashed(attempt->waiter);
        explicit_bzero(attempt, sizeof(*attempt));
        free(attempt);
    }
    hash_next(auth);
}
