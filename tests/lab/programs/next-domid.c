// SPDX-License-Identifier: MIT
// next-domid LAST WANTED: makes Xen, which last gave out LAST, give the next domain the free ID
// WANTED. xl cannot ask for an ID, but a creation that Xen refuses still uses one up.
#include <errno.h>
#include <stdlib.h>

#include <xenctrl.h>

static uint32_t after(uint32_t domid)
{
    return domid % (DOMID_FIRST_RESERVED - 1) + 1;
}

int main(int argc, char **argv)
{
    xc_interface *xen = xc_interface_open(NULL, NULL, 0);

    if (argc != 3 || !xen)
        return EXIT_FAILURE;

    uint32_t wanted = (uint32_t)strtoul(argv[2], NULL, 10) % DOMID_FIRST_RESERVED;

    for (uint32_t domid = after((uint32_t)strtoul(argv[1], NULL, 10)); wanted && domid != wanted;
         domid = after(domid)) {
        struct xen_domctl_createdomain no_vcpus = {0};
        xc_domaininfo_t info;
        uint32_t any = 0;

        if (xc_domain_getinfolist(xen, domid, 1, &info) == 1 && info.domain == domid)
            continue;
        if (xc_domain_create(xen, &any, &no_vcpus) == 0 || errno != EINVAL)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
