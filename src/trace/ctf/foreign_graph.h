/*
 * foreign_graph.h - reads the streams of CTF folders with Babeltrace's own component,
 * source.ctf.fs.
 *
 * Only for a child process (foreign_child.h), whose limits it sets. It frees nothing that it opens.
 */
#ifndef DOWSE_TRACE_CTF_FOREIGN_GRAPH_H
#define DOWSE_TRACE_CTF_FOREIGN_GRAPH_H

#include <babeltrace2/babeltrace.h>
#include <stdbool.h>

#include "trace/ctf/foreign_folder.h"

struct wire_wishes;

struct foreign_input {
    const bt_component_class_source *reader;
    struct foreign_folder *folders;
    size_t folder_count;
    const struct wire_wishes *wishes; /* for whoever sends its events; may be NULL */
};

/* Sets `reader`. */
int foreign_find_reader(struct foreign_input *input, struct error *err);

struct foreign_graph {
    const struct foreign_input *input;
    size_t stream_count; /* a stream may span files, and folders with one UUID */
    bt_self_component_sink *sink;
};

typedef int foreign_job(const struct foreign_graph *graph, void *context, struct error *err);

/* Reads the metadata, indexes the packets, cuts the files that are to be cut, and does the job. */
int foreign_graph_run(const struct foreign_input *input, foreign_job *job, void *context,
                      struct error *err);

struct foreign_stream {
    bt_message_iterator *iterator;
    bt_message_array_const messages;
    uint64_t count;
    uint64_t next;
    bool has_clock;
    bool has_beginning_times;
    bool has_end_times;

    uint64_t packets_begun;
    uint64_t packets_ended;
    uint64_t events;
    uint64_t most_events;
    int64_t time; /* of the last event; 0 with no clock */
    int64_t packet_time;
};

int foreign_stream_open(struct foreign_stream *stream, const struct foreign_graph *graph,
                        size_t index, struct error *err);

/*
 * Gives the caller a message. Returns 1, or 0 at the end. Fails with -ENODATA if the file ends too
 * soon, and with -ETIME if a packet's header has impossible times.
 */
int foreign_stream_next(struct foreign_stream *stream, const bt_message **message,
                        struct error *err);

void foreign_stream_close(struct foreign_stream *stream);

#endif
