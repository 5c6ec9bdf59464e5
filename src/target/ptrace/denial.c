/*
 * denial.c - says why a process cannot be traced, and what would cure it.
 */
#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/procfs/procfs.h"
#include "target/ptrace/private.h"

enum yama_scope {
    YAMA_OFF,
    YAMA_DESCENDANTS,
    YAMA_ADMINISTRATOR,
    YAMA_NOBODY,
};

static enum yama_scope read_yama_scope(void)
{
    int descriptor = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
    char digit = '0';

    if (descriptor < 0)
        return YAMA_OFF;
    if (read(descriptor, &digit, 1) != 1)
        digit = '0';
    close(descriptor);
    return (enum yama_scope)(digit - '0');
}

static void blame_tracer(int tracer, struct error *err)
{
    struct procfs_status status;
    bool known = procfs_status(tracer, &status) == 0;

    error_format(err,
                 "it is already being traced by %s (pid %d), and a process can have only one "
                 "debugger; detach that first, or use -x engine=kernel as root",
                 known ? status.name : "a debugger", known ? status.process : tracer);
}

static void blame_user(unsigned uid, struct error *err)
{
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[1024];

    getpwuid_r(uid, &entry, strings, sizeof(strings), &found);
    error_format(err, "it belongs to another user, %s (uid %u); run dowse as that user, or as root",
                 found ? found->pw_name : "who has no name here", uid);
}

static bool all_equal(const unsigned ids[3], unsigned id)
{
    return ids[0] == id && ids[1] == id && ids[2] == id;
}

/* The files of a process that is not dumpable belong to root. */
static bool is_undumpable(int tid)
{
    char path[PROCFS_PATH_SIZE];
    struct stat file;

    return stat(procfs_path(path, tid, "mem"), &file) == 0 && file.st_uid != getuid();
}

static void blame(int tid, const struct procfs_status *status, struct error *err)
{
    enum yama_scope yama = read_yama_scope();

    if (status->tracer)
        blame_tracer(status->tracer, err);
    else if (yama == YAMA_NOBODY)
        error_format(err, "Yama forbids ptrace until the next boot (kernel.yama.ptrace_scope is "
                          "3); as root, use -x engine=kernel with -p");
    else if (geteuid() == 0)
        error_format(err, "ptrace is denied although dowse is root; in a container, grant "
                          "CAP_SYS_PTRACE (--cap-add=SYS_PTRACE), or run dowse on the host");
    else if (status->uids[0] != getuid())
        blame_user(status->uids[0], err);
    else if (!all_equal(status->uids, getuid()) || !all_equal(status->gids, getgid()))
        error_format(err, "it runs with other user or group ids than dowse, as a set-uid or "
                          "set-gid program does; run dowse as root");
    else if (is_undumpable(tid))
        error_format(err, "it is not dumpable (it has changed user, called prctl, or its file "
                          "cannot be read); run dowse as root");
    else if (yama != YAMA_OFF)
        error_format(err,
                     "Yama restricts ptrace (kernel.yama.ptrace_scope is %d); %srun dowse as root, "
                     "or run \"sudo sysctl kernel.yama.ptrace_scope=0\"",
                     yama, yama == YAMA_DESCENDANTS ? "start the program with -c, " : "");
    else
        error_format(err, "ptrace is denied: the process has capabilities that dowse lacks, or a "
                          "security module or seccomp filter forbids it; run dowse as root");
}

int tracee_explain_denial(int pid, int tid, struct error *err)
{
    struct procfs_status status;

    if (procfs_status(tid, &status) < 0)
        return error_set(err, -ESRCH, "process %d has ended", pid);
    blame(tid, &status, err);
    error_prefix(err, "cannot attach to process %d (%s)", pid, status.name);
    return -EPERM;
}
