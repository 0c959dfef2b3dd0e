// SPDX-License-Identifier: MIT
// The HTTP process's user, capabilities and seccomp filter.
#include "daemon/sandbox.h"

#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

// libseccomp skips those that an architecture lacks, such as poll on arm64.
static const int allowed[] = {
    // Descriptors that are open already.
    SCMP_SYS(read), SCMP_SYS(pread64), SCMP_SYS(write), SCMP_SYS(writev), SCMP_SYS(lseek),
    SCMP_SYS(getdents64), SCMP_SYS(close), SCMP_SYS(fcntl),
    // Connections.
    SCMP_SYS(accept4), SCMP_SYS(recvfrom), SCMP_SYS(recvmsg), SCMP_SYS(sendto), SCMP_SYS(sendmsg),
    SCMP_SYS(setsockopt), SCMP_SYS(getsockopt), SCMP_SYS(shutdown),
    // Waiting, and time.
    SCMP_SYS(poll), SCMP_SYS(ppoll), SCMP_SYS(epoll_ctl), SCMP_SYS(epoll_wait),
    SCMP_SYS(epoll_pwait), SCMP_SYS(futex), SCMP_SYS(sched_yield), SCMP_SYS(restart_syscall),
    SCMP_SYS(clock_gettime), SCMP_SYS(gettimeofday), SCMP_SYS(time),
    // Memory; mmap and mprotect have a condition.
    SCMP_SYS(brk), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(madvise),
    // GnuTLS's random numbers, and its check for a fork.
    SCMP_SYS(getrandom), SCMP_SYS(getpid),
    // Ending.
    SCMP_SYS(gettid), SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn), SCMP_SYS(exit_group)};

// Libraries try these, for a configuration file or a terminal, and carry on without.
static const int refused[] = {
    SCMP_SYS(open),       SCMP_SYS(openat), SCMP_SYS(stat),  SCMP_SYS(fstat),
    SCMP_SYS(newfstatat), SCMP_SYS(statx),  SCMP_SYS(ioctl), SCMP_SYS(sysinfo),
};

const struct passwd *sandbox_user(void)
{
    const struct passwd *user = getpwnam("xenpmud");

    return user ? user : getpwnam("nobody");
}

static int become_user(struct error *error)
{
    const struct passwd *user = sandbox_user();

    if (!user || user->pw_uid == 0 || user->pw_gid == 0)
        return error_set(error, -ESRCH,
                         "there is no unprivileged user to serve HTTP as; add one "
                         "with: useradd --system xenpmud");
    if (setgroups(0, NULL) < 0 || setresgid(user->pw_gid, user->pw_gid, user->pw_gid) < 0 ||
        setresuid(user->pw_uid, user->pw_uid, user->pw_uid) < 0)
        return error_set(error, -errno, "cannot become the user %s: %m", user->pw_name);
    return 0;
}

int sandbox_drop_privileges(struct error *error)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    // This ends after the last capability, or at once without CAP_SETPCAP. The bounding set only
    // matters to execve(), which no_new_privs and the filter rule out in any case.
    for (unsigned long capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;)
        capability++;
    if (getuid() == 0 || geteuid() == 0) {
        int result = become_user(error);

        if (result < 0)
            return result;
    }
    if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) < 0)
        return error_set(error, -errno, "cannot give up privileges: %m");
    return 0;
}

static int add_rules(scmp_filter_ctx filter)
{
    const struct scmp_arg_cmp not_executable = SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0);
    const struct scmp_arg_cmp to_itself = SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid(), 0);
    int result = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);

    for (size_t i = 0; i < ARRAY_SIZE(allowed) && result == 0; i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
    for (size_t i = 0; i < ARRAY_SIZE(refused) && result == 0; i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EACCES), refused[i], 0);
    if (result == 0)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 1, not_executable);
    if (result == 0)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mprotect), 1, not_executable);
    if (result == 0) // for abort()
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1, to_itself);
    return result;
}

int sandbox_filter_system_calls(struct error *error)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    int result = filter ? add_rules(filter) : -ENOSYS;

    if (result == 0)
        result = seccomp_load(filter);
    seccomp_release(filter);
    if (result < 0)
        return error_set(error, result,
                         "cannot install the seccomp filter: %s; the kernel needs "
                         "CONFIG_SECCOMP_FILTER",
                         strerror(-result));
    return 0;
}
