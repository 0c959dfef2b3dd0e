// SPDX-License-Identifier: MIT
// What the seccomp filter does to a process that steps outside it.
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "daemon/sandbox.h"
#include "support/texts.h"

// Makes a system call in a confined child. Returns its errno, or minus the signal that ended it.
static int confined(long call, long first, long second, long third)
{
    pid_t pid = fork();
    struct error error;
    int status;

    if (pid == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        status = sandbox_drop_privileges(&error) < 0 || sandbox_filter_system_calls(&error) < 0
                     ? ENOTRECOVERABLE
                     : (syscall(call, first, second, third, 0L, 0L, 0L) < 0 ? errno : 0);
        syscall(SYS_exit_group, status);
    }
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

TEST(it_can_use_what_it_has)
{
    assert_int_equal(confined(SYS_write, STDOUT_FILENO, (long)"", 0), 0);
}

TEST(it_cannot_open_even_a_public_file)
{
    assert_int_equal(confined(SYS_openat, AT_FDCWD, (long)"/dev/null", O_RDONLY), EACCES);
}

TEST(it_dies_of_anything_else)
{
    assert_int_equal(confined(SYS_socket, AF_UNIX, SOCK_STREAM, 0), -SIGSYS);
    assert_int_equal(confined(SYS_execve, (long)"", 0, 0), -SIGSYS);
    assert_int_equal(confined(SYS_mprotect, 0, 0, PROT_EXEC), -SIGSYS);
    assert_int_equal(confined(SYS_tgkill, getpid(), getpid(), 0), -SIGSYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_can_use_what_it_has),
        cmocka_unit_test(it_cannot_open_even_a_public_file),
        cmocka_unit_test(it_dies_of_anything_else),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
