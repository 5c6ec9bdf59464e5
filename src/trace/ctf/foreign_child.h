/*
 * foreign_child.h - processes in which libbabeltrace2 may do its worst.
 *
 * On a damaged trace it may abort, crash, loop for ever or take all the memory there is, so it
 * never meets a file in dowse's own process.
 */
#ifndef DOWSE_TRACE_CTF_FOREIGN_CHILD_H
#define DOWSE_TRACE_CTF_FOREIGN_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    FOREIGN_CHILD_FD = 3
};

/*
 * As fork(). The child has its own process group, leaves no core, prints nothing, and keeps only
 * the descriptor `fd`, as FOREIGN_CHILD_FD. It must end with _exit().
 */
pid_t foreign_child_fork(int fd);

void foreign_child_wait(pid_t child);

/* The rest is for children alone. */

/*
 * Calls a function in a copy of this process, and takes back what it made of `state`. Returns 1 if
 * it returned, 0 if it died, or a negative errno.
 */
int foreign_child_try(void (*function)(void *context, void *state), void *context, void *state,
                      size_t size);

/* The process may grow by this much, and dies if it computes for that long with no progress. */
void foreign_child_limit(uint64_t bytes, uint64_t seconds);
void foreign_child_note_progress(void);

/* Ends the process if the descriptor's reader has gone. */
void foreign_child_send(const void *bytes, size_t size);

#endif
