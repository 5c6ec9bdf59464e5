/*
 * ledger_format.h - the ledger's bytes. Another version of dowse may have written them.
 */
#ifndef DOWSE_ENGINE_PROCESS_LEDGER_FORMAT_H
#define DOWSE_ENGINE_PROCESS_LEDGER_FORMAT_H

#include "base/text.h"
#include "base/vector.h"
#include "engine/process/ledger/ledger.h"

#define LEDGER_MAGIC UINT64_C(0x67646c6573776f64)

enum {
    LEDGER_VERSION = 1
};

struct ledger_header {
    uint64_t magic;
    uint32_t version;
    uint32_t inner_pid; /* a forked child has a copy, which is not in use unless this is its own */
    uint64_t owner;     /* the address of request_queue.owner */
    uint64_t used;      /* bytes of entries; storing it commits them */
};

enum ledger_kind {
    LEDGER_STRUCK_OUT,
    LEDGER_MAPPING, /* of `value` bytes */
    LEDGER_PLAN,    /* the entries up to the next of this kind belong together */
    LEDGER_AREA,    /* trampolines, of `value` bytes */
    LEDGER_PATCH,   /* `value` bytes follow as they were, then as patched */
    LEDGER_MOVE,    /* a thread at the address must go to `value` before patches are undone */
    LEDGER_SEMAPHORE,
    LEDGER_STORES, /* a struct ledger_stores follows, for each of `value` pointers at the address */
};

struct ledger_entry {
    uint32_t kind;
    uint32_t size; /* with what follows; a multiple of 8 */
    uint64_t address;
    uint64_t value;
    uint8_t bytes[];
};

/* Bytes to store at an offset from a pointer that is not null, before patches are undone. */
struct ledger_stores {
    uint32_t offset;
    uint32_t size;
    uint8_t bytes[];
};

/* A checked copy of a process's ledger. */
struct ledger_copy {
    struct ledger_header header;
    struct text bytes;
    VECTOR(struct ledger_entry *) entries;
};

/* Release the copy after a failure too. */
int ledger_read(const struct ledger *ledger, struct ledger_copy *copy, struct error *err);
void ledger_release(struct ledger_copy *copy);

/* Stores the copy's changes of kind. Struck-out entries at the end give their room back. */
int ledger_write_back(const struct ledger *ledger, struct ledger_copy *copy, struct error *err);

#endif
