/*
 * packets.h - finds the packets of one CTF stream in its files, and keeps a window on the current
 * one, so that a stream of any length is read in little memory.
 */
#ifndef DOWSE_TRACE_CTF_PACKETS_H
#define DOWSE_TRACE_CTF_PACKETS_H

#include "base/merge.h"
#include "trace/ctf/layout.h"

struct ctf_file {
    const struct ctf_layout *layout;
    const char *folder; /* one pointer for all the files of a folder */
    const char *path;
    uint64_t size;
    uint64_t next;                  /* the offset of its next packet */
    const struct ctf_file *earlier; /* in the trace's list */
};

/* What a packet's header and context say. */
struct ctf_packet {
    struct ctf_file *file; /* NULL if there is no packet */
    const struct ctf_stream_layout *stream;
    uint64_t offset;
    uint64_t size;        /* in bytes; the file may be shorter */
    uint64_t content_end; /* in bits */
    bool has_length;      /* otherwise it runs to the end of the file */
    int64_t begin;        /* INT64_MIN if it is not known */
    int64_t end;          /* INT64_MAX if it is not known */
    struct ctf_roles roles;
};

/* Set it up with ctf_packets_init. */
struct ctf_packets {
    struct trace *trace;
    struct merge files; /* by the beginning of the next packet of each */
    struct ctf_packet current;
    struct ctf_packet previous; /* the last that was entered or passed over */
    int64_t time;               /* of the stream's last event */

    struct ctf_cursor cursor; /* in the current packet's events; it updates `roles` */
    struct ctf_roles roles;
    struct ctf_cursor context; /* on a copy of that packet's header and context */
    struct text context_bytes;
    VECTOR(uint64_t) slots;
    VECTOR(uint64_t) marks;

    const struct ctf_file *open_file;
    int fd;
    struct text window; /* part of the open file */
    uint64_t window_offset;
};

void ctf_packets_init(struct ctf_packets *packets, struct trace *trace);

/* Reads the header of a file's next packet into `current`. Returns 0 or a negative errno. */
int ctf_packets_peek(struct ctf_packets *packets, struct ctf_file *file, struct error *err);

/* Takes a file of the stream, given its first packet. Returns 0 or -ENOMEM. */
int ctf_packets_add_file(struct ctf_packets *packets, const struct ctf_packet *first);

/*
 * Puts the cursor at the events of the next packet that the trace's window of time touches. A file
 * ends at its first damage, which is noted in the trace. Returns false at the end of the stream.
 */
bool ctf_packets_next(struct ctf_packets *packets, struct error *err);

/*
 * After the cursor has failed in the event at `start`: brings more of the file into the window, and
 * puts the cursor at `start` again; or else notes the damage, and leaves the file's events.
 */
void ctf_packets_recover(struct ctf_packets *packets, uint64_t start, struct error *err);

/* Frees the memory and the descriptor. It may be called again. */
void ctf_packets_release(struct ctf_packets *packets);

#endif
