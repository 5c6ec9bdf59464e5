/*
 * stream.h - the events of one CTF stream, as a source of a trace.
 */
#ifndef DOWSE_TRACE_CTF_STREAM_H
#define DOWSE_TRACE_CTF_STREAM_H

#include "trace/ctf/packets.h"

struct ctf_stream {
    struct trace_source base;
    struct ctf_packets packets;
    const struct ctf_event_layout *event;
    struct ctf_viewer viewer;
    char execname[64];
};

/* Adds a stream that has no files yet to the trace. Returns NULL without memory. */
struct ctf_stream *ctf_stream_create(struct trace *trace);

#endif
