#include "output/writer.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ERASE_LINE_END "\033[K"

static void switch_to(struct writer *writer, int fd)
{
    if (writer->fd != writer->home)
        close(writer->fd);
    writer->fd = fd;
    writer->is_terminal = isatty(fd);
}

void writer_init(struct writer *writer, int fd, const volatile sig_atomic_t *impatient)
{
    *writer = (struct writer){.fd = fd, .home = fd, .impatient = impatient};
    switch_to(writer, fd);
}

void writer_show_status(struct writer *writer, int fd, const char *status)
{
    writer->status_fd = fd;
    if (!writer->has_used_terminal)
        writer->shows_status = dprintf(fd, "\r%s" ERASE_LINE_END, status) > 0;
}

void writer_erase_status(struct writer *writer)
{
    if (writer->shows_status)
        dprintf(writer->status_fd, "\r" ERASE_LINE_END);
    writer->shows_status = false;
}

void writer_release(struct writer *writer)
{
    writer_erase_status(writer);
    switch_to(writer, writer->home);
    text_release(&writer->pending);
}

static void write_all(struct writer *writer, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size && !writer->failure;) {
        ssize_t written = write(writer->fd, bytes + done, size - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN) /* A traced program may have made the shared file non-blocking. */
            poll(&(struct pollfd){.fd = writer->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            writer->failure = errno;
        if (done < size && writer->impatient && *writer->impatient)
            writer->failure = EINTR;
    }
}

void writer_flush(struct writer *writer)
{
    struct text *pending = &writer->pending;

    if (pending->length && writer->is_terminal) {
        writer_erase_status(writer);
        writer->has_used_terminal = true;
    }
    if (pending->failed)
        writer_fail(writer, ENOMEM, NULL);
    write_all(writer, pending->data, pending->length);
    pending->length = 0;
    if (writer->flush_lent)
        writer->flush_lent(writer->lent_context);
}

void writer_write(struct writer *writer, const void *bytes, size_t size)
{
    writer_flush(writer);
    write_all(writer, bytes, size);
}

void writer_fail(struct writer *writer, int code, const char *reason)
{
    if (writer->failure)
        return;
    writer->failure = code;
    if (reason)
        error_format(&writer->report, "%s", reason);
}

void writer_refuse_terminal(struct writer *writer)
{
    if (writer->is_terminal)
        writer_fail(writer, EINVAL, "this -x oformat is not text, so name a file with -o");
}

int writer_check(const struct writer *writer, struct error *err)
{
    if (!writer->failure)
        return 0;
    return error_set(err, error_negative(-writer->failure), "cannot write the results: %s",
                     *writer->report.message ? writer->report.message : strerror(writer->failure));
}

/* Opens a file for results, which are added to its end. Returns the descriptor. */
static int writer_open(const char *path, struct error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666);

    return fd < 0 ? error_errno(err, "failed to open output file '%s'", path) : fd;
}

int writer_redirect(struct writer *writer, const char *path, struct error *err)
{
    int fd = *path ? writer_open(path, err) : writer->home;

    if (fd < 0)
        return fd;
    writer_flush(writer);
    switch_to(writer, fd);
    return 0;
}

void writer_truncate(struct writer *writer)
{
    writer_flush(writer);
    if (!writer->flush_lent && ftruncate(writer->fd, 0) == 0)
        lseek(writer->fd, 0, SEEK_SET);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether the results go to a file of their own. A traced command shares standard output. */
static bool has_own_file(const struct writer *writer, struct stat *status)
{
    struct stat standard;

    return fstat(writer->fd, status) == 0 && S_ISREG(status->st_mode) &&
           !(fstat(STDOUT_FILENO, &standard) == 0 && is_same_file(status, &standard));
}

/* `path` takes PATH_MAX, and is left with room for a suffix. It is unchanged on failure. */
static bool find_path(int fd, const struct stat *status, char *path)
{
    char link[32];
    ssize_t length;

    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    if (status->st_nlink == 0 || (length = readlink(link, path, PATH_MAX - sizeof(".XXXXXX"))) <= 0)
        return false;
    path[length] = '\0';
    return true;
}

/* Returns a descriptor for a new file beside the writer's, or -1. Both paths take PATH_MAX. */
static int create_successor(int fd, const struct stat *status, char *path, char *successor_path)
{
    int successor;

    if (!find_path(fd, status, path))
        return -1;
    stpcpy(stpcpy(successor_path, path), ".XXXXXX");
    successor = mkostemp(successor_path, O_APPEND | O_CLOEXEC);
    if (successor >= 0)
        fchmod(successor, status->st_mode & ACCESSPERMS);
    return successor;
}

static void write_successor(struct writer *writer, int successor, const char *successor_path,
                            const char *path)
{
    int fd = writer->fd;

    writer->fd = successor;
    writer_flush(writer);
    writer->fd = fd;
    if (!writer->failure &&
        (rename(successor_path, path) < 0 || dup3(successor, fd, O_CLOEXEC) < 0))
        writer->failure = errno;
    if (writer->failure)
        unlink(successor_path);
    close(successor);
}

void writer_replace_file(struct writer *writer)
{
    char path[PATH_MAX];
    char successor_path[PATH_MAX];
    struct stat status;

    if (has_own_file(writer, &status)) {
        int successor = create_successor(writer->fd, &status, path, successor_path);

        /* In a folder that takes no new file, the next best is to start the old one again. */
        if (successor >= 0)
            write_successor(writer, successor, successor_path, path);
        else if (ftruncate(writer->fd, 0) < 0 && !writer->failure)
            writer->failure = errno;
    }
    writer_flush(writer);
}

bool writer_lend_file(struct writer *writer, char *path, void (*flush)(void *context),
                      void *context)
{
    struct stat status;

    if (!has_own_file(writer, &status) || !find_path(writer->fd, &status, path))
        return false;
    if (ftruncate(writer->fd, 0) < 0)
        writer_fail(writer, errno, NULL);
    writer->flush_lent = flush;
    writer->lent_context = context;
    return true;
}

void writer_reclaim_file(struct writer *writer)
{
    writer->flush_lent = NULL;
}
