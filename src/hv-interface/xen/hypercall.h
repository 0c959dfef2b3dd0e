// SPDX-License-Identifier: MIT
// A checked connection to Xen through stock libxenctrl, and the raw call to the PMU driver.
// Private to hv-interface and the lab's test programs.
#pragma once

#include <xenctrl.h>

#include <hpmu-op.h>
#include <hpmu-sample.h>

#include "base/error.h"

// Fails, with the remedy, unless this is a control domain of the release that libxenctrl is for.
int xen_connect(xc_interface **, struct error *);
void xen_disconnect(xc_interface *);
DEFINE_CLEANUP(xc_interface *, xen_disconnect)

// Memory that Xen can reach, which malloc()'s is not. Start from all zeroes.
struct xen_buffer {
    void *data;
    size_t size_bytes;
};

// Grows the buffer to at least this size, keeping its contents.
int xen_buffer_reserve(xc_interface *, struct xen_buffer *, size_t size_bytes);
void xen_buffer_release(xc_interface *, struct xen_buffer *);

// Issues the op exactly as it stands, version included, with its handle set to `buffer`: NULL or an
// address within a xen_buffer. On success the op holds Xen's answer.
int xen_hpmu_call(xc_interface *, struct xen_sysctl_hpmu_op *, void *buffer);
int xen_sample_call(xc_interface *, struct xen_sysctl_hpmu_sample *, void *buffer);

// Explains a sysctl's negative errno, and returns it. `purpose` reads "read the counters".
int xen_explain(int code, const char *purpose, struct error *);
