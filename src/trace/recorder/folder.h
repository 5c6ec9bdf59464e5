/*
 * folder.h - the files of one CTF trace, as it is written.
 *
 * The trace is whole at every moment: the metadata is replaced atomically before any packet that
 * needs it is written, and a write that fails is taken back to the last whole packet.
 *
 * Stream files come in generations. Only a recording with a limit on its size has more than one,
 * and it deletes the oldest. Functions return 0 or a negative errno.
 */
#ifndef DOWSE_TRACE_RECORDER_FOLDER_H
#define DOWSE_TRACE_RECORDER_FOLDER_H

#include "base/vector.h"
#include "trace/recorder/stream.h"

struct stream_file {
    char name[40];
    uint64_t generation;
    uint64_t size; /* once its generation has ended */
};

/*
 * Time may not go back in a file, yet one thread's events are copied ahead of the other threads',
 * and a thread may be held up inside a firing. So a CPU has as many lanes, or files, as it needs.
 */
struct lane {
    struct stream stream;
    struct stream_file file;
    bool may_lead; /* only a CPU's first few take events ahead of time */
    bool exists;
    int fd; /* or -1 */
};

struct lanes {
    VECTOR(struct lane) of_cpu;
};

/* Zero it first. */
struct folder {
    bool is_open;
    int fd;
    struct text metadata;
    size_t metadata_written;
    struct text programs; /* lines for EVENT_PROGRAMS_FILE that are yet to be written */
    VECTOR(struct lanes) cpus;
    uint64_t generation;
    VECTOR(struct stream_file) ended; /* the oldest first */
    uint64_t size;                    /* on disk, in whole pages */
};

/* Makes the folder, whose path is relative to `parent`, and saves the metadata that it has so far.
 */
int folder_open(struct folder *folder, int parent, const char *path);

/* The lane for a thread's event. Fails with -ERANGE if the CPU has all the lanes that it may. */
int folder_choose_lane(struct folder *folder, const struct event_thread *thread, uint64_t time,
                       struct lane **out);

/* Writes the lane's whole packets. */
int folder_write(struct folder *folder, struct lane *lane);

/* Writes all that is pending. */
int folder_flush(struct folder *folder);

/* Flushes, and sends later events to new files. */
int folder_end_generation(struct folder *folder);

/* Deletes the files of the ended generations up to this one. */
int folder_delete(struct folder *folder, uint64_t generation);

/* Flushes, and notes the size of each file in the metadata. */
int folder_finish(struct folder *folder);

void folder_release(struct folder *folder);

#endif
