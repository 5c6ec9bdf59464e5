/*
 * firing.h - one thread's state while it runs clauses, and the services that clauses call.
 *
 * All of this is probe context: freestanding, bounded, and used by one thread at a time. A function
 * that fails leaves a fault in the firing.
 */
#ifndef DOWSE_RUNTIME_FIRING_H
#define DOWSE_RUNTIME_FIRING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "arch/arch.h"
#include "runtime/image.h"
#include "runtime/pool.h"
#include "runtime/ring.h"
#include "runtime/shared.h"
#include "runtime/variable_ids.h"
#include "runtime/window.h"

enum {
    EXECNAME_SIZE = 16,
    FIRING_ARGUMENTS = 12,
    FIRING_OPERANDS = 136,
    FIRING_REGISTERS = 256,
    BUILTIN_STATE_EXTRA = 32,
    HEAP_SEGMENTS = 16,
};

typedef int clock_reader(clockid_t id, struct timespec *time);

/* What firings know of their process. It lies in the process's private memory. */
struct environment {
    struct layout layout;
    struct control *control; /* the start of the shared memory */
    uint8_t *pool;           /* NULL unless all of it is mapped */
    uint32_t pid;            /* as dowse sees it */
    uint32_t space;          /* for struct frames */
    uint32_t ppid, uid, gid; /* for when system calls are not allowed */
    bool system_calls;       /* false under a seccomp filter */
    bool cycles_forbidden;   /* the process has made reading the cycle counter a fault */
    bool has_fast_cpu_number;
    bool is_replay; /* there is no process: only what an event holds can be known */
    bool has_recorded_errno;
    int32_t recorded_errno;
    uint32_t recorded_cpu;
    char execname[EXECNAME_SIZE];
    uint64_t cgroup_id;
    char cgroup_path[512];
    uint32_t ancestors[32]; /* the parent first; a zero ends a shorter list */

    /* For a script that is split between the engines; otherwise NULL. */
    uint8_t *exchange;
    clock_reader *read_clock; /* the vDSO's clock_gettime, if it needs no system call */
    uint64_t pid_namespace;   /* its inode */

    struct memory_map *memory_map; /* NULL if all reads go through the kernel */
    struct mapped_range main_stack;

    const struct unwind_set *unwind_tables; /* the newest, or NULL */

    struct pool_buffer heap[HEAP_SEGMENTS]; /* those that this process has mapped (dynamic.c) */
};

/* What a thread knows of its own processor time, so that `vtimestamp` seldom asks (context.c). */
struct thread_clock {
    uint64_t offset;   /* from the monotonic clock, for as long as the thread keeps its processor */
    uint64_t asked_at; /* these two are on the monotonic clock */
    uint64_t seen_at;
    uint64_t latest;
};

/* What a thread has learnt of its stack (stack.c). */
struct own_stack {
    uint64_t serial; /* of the thread that this is about */
    struct mapped_range known;
    uint64_t floor; /* nothing below this is part of it */
};

/* The program's general registers, as a hook saves them; see arch_saved_index. */
struct cpu_registers {
    uint64_t words[ARCH_HOOK_SAVES];
};

/* What a return probe knows of its call's entry. */
struct entry_values {
    uint64_t timestamp;
    uint64_t words[]; /* ARGUMENT_REGISTERS; or ARGUMENT_WORDS, then FLOAT_WORDS */
};

/*
 * The start of a slot. dowse reads only `stack_pointer`, `table`, `timestamp`, `drops`
 * and `ring`.
 *
 * A thread sets `stack_pointer`, copies control.table to `table`, runs its clauses, and zeroes
 * `stack_pointer`. Plain stores are enough: dowse calls membarrier between changing control.table
 * and looking.
 */
struct firing {
    uint64_t stack_pointer; /* the program's */
    uint64_t table;
    const struct image_probe *probe;
    uint64_t timestamp; /* 0 until it is needed, and between firings */
    uint32_t
        expected_tid; /* what the thread's control block holds, if the quick lookup may be used */
    enum fault fault;
    uint64_t arguments[FIRING_ARGUMENTS];

    const struct environment *environment;
    uint8_t *globals;
    uint8_t *indexed;    /* the rows of indexed.h */
    uint8_t *shared_row; /* its self-> variables, if they are in the exchange and not in the slot */
    /* dif_execute, for machine code to call. */
    uint64_t (*execute)(struct firing *firing, const uint64_t *operands, uint32_t word);

    /* The event. */
    const struct image_enabling *enabling;
    const struct cpu_registers *cpu; /* NULL outside a traced process */
    uint64_t pc;
    uint64_t stack_arguments; /* where argument word 6 is; 0 if `arguments` has them all */
    const struct entry_values *entry;
    const uint8_t *event;
    uint32_t event_size;
    bool lacks_result; /* a return probe fires at a jump that cannot be followed */
    bool is_at_point;  /* and not at an entry or a return */
    uint64_t floats[FLOAT_WORDS];

    /* The running clause. */
    uint64_t loops_left;
    uint64_t scratch_used;
    uint64_t record_size;
    bool record_overflowed;
    bool speculating;
    uint32_t speculation;
    uint32_t fault_instruction;
    uint64_t fault_value;

    /* The thread. */
    uint32_t pid; /* as dowse sees it */
    uint32_t tid;
    uint64_t serial; /* unlike a tid, never used again */
    uint64_t thread_pointer;
    struct own_stack own_stack;
    uint64_t random;
    uint64_t pending_signals; /* for builtin_send_signals; bit 0 is signal 1 */
    uint64_t drops[DROP_COUNT];
    uint64_t mapped_by; /* names the address space in which its buffers have their addresses */
    uint32_t pool_refusals;
    struct ring ring;
    struct windows windows;
    struct thread_clock thread_clock;
    uint64_t
        execname_hash; /* of a key that starts with it, as table_update last saw; for the JIT */
    uint32_t spare_element; /* the last that it freed, which its next new one takes (dynamic.c) */

    uint64_t operands[FIRING_OPERANDS];
    uint64_t registers[FIRING_REGISTERS]; /* the interpreter's, and the JIT's spills */
};

static inline const struct layout *firing_layout(const struct firing *firing)
{
    return &firing->environment->layout;
}

static inline uint8_t *firing_slot_part(struct firing *firing, struct extent part)
{
    return (uint8_t *)firing + part.offset;
}

static inline uint8_t *firing_shared_part(const struct firing *firing, struct extent part)
{
    return (uint8_t *)firing->environment->control + part.offset;
}

/* Whether the other engine of a split script has stopped tracing. */
static inline bool environment_is_stopped(const struct environment *environment)
{
    return environment->exchange &&
           __atomic_load_n(&((struct exchange *)environment->exchange)->has_stopped,
                           __ATOMIC_RELAXED);
}

/* `value` is the address, size or index at fault. The first fault stands. */
static inline void firing_fault(struct firing *firing, enum fault fault, uint64_t value)
{
    if (firing->fault == FAULT_NONE) {
        firing->fault = fault;
        firing->fault_value = value;
    }
}

/* Atomic, as a signal handler may count a drop while the thread does. */
static inline void firing_drop(struct firing *firing, enum drop kind)
{
    __atomic_fetch_add(&firing->drops[kind], 1, __ATOMIC_RELAXED);
}

/* Call before asking a process for what no recording holds. Faults in a replay. */
static inline bool firing_is_live(struct firing *firing)
{
    if (firing->environment->is_replay)
        firing_fault(firing, FAULT_NOT_RECORDED, 0);
    return !firing->environment->is_replay;
}

/* Call before each system_call. Faults if the process's seccomp filter might kill it. */
static inline bool firing_may_call_system(struct firing *firing)
{
    if (!firing->environment->system_calls && firing_is_live(firing))
        firing_fault(firing, FAULT_NO_SYSTEM_CALLS, 0);
    return firing->environment->system_calls;
}

/* Memory (memory.c). */

enum access {
    ACCESS_READ,
    ACCESS_WRITE
};

/* Lends `size` bytes of D's own memory, or returns NULL. */
void *firing_borrow(struct firing *firing, uint64_t address, uint64_t size, enum access access);

/* Lends a string in D's own memory, or returns NULL. It need not end in a NUL: use the length. */
const char *firing_borrow_string(struct firing *firing, uint64_t address, uint32_t *length);

/* As firing_borrow_string, but does not measure it: `size` is the most that it may have. */
const char *firing_borrow_text(struct firing *firing, uint64_t address, uint64_t *size);

/* Copies at most `limit` bytes of such a string, and a NUL. Returns the length, or -1. */
int64_t firing_copy_string(struct firing *firing, char *to, uint64_t address, uint64_t limit);

/* Reads D's own memory or the program's. The two may overlap. */
bool firing_read(struct firing *firing, void *to, uint64_t address, uint64_t size);

/* Reads the program's memory. Failure is no fault. */
bool firing_try_read(struct firing *firing, void *to, uint64_t address, uint64_t size);

/*
 * Reads at most `size` - 1 bytes of a string, own or foreign, and adds a NUL. `size` is not 0.
 * Returns the length, or -1. It touches no page that the string does not reach.
 */
int64_t firing_read_string(struct firing *firing, char *to, uint64_t address, uint64_t size);

/* Returns the address of `size` zeroed bytes of scratch, aligned to 8, or 0. */
uint64_t firing_allocate(struct firing *firing, uint64_t size);

/* The event and the thread (context.c). */

/* Makes a slot the calling thread's, with fresh self-> variables. */
void firing_adopt(struct firing *firing, const struct environment *environment, uint32_t pid,
                  uint32_t tid);

/* Returns 0 if the process may not read the time. */
uint64_t environment_now(const struct environment *environment);

/* The same value throughout one firing. */
uint64_t firing_timestamp(struct firing *firing);

uint64_t firing_variable(struct firing *firing, enum variable_id id);
uint64_t firing_array(struct firing *firing, enum dif_array array, uint64_t index);
uint64_t firing_random(struct firing *firing);

/*
 * strsize + 1 + BUILTIN_STATE_EXTRA bytes, aligned to 8, that built-ins keep from call to call.
 * The first word is zero when a firing starts.
 */
static inline void *firing_builtin_state(struct firing *firing)
{
    return firing_slot_part(firing, firing_layout(firing)->builtin_state);
}

/*
 * Stacks (stack.c). Fills in at most `limit` addresses, innermost first, and returns how many. With
 * a limit of 0, it only counts the frames.
 */
uint32_t firing_user_stack(struct firing *firing, uint64_t *addresses, uint32_t limit);

/* Speculation (speculation.c). Returns an id from 1, or counts a drop and returns 0. */
uint32_t speculation_open(struct firing *firing);

#endif
