// SPDX-License-Identifier: MIT
// The only code that uses libsystemd.
#include "daemon/notify.h"

#if HAVE_SYSTEMD
#include <systemd/sd-daemon.h>

void notify_send(const char *state)
{
    sd_notify(0, state);
}

uint64_t notify_watchdog_period_ns(void)
{
    uint64_t timeout_us;

    return sd_watchdog_enabled(0, &timeout_us) > 0 ? timeout_us * 1000 / 2 : 0;
}
#else
void notify_send(const char *state)
{
    (void)state;
}

uint64_t notify_watchdog_period_ns(void)
{
    return 0;
}
#endif
