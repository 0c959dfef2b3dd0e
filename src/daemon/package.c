// SPDX-License-Identifier: MIT
// Reads the verdict that debian/xenpmud-hypervisor.postinst leaves: "VERSION current|outdated".
#include "daemon/package.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"

#define DEFAULT_STATE_DIRECTORY "/var/lib/xenpmud"
// A packaged hypervisor gives the package's version, which has this mark, as its changeset.
#define CHANGESET_PATH "/sys/hypervisor/properties/changeset"
#define VERSION_MARK "~pmu"
#define LINE_BYTES 128

// The line is empty if the file cannot be read. Returns false if that says nothing about the file.
static bool read_line(const char *path, char line[static LINE_BYTES])
{
    CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t bytes = fd < 0 ? 0 : read(fd, line, LINE_BYTES - 1);
    bool starved = fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM);

    line[MAX(bytes, 0)] = '\0';
    line[strcspn(line, "\n")] = '\0';
    return !starved;
}

static struct package_state read_state(struct package_state last)
{
    const char *directory = getenv("STATE_DIRECTORY");
    char path[PATH_MAX], version[LINE_BYTES], running[LINE_BYTES], *verdict = version;

    snprintf(path, sizeof(path), "%s/hypervisor", directory ? directory : DEFAULT_STATE_DIRECTORY);
    if (!read_line(path, version))
        return last;
    strsep(&verdict, " ");
    if (!verdict)
        return (struct package_state){0};
    if (!read_line(CHANGESET_PATH, running))
        return last;
    return (struct package_state){
        .installed = true,
        .outdated = strcmp(verdict, "current") != 0,
        .reboot_required = strstr(running, VERSION_MARK) && strcmp(running, version) != 0,
    };
}

void package_check(struct package_state *state)
{
    struct package_state now = read_state(*state);

    if (now.outdated && !state->outdated)
        log_warning("Debian's Xen is newer than xenpmud-hypervisor, which may lack security fixes; "
                    "rebuild it (see docs/install.md)");
    if (now.reboot_required && !state->reboot_required)
        log_warning("the running Xen is not the installed xenpmud-hypervisor; reboot to run that");
    *state = now;
}
