// SPDX-License-Identifier: MIT
// Runs a command, and prints for how many nanoseconds all of dom0 ran meanwhile, Xen's work for it
// included. Under `lab/run --exact` those are instructions.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <xenctrl.h>

int main(int argc, char **argv)
{
    xc_interface *xen = xc_interface_open(NULL, NULL, 0);
    xc_domaininfo_t before, after;

    if (argc != 2 || !xen || xc_domain_getinfolist(xen, 0, 1, &before) != 1 ||
        system(argv[1]) != 0 || // NOLINT(cert-env33-c): running a command is the point
        xc_domain_getinfolist(xen, 0, 1, &after) != 1)
        return EXIT_FAILURE;
    printf("%" PRIu64 "\n", after.cpu_time - before.cpu_time);
    return EXIT_SUCCESS;
}
