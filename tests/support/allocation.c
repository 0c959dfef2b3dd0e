// SPDX-License-Identifier: MIT
// Stands between the code under test and the allocator, through the linker's --wrap.
#include "support/allocation.h"

#include <errno.h>
#include <malloc.h>

static size_t countdown;
static bool failed;

void allocation_fail_nth(size_t n)
{
    countdown = n;
    failed = false;
}

bool allocation_failed(void)
{
    countdown = 0;
    return failed;
}

size_t __sanitizer_get_current_allocated_bytes(void);

size_t allocation_live_bytes(void)
{
#ifdef __SANITIZE_ADDRESS__
    return __sanitizer_get_current_allocated_bytes();
#else
    struct mallinfo2 info = mallinfo2();

    return info.uordblks + info.hblkhd;
#endif
}

static bool fails_now(void)
{
    if (!countdown || --countdown)
        return false;
    errno = ENOMEM;
    failed = true;
    return true;
}

#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return fails_now() ? NULL : __real_##name arguments;                                       \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP(strdup, (const char *text), (text))
WRAP(strndup, (const char *text, size_t size), (text, size))
