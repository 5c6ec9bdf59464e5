/*
 * spawn.c - starts a command, and holds it before any of its own code has run.
 *
 * Until the first release the command dies with dowse, so it never runs half prepared.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "target/procfs/procfs.h"
#include "target/ptrace/private.h"

enum {
    EXEC_STOP = SIGTRAP | PTRACE_EVENT_EXEC << 8,
    EXIT_CANNOT_RUN = 127,
};

static int check_runnable(const char *path)
{
    struct stat file;

    if (stat(path, &file) < 0)
        return error_negative(-errno);
    if (S_ISDIR(file.st_mode))
        return -EISDIR;
    return S_ISREG(file.st_mode) && eaccess(path, X_OK) == 0 ? 0 : -EACCES;
}

static int search_path(const char *name, char path[PATH_MAX])
{
    const char *list = getenv("PATH");
    int failure = -ENOENT;

    if (!list)
        list = "/usr/local/bin:/usr/bin:/bin";
    do {
        int length = (int)strcspn(list, ":");

        if (snprintf(path, PATH_MAX, "%.*s%s/%s", length, list, length ? "" : ".", name) <
            PATH_MAX) {
            int rc = check_runnable(path);

            if (rc == 0)
                return 0;
            if (rc == -EACCES && access(path, F_OK) == 0)
                failure = rc;
        }
        list += length;
    } while (*list++);
    return failure;
}

static int find_program(const char *name, char path[PATH_MAX], struct error *err)
{
    int rc;

    if (!strchr(name, '/')) {
        rc = search_path(name, path);
        if (rc == -ENOENT)
            return error_set(err, rc, "command not found in PATH (%s)", strerror(-rc));
    } else {
        rc = snprintf(path, PATH_MAX, "%s", name) < PATH_MAX ? check_runnable(path) : -ENAMETOOLONG;
    }
    return rc < 0 ? error_set(err, rc, "%s", strerror(-rc)) : 0;
}

int tracee_check_privilege(const char *path, struct error *err)
{
    const mode_t set_gid = S_ISGID | S_IXGRP;
    const char *kind = NULL;
    struct statvfs mount;
    struct stat file;

    if (geteuid() == 0 || stat(path, &file) < 0 ||
        (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
        return 0;
    if ((file.st_mode & S_ISUID) && file.st_uid != geteuid())
        kind = "is set-uid";
    else if ((file.st_mode & set_gid) == set_gid && file.st_gid != getegid())
        kind = "is set-gid";
    else if (getxattr(path, "security.capability", NULL, 0) > 0)
        kind = "has file capabilities";
    else
        return 0;
    return error_set(err, -EPERM,
                     "it %s, and would lose its privilege if traced; run dowse as root", kind);
}

/* Waits for dowse to attach. Reports a failure through the socket, which a good exec closes. */
static _Noreturn void run_child(int socket, const char *path, char *const *argv)
{
    char go;

    if (TEMP_FAILURE_RETRY(read(socket, &go, 1)) == 1) {
        int code;

        execv(path, argv);
        code = errno;
        send(socket, &code, sizeof(code), MSG_NOSIGNAL);
    }
    _exit(EXIT_CANNOT_RUN);
}

static int explain_exec_failure(int code, struct error *err)
{
    if (code == ENOENT)
        return error_set(err, -code, "its interpreter or dynamic loader does not exist");
    if (code == ENOEXEC)
        return error_set(err, -code, "%s: it is neither a program nor a #! script", strerror(code));
    return error_set(err, -code, "%s", strerror(code));
}

static int explain_early_end(int pid, struct error *err)
{
    siginfo_t end = {0};

    waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT | __WALL);
    if (end.si_code == CLD_KILLED || end.si_code == CLD_DUMPED)
        return error_set(err, -ESRCH, "it was killed while being loaded (%s)",
                         strsignal(end.si_status));
    return error_set(err, -ESRCH, "it exited with status %d while being loaded", end.si_status);
}

int tracee_run_until(struct tracee *tracee, int wanted)
{
    struct held_thread *thread = tracee->threads.items;
    int stop;

    while ((stop = tracee_wait(tracee, thread->tid, INT_MAX)) > 0 && stop != wanted)
        tracee_request(PTRACE_CONT, thread->tid, 0, (uint64_t)stop_signal(stop));
    return stop < 0 ? stop : tracee_load_registers(thread);
}

static int run_to_exec(struct tracee *tracee, int socket, struct error *err)
{
    const uint64_t options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
    int code;

    if (vector_push(&tracee->threads, (struct held_thread){.tid = tracee->pid, .stopped = true}) <
        0)
        return error_no_memory(err);
    if (tracee_request(PTRACE_SEIZE, tracee->pid, 0, options) < 0)
        return tracee_explain_denial(tracee->pid, tracee->pid, err);
    send(socket, "", 1, MSG_NOSIGNAL);
    if (tracee_run_until(tracee, EXEC_STOP) == 0)
        return 0;
    if (recv(socket, &code, sizeof(code), MSG_DONTWAIT) == sizeof(code))
        return explain_exec_failure(code, err);
    return explain_early_end(tracee->pid, err);
}

static bool is_script(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    char start[2] = {0};
    bool found = descriptor >= 0 && read(descriptor, start, sizeof(start)) == sizeof(start) &&
                 memcmp(start, "#!", sizeof(start)) == 0;

    if (descriptor >= 0)
        close(descriptor);
    return found;
}

/* In "#!/usr/bin/env python3", env only finds the interpreter, and that is the program to trace. */
static int pass_over_env(struct tracee *tracee, struct error *err)
{
    char link[PROCFS_PATH_SIZE];
    char program[PATH_MAX] = {0};

    procfs_path(link, tracee->pid, "exe");
    if (readlink(link, program, sizeof(program) - 1) < 0 || strcmp(basename(program), "env") != 0)
        return 0;
    tracee_request(PTRACE_CONT, tracee->pid, 0, 0);
    return tracee_run_until(tracee, EXEC_STOP) < 0 ? explain_early_end(tracee->pid, err)
                                                   : tracee_check_privilege(link, err);
}

static int load_command(struct tracee *tracee, int socket, struct error *err)
{
    char path[PROCFS_PATH_SIZE];
    int rc = run_to_exec(tracee, socket, err);

    if (rc == 0 && tracee->is_script)
        rc = pass_over_env(tracee, err);
    if (rc == 0)
        rc = tracee_check_machine(procfs_path(path, tracee->pid, "exe"), err);
    if (rc == 0)
        rc = tracee_open_memory(tracee, err);
    if (rc < 0)
        return rc;
    rc = tracee_run_loader(tracee, err);
    return rc == -ESRCH ? explain_early_end(tracee->pid, err) : rc;
}

static int start_command(const char *path, char *const *argv, struct tracee **out,
                         struct error *err)
{
    int sockets[2];
    int pid;
    int rc;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_errno(err, "cannot make a socket pair");
    pid = fork();
    if (pid == 0) {
        close(sockets[0]);
        run_child(sockets[1], path, argv);
    }
    rc = pid < 0 ? error_errno(err, "cannot fork") : tracee_create(pid, out, err);
    close(sockets[1]);
    if (rc == 0) {
        (*out)->never_ran = true;
        (*out)->is_script = is_script(path);
        rc = load_command(*out, sockets[0], err);
        if (rc < 0)
            tracee_destroy(*out);
    } else if (pid > 0) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
    close(sockets[0]);
    return rc;
}

int tracee_spawn(char *const *argv, struct tracee **out, struct error *err)
{
    struct tracee *tracee = NULL;
    char path[PATH_MAX];
    int rc;

    if (!argv[0] || !argv[0][0])
        return error_set(err, -EINVAL, "the command is empty");
    rc = find_program(argv[0], path, err);
    if (rc == 0)
        rc = tracee_check_machine(path, err);
    if (rc == 0)
        rc = tracee_check_privilege(path, err);
    if (rc == 0)
        rc = start_command(path, argv, &tracee, err);
    if (rc < 0)
        error_prefix(err, "cannot run %s", argv[0]);
    else
        *out = tracee;
    return rc;
}
