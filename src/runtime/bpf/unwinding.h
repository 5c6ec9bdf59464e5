/*
 * unwinding.h - the tables by which a probe in the kernel walks a user stack. Built for both sides.
 *
 * They are kept by file, not by process. The probe finds an address's file and offset in the
 * kernel's own tree of mappings, so forks, execs and new libraries need no word from dowse.
 */
#ifndef DOWSE_RUNTIME_BPF_UNWINDING_H
#define DOWSE_RUNTIME_BPF_UNWINDING_H

#include "runtime/unwind.h"

enum {
    EBPF_CHUNK_SIZE = 2048,
    EBPF_CHUNK_ROWS = 32,
    EBPF_NODE_WORDS = 32, /* of a node of the kernel's maple tree */
    EBPF_ASKED_FILES = 64,
};

/* A chunk of no file. It is in the map once dowse has added all that it has for the file. */
#define EBPF_KNOWN_FILE UINT32_MAX

struct ebpf_chunk_key {
    uint64_t file;  /* a hash of its device, inode, size and time */
    uint32_t chunk; /* the offset in the file, in chunks */
    uint32_t part;
};

/* Starts count from the chunk's. Unused rows start at UINT32_MAX. */
struct ebpf_chunk {
    uint32_t end; /* where the next part starts, or EBPF_CHUNK_SIZE */
    struct unwind_row rows[EBPF_CHUNK_ROWS];
};

/* The body of a record that asks dowse for a file's table. */
struct ebpf_file_request {
    uint64_t file;
    uint64_t address;
};

struct ebpf_walk {
    struct unwind_frame frame;
    uint64_t depth;
    uint64_t lacks_table;
    uint64_t diverted; /* the next call whose return address a uretprobe has changed */

    /* The mapping of the last address that was looked up. `file` is 0 if it has none. */
    uint64_t start, end, offset, file;
    struct unwind_row row;
    uint64_t node[EBPF_NODE_WORDS];
};

#endif
