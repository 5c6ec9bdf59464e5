/*
 * calls.h - one thread's calls in progress, for pairing each return with its entry.
 *
 * Return addresses are left alone. A call is known by its stack pointer at entry, so coroutines
 * need nothing special. A call that an exception or longjmp ended stays until another starts at the
 * same place, or its room is needed.
 */
#ifndef DOWSE_AGENT_CALLS_H
#define DOWSE_AGENT_CALLS_H

#include "agent/agent.h"

enum {
    CALL_CHAINS = 2048,
    CALLS_IN_SLOT = 128,
    CALL_BUFFERS = 6, /* from the pool, for the calls that the slot has no room for */
    CALL_ALIGNMENT = 16
};

/* A call is named by its distance from the table, and a struct entry_values follows it. The JIT
 * inlines the usual case, and so depends on all that is here. */
struct call {
    uint64_t stack_pointer;
    uint64_t return_address;
    const struct site *entry;
    uint64_t next;
    bool jumped; /* it has just made a tail call to a function whose entry is hooked */
};

struct call_table {
    struct pool_buffer buffers[CALL_BUFFERS];
    uint32_t used; /* how many calls have ever been needed at once */
    uint32_t victim;
    uint64_t unused;              /* the first of a list */
    uint64_t chains[CALL_CHAINS]; /* newest first */
    uint64_t calls[];
};

static inline uint64_t calls_stride(const struct layout *layout)
{
    return sizeof(struct call) + sizeof(struct entry_values) +
           layout->call_words * sizeof(uint64_t);
}

static inline struct entry_values *calls_values(struct call *call)
{
    return (struct entry_values *)(call + 1);
}

/* These work at the firing's stack pointer. */
struct call *calls_enter(struct firing *firing, const struct site *entry);
void calls_mark_jump(struct firing *firing);

/*
 * Takes the newest call that ends here, or returns NULL. Tail calls make several end at once. The
 * values stay until the next calls_enter.
 */
const struct site *calls_leave(struct firing *firing, const struct entry_values **values);

/* Maps the buffers of a slot that comes from another process. */
bool calls_bring(struct firing *firing);

void calls_forget(struct firing *firing);

#endif
