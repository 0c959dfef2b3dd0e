// SPDX-License-Identifier: MIT
// Reads and writes lists of CPU numbers and ranges.
#include "collector/cpu-list.h"

#include <ctype.h>
#include <string.h>

// Reads a number with any spaces around it. NULL if there is none.
static const char *scan_cpu(const char *text, unsigned long *cpu)
{
    char *end;

    text += strspn(text, " ");
    if (!isdigit((unsigned char)*text))
        return NULL;
    *cpu = strtoul(text, &end, 10);
    return end + strspn(end, " ");
}

int cpu_list_parse(const char *text, struct xen_hpmu_cpus *cpus, struct error *error)
{
    for (const char *next = text; *next;) {
        unsigned long first = 0, last;

        next = scan_cpu(next, &first);
        last = first;
        if (next && *next == '-')
            next = scan_cpu(next + 1, &last);
        if (!next || (*next && (*next++ != ',' || !*next)))
            return error_set(error, -EINVAL,
                             "expected CPU numbers or ranges, such as 0,2-3, found \"%.64s\"",
                             text);
        if (MAX(first, last) >= XEN_HPMU_MAX_CPUS)
            return error_set(error, -EINVAL, "CPU numbers go up to %d, found \"%.64s\"",
                             XEN_HPMU_MAX_CPUS - 1, text);
        if (last < first)
            return error_set(error, -EINVAL, "the range of CPUs %lu-%lu runs backwards", first,
                             last);

        for (unsigned long cpu = first; cpu <= last; cpu++)
            cpus->bits[cpu / 64] |= UINT64_C(1) << cpu % 64;
    }
    return 0;
}

void cpu_list_print(const struct xen_hpmu_cpus *cpus, FILE *out)
{
    const char *separator = "";

    fputc('[', out);
    for (unsigned int cpu = 0; cpu < XEN_HPMU_MAX_CPUS; cpu++) {
        unsigned int first = cpu;

        if (!cpus_contain(cpus, cpu))
            continue;
        while (cpu + 1 < XEN_HPMU_MAX_CPUS && cpus_contain(cpus, cpu + 1))
            cpu++;

        fprintf(out, "%s%u", separator, first);
        if (cpu > first)
            fprintf(out, "-%u", cpu);
        separator = ", ";
    }
    fputc(']', out);
}
