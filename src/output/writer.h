/*
 * writer.h - buffers results on their way to a file descriptor.
 *
 * The first failure sticks and later output is thrown away, so a caller checks once, at a flush.
 */
#ifndef DOWSE_OUTPUT_WRITER_H
#define DOWSE_OUTPUT_WRITER_H

#include <signal.h>

#include "base/error.h"
#include "base/text.h"

struct writer {
    struct text pending; /* outputs append here */
    int fd;
    int home; /* borrowed; where results go unless they are redirected */
    bool is_terminal;
    bool has_used_terminal;
    bool shows_status;
    int status_fd;
    int failure;         /* an errno, or 0 */
    struct error report; /* of the failure, if more is known than its errno */

    /* While a format writes to the file by itself, it is told of each flush. */
    void (*flush_lent)(void *context);
    void *lent_context;

    /* May be NULL. A signal that finds it set ends a write that a stalled reader is blocking. */
    const volatile sig_atomic_t *impatient;
};

void writer_init(struct writer *writer, int fd, const volatile sig_atomic_t *impatient);

/* Does not flush. */
void writer_release(struct writer *writer);

void writer_flush(struct writer *writer);

/* Writes what is pending, and then these bytes, without copying them. */
void writer_write(struct writer *writer, const void *bytes, size_t size);

static inline void writer_flush_if_full(struct writer *writer)
{
    if (writer->pending.length >= (size_t)64 << 10)
        writer_flush(writer);
}

/* Shows a passing line on a terminal, unless results have gone to one. They erase it. */
void writer_show_status(struct writer *writer, int fd, const char *status);
void writer_erase_status(struct writer *writer);

/* Makes the writer fail, unless it has already. With no `reason`, the errno's own is given. */
void writer_fail(struct writer *writer, int code, const char *reason);

/* For a binary format: fails if the results would go to a terminal. */
void writer_refuse_terminal(struct writer *writer);

/* Reports the failure that has stuck, if any. */
int writer_check(const struct writer *writer, struct error *err);

/* Appends to `path` from now on; an empty path goes home. Failure changes nothing. */
int writer_redirect(struct writer *writer, const char *path, struct error *err);

/* Empties the file. A terminal or a pipe is left as it is. */
void writer_truncate(struct writer *writer);

/*
 * Flushes. A file that was named for the results is replaced by what is pending, so that a reader
 * sees the old contents or the new. Anything else, such as standard output, is only written to.
 */
void writer_replace_file(struct writer *writer);

/*
 * If a file was named for the results, empties it for the caller to write, and fills in its `path`,
 * which takes PATH_MAX. Until it is reclaimed, `flush` is called at each flush of the writer.
 */
bool writer_lend_file(struct writer *writer, char *path, void (*flush)(void *context),
                      void *context);
void writer_reclaim_file(struct writer *writer);

#endif
