// SPDX-License-Identifier: MIT
// Reaching Xen, and saying why when that fails.

#include "hv-interface/xen/hypercall.h"

#include <stdio.h>
#include <string.h>
#include <xencall.h>

static void discard_message(xentoollog_logger *logger, xentoollog_level level, int errno_value,
                            const char *context, const char *format, va_list arguments)
{
    (void)logger, (void)level, (void)errno_value, (void)context, (void)format, (void)arguments;
}

// Each failure is reported once, by us.
static xentoollog_logger silent_logger = {.vmessage = discard_message};

static int explain_open(int code, struct error *error)
{
    if (code == -EACCES || code == -EPERM)
        return error_set(error, code, "no permission to open /dev/xen/privcmd; run as root");
    if (code != -ENOENT && code != -ENXIO && code != -ENODEV)
        return error_set(error, code, "cannot open /dev/xen/privcmd: %s", strerror(-code));
    if (access("/sys/hypervisor/type", F_OK) == 0)
        return error_set(error, code, "/dev/xen/privcmd is missing; run `modprobe xen-privcmd`");
    return error_set(error, code,
                     "this system is not running on Xen (there is no /dev/xen/privcmd); "
                     "run in a Xen dom0, or try `xenpmud --simulate SCENARIO`");
}

int xen_explain(int code, const char *purpose, struct error *error)
{
    const char *cause = strerror(-code);

    if (code == -EACCES)
        cause = "the FLASK policy denies it (see `xl dmesg`), or libxenctrl " LIBXENCTRL_VERSION
                " was not built for the Xen that is running";
    else if (code == -EPERM)
        cause = "Xen denies it; run in the control domain and, with XSM FLASK, load the policy "
                "that was built with the PMU driver (see docs/install.md)";
    else if (code == -EPROTO)
        cause = "Xen's PMU driver has another interface version; install xenpmud and "
                "xenpmud-hypervisor of one version, and reboot";
    else if (code == -ESTALE)
        cause = "another program has configured them; stop it, and reload xenpmud";
    return error_set(error, code, "cannot %s: %s", purpose, cause);
}

// Xen 4.17 to 4.20 share a sysctl version, so Xen's own check lets a wrong library through.
static int check_release(xc_interface *xch, struct error *error)
{
    int version = xc_version(xch, XENVER_version, NULL);
    char prefix[32];

    if (version < 0)
        return xen_explain(-errno, "ask Xen for its version", error);

    int length = snprintf(prefix, sizeof(prefix), "%d.%d.", version >> 16, version & 0xffff);

    if (strncmp(LIBXENCTRL_VERSION ".", prefix, (size_t)length) == 0)
        return 0;
    return error_set(error, -EACCES,
                     "Xen %.*s is running, but this program uses libxenctrl " LIBXENCTRL_VERSION
                     "; use a build of xenpmud for Xen %.*s",
                     length - 1, prefix, length - 1, prefix);
}

int xen_connect(xc_interface **out, struct error *error)
{
    CLEANUP(xen_disconnect) xc_interface *xch = xc_interface_open(&silent_logger, NULL, 0);
    int result = xch ? check_release(xch, error) : explain_open(-errno, error);

    if (!result)
        *out = TAKE(xch);
    return result;
}

void xen_disconnect(xc_interface *xch)
{
    xc_interface_close(xch);
}

int xen_buffer_reserve(xc_interface *xch, struct xen_buffer *buffer, size_t size_bytes)
{
    if (size_bytes <= buffer->size_bytes)
        return 0;

    size_t pages = (MAX(size_bytes, 2 * buffer->size_bytes) + XC_PAGE_SIZE - 1) / XC_PAGE_SIZE;
    void *data = xencall_alloc_buffer_pages(xc_interface_xcall_handle(xch), pages);

    if (!data)
        return -ENOMEM;
    if (buffer->data)
        memcpy(data, buffer->data, buffer->size_bytes);
    xen_buffer_release(xch, buffer);
    *buffer = (struct xen_buffer){.data = data, .size_bytes = pages * XC_PAGE_SIZE};
    return 0;
}

void xen_buffer_release(xc_interface *xch, struct xen_buffer *buffer)
{
    if (buffer->data)
        xencall_free_buffer_pages(xc_interface_xcall_handle(xch), buffer->data,
                                  buffer->size_bytes / XC_PAGE_SIZE);
    *buffer = (struct xen_buffer){0};
}

static int call(xc_interface *xch, uint32_t cmd, void *op, size_t size_bytes)
{
    struct xen_sysctl sysctl = {.cmd = cmd};

    _Static_assert(sizeof(struct xen_sysctl_hpmu_op) <= sizeof(sysctl.u.pad) &&
                       sizeof(struct xen_sysctl_hpmu_sample) <= sizeof(sysctl.u.pad),
                   "the ops must fit a stock sysctl");
    memcpy(sysctl.u.pad, op, size_bytes);
    if (xc_sysctl(xch, &sysctl) < 0)
        return -errno;
    memcpy(op, sysctl.u.pad, size_bytes);
    return 0;
}

int xen_hpmu_call(xc_interface *xch, struct xen_sysctl_hpmu_op *op, void *buffer)
{
    set_xen_guest_handle_raw(op->buffer, buffer);
    return call(xch, XEN_SYSCTL_hpmu_op, op, sizeof(*op));
}

int xen_sample_call(xc_interface *xch, struct xen_sysctl_hpmu_sample *op, void *buffer)
{
    set_xen_guest_handle_raw(op->buffer, buffer);
    return call(xch, XEN_SYSCTL_hpmu_sample, op, sizeof(*op));
}
