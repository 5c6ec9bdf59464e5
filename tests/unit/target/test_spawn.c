/* Starting a command: where it is held, what it inherits, and why it may not start. */
#include "victim.h"

#include <elf.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbols/space.h"
#include "target/procfs/procfs.h"

#define COMMAND(...) ((char *const[]){__VA_ARGS__, NULL})

static int run_to_end(struct target *target)
{
    struct pollfd end = {.fd = target_exit_descriptor(target), .events = POLLIN};
    int status = -1;

    assert_false(target_has_ended(target, &status));
    tracee_release(target_tracee(target));
    assert_int_equal(poll(&end, 1, -1), 1);
    assert_true(target_has_ended(target, &status));
    target_destroy(target);
    return status;
}

static int run(char *const *argv)
{
    struct target *target;

    assert_works(target_spawn(argv, NULL, &target, &err));
    assert_true(target_was_spawned(target));
    assert_works(share_page(target_tracee(target), &err));
    return run_to_end(target);
}

/* The caller removes and frees it. */
static char *write_program(const void *content, size_t size)
{
    char *path = strdup("/tmp/dowse-spawn-XXXXXX");
    int descriptor = mkstemp(path);

    assert_int_equal(write(descriptor, content, size), size);
    assert_int_equal(fchmod(descriptor, 0700), 0);
    close(descriptor);
    return path;
}

static void test_a_command_is_held_relocated_but_not_initialised(void **state)
{
    struct target *target;
    uint64_t input = 0;
    uint64_t environment = 1;

    (void)state;
    assert_works(target_spawn(COMMAND("true"), NULL, &target, &err));

    struct space *space = target_space(target);

    assert_int_equal(space_read(space, space_find_symbol(space, "stdin"), &input, sizeof(input)),
                     0);
    assert_int_equal(input, space_find_symbol(space, "_IO_2_1_stdin_"));
    /* libc's own constructor sets this. */
    assert_int_equal(
        space_read(space, space_find_symbol(space, "__environ"), &environment, sizeof(environment)),
        0);
    assert_int_equal(environment, 0);
    assert_int_equal(run_to_end(target), 0);
}

static void test_scripts_and_static_programs_run(void **state)
{
    static const char script[] = "#!/bin/sh\nexit $1\n";
    char *path = write_program(script, strlen(script));

    (void)state;
    assert_int_equal(run(COMMAND(path, "7")), W_EXITCODE(7, 0));
    /* Run as a command, the loader is a static program. */
    assert_int_equal(run(COMMAND("/lib64/ld-linux-x86-64.so.2", "/bin/false")), W_EXITCODE(1, 0));
    unlink(path);
    free(path);
}

static void test_a_command_inherits_signals_as_they_are(void **state)
{
    struct text status = {0};
    struct target *target;
    sigset_t trap;
    sigset_t saved;

    (void)state;
    sigemptyset(&trap);
    sigaddset(&trap, SIGTRAP);
    sigprocmask(SIG_SETMASK, &trap, &saved);
    signal(SIGTRAP, SIG_IGN);
    assert_works(target_spawn(COMMAND("true"), NULL, &target, &err));
    signal(SIGTRAP, SIG_DFL);
    sigprocmask(SIG_SETMASK, &saved, NULL);

    assert_works(share_page(target_tracee(target), &err));
    assert_int_equal(procfs_read(target_pid(target), "status", &status), 0);
    assert_non_null(strstr(text_string(&status), "SigBlk:\t0000000000000010"));
    assert_true(strtoull(strstr(text_string(&status), "SigIgn:") + 7, NULL, 16) & 0x10);
    text_release(&status);
    assert_int_equal(run_to_end(target), 0);
}

static void test_a_command_that_was_never_released_is_killed(void **state)
{
    struct target *target;
    int pid;

    (void)state;
    assert_works(target_spawn(COMMAND("sleep", "100"), NULL, &target, &err));
    pid = target_pid(target);
    target_destroy(target);
    assert_int_equal(kill(pid, 0), -1);
}

static void check_refusal(const void *content, size_t size, int code, const char *words)
{
    char *path = write_program(content, size);
    struct target *target;

    assert_fails(target_spawn(COMMAND(path), NULL, &target, &err), code, words);
    unlink(path);
    free(path);
}

static void test_a_command_that_cannot_start_says_why(void **state)
{
    Elf64_Ehdr header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64}, .e_machine = EM_AARCH64};
    struct target *target;

    (void)state;
    assert_fails(target_spawn(COMMAND("no such command"), NULL, &target, &err), -ENOENT,
                 "not found");
    assert_fails(target_spawn(COMMAND("/tmp"), NULL, &target, &err), -EISDIR, "Is a directory");
    assert_fails(target_spawn(COMMAND("/dev/null"), NULL, &target, &err), -EACCES,
                 "Permission denied");
    assert_fails(target_spawn(COMMAND(""), NULL, &target, &err), -EINVAL, "empty");
    check_refusal("words\n", 6, -ENOEXEC, "neither a program nor");
    check_refusal("#!/no/shell\n", 12, -ENOENT, "interpreter");
    check_refusal(&header, sizeof(header), -ENOEXEC, "another processor");
    header.e_ident[EI_CLASS] = ELFCLASS32;
    check_refusal(&header, sizeof(header), -ENOEXEC, "32-bit");
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_command_is_held_relocated_but_not_initialised),
        cmocka_unit_test(test_scripts_and_static_programs_run),
        cmocka_unit_test(test_a_command_inherits_signals_as_they_are),
        cmocka_unit_test(test_a_command_that_was_never_released_is_killed),
        cmocka_unit_test(test_a_command_that_cannot_start_says_why),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
