/*
 * A library to preload. It makes /proc/PID/mem respect page protection, as Linux 6.12 does when it
 * is booted with proc_mem.force_override=never, and counts the transfers that it refuses in a file.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* The process whose memory a descriptor is, or 0. */
static int owner_of(int descriptor)
{
    char link[64];
    char path[64] = "";
    char *rest;

    snprintf(link, sizeof(link), "/proc/self/fd/%d", descriptor);
    if (readlink(link, path, sizeof(path) - 1) < 0 || strncmp(path, "/proc/", 6) != 0)
        return 0;

    int pid = (int)strtol(path + 6, &rest, 10);

    return strcmp(rest, "/mem") == 0 ? pid : 0;
}

static ssize_t transfer(long call, int pid, const void *data, size_t size, off_t address)
{
    ssize_t done = syscall(call, pid, &(struct iovec){(void *)data, size}, 1L,
                           &(struct iovec){(void *)address, size}, 1L, 0L);

    if (done < 0) {
        int log = open("refusals", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);

        syscall(SYS_write, log, "x", 1L);
        close(log);
        errno = EIO;
    }
    return done;
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off_t offset)
{
    ssize_t done = syscall(SYS_pread64, fd, buf, nbytes, offset);
    int pid = done > 0 ? owner_of(fd) : 0;

    return pid ? transfer(SYS_process_vm_readv, pid, buf, nbytes, offset) : done;
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off_t offset)
{
    int pid = owner_of(fd);

    return pid ? transfer(SYS_process_vm_writev, pid, buf, n, offset)
               : syscall(SYS_pwrite64, fd, buf, n, offset);
}
