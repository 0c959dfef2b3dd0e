// SPDX-License-Identifier: MIT
// Any bytes are refused, or give a profile that takes symbols and prints as plain lines of text.
#include <string.h>

#include "profiler/pprof.h"
#include "profiler/resolve.h"
#include "profiler/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(profile_free) struct profile *profile = NULL;
    struct error error;

    if (pprof_decode(data, size, &profile) < 0)
        return 0;
    resolve_domain(profile, "web", "tests/fuzz/seeds/symbols/kallsyms", &error);

    for (enum table_kind kind = TABLE_IMAGES; kind <= TABLE_FOLDED; kind++) {
        CLEANUP(free) char *text = NULL;
        size_t length;
        FILE *out = open_memstream(&text, &length);

        table_print(profile, &(struct table_request){.kind = kind}, out);
        fclose(out);
        if (strcspn(text, "\033\r\b\a") != length)
            abort();
    }
    return 0;
}
