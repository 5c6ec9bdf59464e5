/*
 * agent.h - the code that dowse puts into a traced process, and the data that it is given there.
 *
 * The agent is one freestanding blob with no relocations and no data of its own. It uses only the
 * general registers, and a few hundred bytes of the program's stack.
 */
#ifndef DOWSE_AGENT_AGENT_H
#define DOWSE_AGENT_AGENT_H

#include "runtime/firing.h"

/* The blob. It is empty on an architecture with no agent. */
extern const uint8_t agent_blob[];
extern const uint32_t agent_blob_size;

/* Where its functions start. */
enum {
    AGENT_FIRE_OFFSET = 0,
    AGENT_FAULT_OFFSET = 8,
    AGENT_RECORD_OFFSET = 16
};

enum site_kind {
    SITE_ENTRY,
    SITE_RETURN,
    SITE_TAIL_CALL,
    SITE_TAIL_UNKNOWN,
    SITE_POINT,
    SITE_SYSTEM_CALL, /* before the instruction, and after it */
    SITE_SYSTEM_RETURN,
};

struct site_probes {
    const struct image_probe *items;
    uint32_t count;
};

/* One hook. Its word is the site's offset in its image. */
struct site {
    struct site_probes probes; /* fired here; at a return, the owner's `returns` */
    enum site_kind kind;
    bool is_loader; /* where the dynamic loader tells a debugger of changes */
    uint64_t address;
    unsigned usage; /* of `probes` */

    bool is_event; /* a point that passes a TRACE_EVENT's fields */

    /* An entry: the function's return probes. */
    struct site_probes returns;
    unsigned return_usage;
    bool paired;         /* each call is remembered, until it returns; also for a system call */
    bool self_contained; /* any return in its code ends a call of it */

    /* Any other kind: the entry of the function that it is in, if that has return probes. */
    const struct site *owner;
    uint64_t offset; /* from the owner; all ones in a cold part */
};

/*
 * Finds a thread's slot from its thread pointer, with no system call. A new thread may reuse a
 * pointer, so the id in its control block must equal the firing's `expected_tid` too.
 */
struct thread_entry {
    uint64_t pointer; /* never 0 in an entry that is in use */
    struct firing *firing;
};

enum {
    THREAD_INDEX_BITS = 14,
    THREAD_MULTIPLIER = 0x61c88647
};

static inline uint32_t thread_index(uint64_t thread_pointer)
{
    return (uint32_t)thread_pointer * THREAD_MULTIPLIER >> (32 - THREAD_INDEX_BITS);
}

/* A system call of the program's, as a hook sees it. Only the first hook knows the number. */
struct system_call {
    uint32_t number;
    bool has_return_hook;
    uint64_t address;
    uint64_t stack_pointer;
    uint64_t arguments[6];
};

/* A call that may change the memory map, between its two hooks (mappings.c). */
struct mapping_call {
    uint64_t stack_pointer; /* 0 if the entry is free */
    uint64_t address;
    uint64_t first_argument;
    struct mapped_range range;     /* that it names */
    struct mapped_range disturbed; /* where other calls may have changed what it is given */
    uint32_t number;
    uint8_t kind;      /* of the range, for mremap */
    bool was_listed;   /* all of the range */
    bool is_contested; /* another call has named some of the range meanwhile */
};

enum {
    MAPPING_CALLS = 1024
};

struct mapping_calls {
    uint64_t lock;          /* for these and the map: 0, or a name of the thread that holds it */
    uint64_t program_break; /* 0 until it is known */
    uint32_t count;
    struct mapping_call items[MAPPING_CALLS];
};

/* A forked child finds this zeroed, and so is not traced. */
struct agent_threads {
    bool traced;
    /*
     * Every thread pointer points at a word that holds it, as the ABI says. Reading that word is
     * several nanoseconds quicker than asking, but would fault in a thread with no TLS.
     */
    bool trusts_tls;
    _Alignas(64) uint32_t reap_cursor;
    uint32_t taking_windows_back; /* how many threads are (windows.c) */
    _Alignas(64) struct mapping_calls mappings;
    struct thread_entry entries[1 << THREAD_INDEX_BITS];
};

struct agent_process {
    struct environment environment;
    struct agent_threads *threads;
    uint32_t inner_pid;    /* what getpid() returns */
    uint32_t tid_offset;   /* of the id in a thread's control block; 0 if unknown */
    bool may_read_pointer; /* an instruction gives the thread pointer */
    bool may_call_membarrier;
    bool may_trust_tls;     /* once a thread has shown that the C library has set it up */
    bool follows;           /* children are traced too */
    bool trusts_seccomp;    /* go on making system calls under a filter */
    struct firing *slots[]; /* where each is mapped; NULL until this process needs it */
};

/* Bytes between a handler's saved registers and the program's stack pointer. */
enum {
    HOOK_STACK_OFFSET = 8 + 8 + 128
};

/* The callee-saved registers are in `cpu` only if some clause uses DIF_USES_CPU_REGISTERS. */
void agent_fire(const struct cpu_registers *cpu, const struct site *site,
                struct agent_process *process);

/* For a handler that runs clauses itself: the probe's clause at `index` has faulted. */
void agent_fault(struct firing *firing, uint32_t index);

/* Likewise: that clause has staged a compact record, which does not simply follow the last. */
void agent_record(struct firing *firing, uint32_t index);

#endif
