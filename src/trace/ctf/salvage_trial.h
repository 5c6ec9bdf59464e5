/*
 * salvage_trial.h - temporary traces of at most one stream, and what libbabeltrace2 makes of them.
 *
 * The current directory is a temporary one. Here a negative errno means that it could not be
 * written.
 */
#ifndef DOWSE_TRACE_CTF_SALVAGE_TRIAL_H
#define DOWSE_TRACE_CTF_SALVAGE_TRIAL_H

#include "base/text.h"
#include "trace/ctf/foreign_graph.h"

/* The folder of trials, and their stream. */
#define TRIAL_FOLDER "trial"
#define TRIAL_STREAM TRIAL_FOLDER "/stream"

#define CTF_SIGNATURE "/* CTF 1.8 */"
#define LEAST_TRACE "\ntrace { major = 1; minor = 8; byte_order = le; };"

/* One folder's salvage. */
struct salvage {
    const bt_component_class_source *reader;
    const struct foreign_folder *folder;
    const char *trial_path; /* absolute */
    struct text metadata;   /* as much as is sound */
    struct text outline;    /* describes only the start of a packet; empty if there is none */
};

struct trial {
    bool has_opened;
    bool has_crashed;
    int code; /* 0 if all was read */
    struct error cause;
    struct foreign_stream stream; /* for its counts. A crash loses the last few messages. */
};

/* Replaces the file. */
int trial_write(const char *path, const struct text *text);

/*
 * Makes TRIAL_STREAM the `size` bytes from `start` on in the file `from`, with zeros past its end.
 * What is there already is kept, so go by way of size 0 to change `start`.
 */
int trial_excerpt(int from, uint64_t start, uint64_t size);

/*
 * Opens the trial folder with this metadata, and does a job, in another process. The job's context
 * is `state`, which starts with a struct trial and is taken back. `size` is what the stream holds.
 */
int trial_run(const struct salvage *salvage, const struct text *metadata, uint64_t size,
              foreign_job *job, void *state, size_t state_size);

/* A job that reads the stream to its end. */
int trial_read(const struct foreign_graph *graph, void *trial, struct error *err);

/*
 * Sets `metadata` and `outline`. Returns 1 and a message if there is damage. Metadata that declares
 * no trace is left empty.
 */
int salvage_metadata(struct salvage *salvage, struct error *damage);

/* Puts the file's stand-in at `path`, and sets its `cut`. Returns 1 and a message for damage. */
int salvage_stream(const struct salvage *salvage, struct foreign_file *file, const char *path,
                   struct error *damage);

#endif
