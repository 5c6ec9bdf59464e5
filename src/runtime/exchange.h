/*
 * exchange.h - the memory through which the two engines of a split script share variables.
 *
 * It is a BPF array map, which dowse also maps into each traced process:
 *
 *     struct exchange | globals | an owner for each row | rows of self-> variables
 *
 * Variables lie at their usual offsets. User probes keep theirs here and use them in place. The
 * kernel keeps its own copy of every variable, and copies only the shared ones in and out, so the
 * others stay out of the process's reach. The kernel trusts nothing that it finds here.
 */
#ifndef DOWSE_RUNTIME_EXCHANGE_H
#define DOWSE_RUNTIME_EXCHANGE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    EXCHANGE_BUCKET_ROWS = 16,
    EXCHANGE_LARGEST_VARIABLE = 0xffff,
    EXCHANGE_LARGEST_GLOBALS = 0xffff, /* in all, if a string or a struct among them is shared */
    EXCHANGE_NO_ROW = -1,
};

struct exchange {
    _Alignas(64) uint64_t
        has_stopped; /* by exit(), or by dowse; user probes look before they fire */
};

/* All zeros if the script is not split. */
struct exchange_layout {
    uint32_t size;
    uint32_t globals; /* these three are offsets */
    uint32_t owners;
    uint32_t rows;
    uint32_t row_size;
    uint32_t bucket_count; /* a power of two, or 0 if no self-> variable is shared */
    bool process_may_exit; /* then the kernel's probes look at `has_stopped` too */
};

/* A thread is known by the inode of its pid namespace and its id there, which both sides can learn.
 */
static inline uint64_t exchange_owner(uint64_t pid_namespace, uint32_t tid)
{
    return pid_namespace << 32 | tid;
}

/* The first row of the bucket in which the thread's row must be. */
static inline uint32_t exchange_bucket(uint64_t owner, uint32_t bucket_count)
{
    return ((uint32_t)owner & (bucket_count - 1)) * EXCHANGE_BUCKET_ROWS;
}

/* The BPF runtime cannot keep a pointer from one turn of a loop to the next. */
#ifdef __bpf__
#define EXCHANGE_UNROLLED _Pragma("unroll")
#else
#define EXCHANGE_UNROLLED
#endif

/* These two take the owners of a bucket, and return an index in it or EXCHANGE_NO_ROW. */

static inline int exchange_find(const volatile uint64_t *owners, uint64_t owner)
{
    EXCHANGE_UNROLLED
    for (int i = 0; i < EXCHANGE_BUCKET_ROWS; i++)
        if (owners[i] == owner)
            return i;
    return EXCHANGE_NO_ROW;
}

/* Whichever engine needs a thread's row first takes it. The kernel frees it with the thread. */
static inline int exchange_claim(uint64_t *owners, uint64_t owner)
{
    int index = exchange_find(owners, owner);

    if (index != EXCHANGE_NO_ROW)
        return index;
    EXCHANGE_UNROLLED
    for (int i = 0; i < EXCHANGE_BUCKET_ROWS; i++) {
        uint64_t held = __sync_val_compare_and_swap(&owners[i], 0, owner);

        if (held == 0 || held == owner)
            return i;
    }
    return EXCHANGE_NO_ROW;
}

/* A variable that the kernel's clauses use, and that a firing must copy in or out. */
struct exchange_variable {
    uint32_t id;
    bool is_imported; /* user probes write it, so its value is the one in the exchange */
    bool is_exported; /* user probes use it, and the kernel's write it */
    bool is_written;  /* by the kernel's clauses */
    bool is_copied;   /* a firing works on a copy; the other globals are used in place */
};

#endif
