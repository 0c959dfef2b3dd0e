// SPDX-License-Identifier: MIT
// Starts, watches and ends the HTTP process.
#include "daemon/child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/log.h"
#include "daemon/frontend.h"
#include "daemon/sandbox.h"

#define START_TIMEOUT_MS 60000
#define MAX_APPEALS_AT_ONCE 64

// It inherits standard output and error, and the blocked signals: a SIGHUP or SIGINT for the whole
// process group is for us to act on.
static int spawn(pid_t *pid, int channel)
{
    char *const arguments[] = {FRONTEND_NAME, NULL};
    // This is our own binary even after an upgrade has replaced the file. Opened, rather than run
    // by that name, it also is under Valgrind.
    CLEANUP(close) int binary = open("/proc/self/exe", O_PATH | O_CLOEXEC);
    posix_spawn_file_actions_t actions;
    int result = binary < 0 ? errno : posix_spawn_file_actions_init(&actions);

    if (result)
        return -result;
    result = posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
    if (!result)
        result = posix_spawn_file_actions_adddup2(&actions, binary, FRONTEND_BINARY_FD);
    if (!result)
        result = posix_spawn_file_actions_addclosefrom_np(&actions, FRONTEND_BINARY_FD + 1);
    if (!result)
        result = posix_spawn(pid, FRONTEND_BINARY_PATH, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return -result;
}

int child_start(struct child *child, struct error *error)
{
    int pair[2], result = 0;
    pid_t pid = 0;

    *child = (struct child){.channel = -1, .started_ns = clock_now_ns()};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(error, -errno, "cannot start the HTTP process: %m");
    result = spawn(&pid, pair[1]);
    close(pair[1]);
    if (result < 0) {
        close(pair[0]);
        return error_set(error, result, "cannot start the HTTP process: %s", strerror(-result));
    }
    child->pid = pid;
    child->channel = pair[0];
    child->check_ns = child->started_ns + CHANNEL_HEARTBEAT_NS;
    return 0;
}

int child_await(struct child *child, struct error *error)
{
    struct pollfd channel = {.fd = child->channel, .events = POLLIN};
    struct appeal appeal;

    if (child->channel < 0 || poll(&channel, 1, START_TIMEOUT_MS) <= 0 ||
        channel_receive_appeal(child->channel, &appeal) < 0)
        return error_set(error, -ECHILD, "the HTTP process did not start");
    return 0;
}

// The unit withholds CAP_KILL, which would reach every process. Borrowing the child's real user ID
// reaches only that user's.
static bool send_kill(pid_t pid)
{
    const uid_t own = getuid(), keep = (uid_t)-1;
    const struct passwd *user;
    bool sent;

    if (kill(pid, SIGKILL) == 0)
        return true;
    user = sandbox_user();
    if (!user || setresuid(user->pw_uid, keep, keep) < 0)
        return false;
    sent = kill(pid, SIGKILL) == 0;
    return setresuid(own, keep, keep) == 0 && sent;
}

// `reason` is NULL if it is ending of its own accord.
static void child_kill(struct child *child, const char *reason)
{
    if (child->channel < 0)
        return;
    if (reason)
        log_error("killing the HTTP process, which %s", reason);
    send_kill(child->pid);
    close(child->channel);
    child->channel = -1;
}

int child_tell(struct child *child, const struct notice *notice)
{
    int result = child->channel < 0 ? -EPIPE : channel_send_notice(child->channel, notice);

    if (result < 0 && notice->kind != NOTICE_ANSWER)
        child_kill(child, result == -EPIPE ? NULL : "cannot be given its settings");
    return result;
}

bool child_receive(struct child *child, struct measure_request *request)
{
    for (unsigned int i = 0; i < MAX_APPEALS_AT_ONCE && child->channel >= 0; i++) {
        struct appeal appeal;
        int result = channel_receive_appeal(child->channel, &appeal);

        if (result < 0) {
            if (result != -EAGAIN)
                child_kill(child, result == -EPIPE ? NULL : "sent a malformed message");
            break;
        }
        child->missed_heartbeats = 0;
        if (appeal.kind == APPEAL_MEASURE) {
            *request = appeal.request;
            return true;
        }
    }
    return false;
}

// Counting checks, not time, keeps a stall of our own from being blamed on the child.
uint64_t child_check(struct child *child, uint64_t now_ns)
{
    if (child->channel < 0)
        return UINT64_MAX;
    if (now_ns >= child->check_ns) {
        child->check_ns = now_ns + CHANNEL_HEARTBEAT_NS;
        if (++child->missed_heartbeats > CHILD_MAX_MISSED_HEARTBEATS)
            child_kill(child, "has stalled");
    }
    return child->check_ns;
}

static uint64_t ns_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * 1000;
}

bool child_reap(struct child *child, uint64_t *cpu_ns, struct error *how)
{
    struct rusage usage;
    int status;

    if (!child->pid || wait4(child->pid, &status, WNOHANG, &usage) <= 0)
        return false;
    if (child->channel >= 0)
        close(child->channel);
    child->pid = 0;
    child->channel = -1;
    *cpu_ns += ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
    if (WIFSIGNALED(status))
        error_format(how, "the HTTP process was killed by signal %d (%s); starting another",
                     WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        error_format(how, "the HTTP process exited with status %d; starting another",
                     WEXITSTATUS(status));
    return true;
}

void child_stop(struct child *child)
{
    if (!child->pid)
        return;
    child_kill(child, NULL);
    if (send_kill(child->pid))
        waitpid(child->pid, NULL, 0);
    child->pid = 0;
}
