// SPDX-License-Identifier: MIT
// Any file is refused, or gives symbols that are in order, do not overlap and can be found.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "profiler/symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(close) int fd = memfd_create("symbols", 0);
    CLEANUP(symbols_free) struct symbols *symbols = NULL;
    struct error error;
    char path[32];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    if (symbols_load(path, &symbols, &error) < 0)
        return 0;

    for (size_t i = 0; i < symbols->list.count; i++) {
        const struct symbol *symbol = &symbols->list.items[i];

        if (!strlen(symbol->name) || (i && symbol[-1].end > symbol->start) ||
            (symbol->end > symbol->start && symbols_find(symbols, symbol->end - 1) != symbol))
            abort();
    }
    return 0;
}
