/*
 * ledger.h - the list, kept in a traced process, of all that dowse has changed there.
 *
 * It is the only record, so detaching, detaching from a forked child and cleaning up after a dowse
 * that was killed are one job. It is a private mapping of the shared memory's file, by whose name a
 * later dowse finds it. A change is noted before it is made, and struck out before it is undone
 * where undoing it twice would do harm.
 */
#ifndef DOWSE_ENGINE_PROCESS_LEDGER_H
#define DOWSE_ENGINE_PROCESS_LEDGER_H

#include "patch/plan.h"
#include "target/ptrace/tracee.h"

/* It moves when it has to grow, which it may do up to SHARED_LEAST_SIZE. */
struct ledger_mapping {
    uint64_t address; /* 0 if there is none */
    uint64_t size;
};

enum {
    LEDGER_FIRST_SIZE = 512 << 10
};

struct ledger {
    struct tracee *tracee;
    int pid;
    struct ledger_mapping *mapping;
};

/* Starts the list in a new mapping. `control` is where the process has the shared memory. */
int ledger_start(const struct ledger *ledger, uint64_t control, struct error *err);

/* A forked child is traced too: its copy is now in use. */
int ledger_inherit(const struct ledger *ledger, struct error *err);

int ledger_note_mappings(const struct ledger *ledger, const struct tracee_mapping *mappings,
                         size_t count, struct error *err);

/* Notes an emitted plan's areas and patches. */
int ledger_note_plan(const struct ledger *ledger, struct plan *plan, struct error *err);

/* Notes a USDT semaphore that has been raised. */
int ledger_note_semaphore(const struct ledger *ledger, uint64_t address, struct error *err);

/* Undoing will first store `bytes` at `offset` from each of the `count` pointers at `pointers`. */
int ledger_note_stores(const struct ledger *ledger, uint64_t pointers, uint32_t count,
                       uint32_t offset, const void *bytes, uint32_t size, struct error *err);

/* The process has unmapped a range: forgets it, and frees trampolines that only it used. */
int ledger_forget(const struct ledger *ledger, uint64_t start, uint64_t end, struct error *err);

/* Restores the program's code and semaphores. Leaves the process held. */
int ledger_restore(const struct ledger *ledger, struct error *err);

/* Restores, and then unmaps everything unless some thread stays inside. Releases the process. */
int ledger_close(const struct ledger *ledger, struct error *err);

/* Closes what earlier dowses have left in a process. -EBUSY means that one is still tracing it. */
int ledger_recover(struct tracee *tracee, int pid, struct error *err);

#endif
