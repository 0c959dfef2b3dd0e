// SPDX-License-Identifier: MIT
// Runs a command, and takes signals only at the moments when it is waiting.
#include "ctl/run.h"

#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"

#define STATUS_NOT_EXECUTABLE 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNAL_BASE 128

void run_begin(struct run *run)
{
    static const int stops[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    struct sigaction hangup;
    sigset_t blocked;

    *run = (struct run){0};
    // If SIGCHLD is ignored, a command's end goes unannounced.
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&run->signals);
    sigaddset(&run->signals, SIGCHLD);
    for (size_t i = 0; i < ARRAY_SIZE(stops); i++)
        sigaddset(&run->signals, stops[i]);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN) // as under nohup
        sigdelset(&run->signals, SIGHUP);

    blocked = run->signals;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &run->mask_before);
}

int run_spawn(struct run *run, char **command, struct error *error)
{
    posix_spawnattr_t attributes;
    int code;

    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &run->mask_before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    code = posix_spawnp(&run->child, command[0], NULL, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    if (!code)
        return 0;
    run->child = 0;
    run->status = code == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
    return error_set(error, -code, "cannot run %s: %s", command[0], strerror(code));
}

static bool reap(struct run *run)
{
    int status;

    if (!run->child || waitpid(run->child, &status, WNOHANG) != run->child)
        return false;
    run->child = 0;
    run->status = WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status);
    return true;
}

bool run_wait(struct run *run, uint64_t deadline_ns)
{
    for (;;) {
        uint64_t now_ns = clock_now_ns(), left_ns = deadline_ns - MIN(deadline_ns, now_ns);
        const struct timespec timeout = {(time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S)};
        siginfo_t info;
        int number = sigtimedwait(&run->signals, &info, &timeout);

        if (number < 0 && errno == EAGAIN)
            return false;
        if (number == SIGCHLD && reap(run))
            return true;
        if (number < 0 || number == SIGCHLD)
            continue;
        run->stop_signal = number;
        if (!run->child)
            return true;
        // The terminal sends a key's signal to the command as well.
        if (info.si_code != SI_KERNEL || number == SIGHUP)
            kill(run->child, number);
    }
}

bool run_is_signalled(void *run)
{
    sigset_t pending;

    sigpending(&pending);
    sigandset(&pending, &pending, &((struct run *)run)->signals);
    return !sigisemptyset(&pending);
}

void run_end(struct run *run)
{
    sigset_t only;

    if (run->child) {
        kill(run->child, SIGTERM);
        while (!run_wait(run, clock_now_ns() + NS_PER_S))
            ;
        if (run->status == STATUS_SIGNAL_BASE + SIGTERM)
            run->status = 0;
    }
    if (run->stop_signal != SIGINT || run->status != STATUS_SIGNAL_BASE + SIGINT)
        return;
    fflush(NULL);
    sigemptyset(&only);
    sigaddset(&only, SIGINT);
    raise(SIGINT);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}
