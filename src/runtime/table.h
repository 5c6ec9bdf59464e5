/*
 * table.h - one thread's aggregation updates since the last collection.
 *
 * A hash table with chains. Entries lie one after another, so that collecting costs only what was
 * used. The JIT inlines a hit on the first entry of a chain, and so depends on all that is here.
 */
#ifndef DOWSE_RUNTIME_TABLE_H
#define DOWSE_RUNTIME_TABLE_H

#include "runtime/key.h"

/* Offsets are from the table's start. Offset 0, which ends a chain, reads as a mismatch. */
struct table {
    uint32_t used; /* bytes of entries; a release store publishes each new one */
    uint32_t zeros[3];
    uint32_t heads[];
};

struct table_entry {
    uint32_t next;
    uint32_t tag; /* the update's index plus one */
    uint32_t bucket;
    uint32_t key_words;
    uint64_t words[]; /* the function's state, then the key */
};

/*
 * A chain's number is the sum of three parts, each below 1 << table_bucket_bits: the key's, the
 * update's and the bucket's. The JIT adds the last two as it addresses the chain, at no cost.
 */
enum {
    TABLE_CHAIN_PARTS = 3,
    TABLE_LEAST_BITS = 7
};

_Static_assert(QUANTIZE_BUCKETS <= 1 << TABLE_LEAST_BITS, "the JIT does not mask such a bucket");

static inline uint64_t table_chain(const struct layout *layout, uint64_t hash, uint32_t update,
                                   uint32_t bucket)
{
    uint32_t shift = 64 - layout->table_bucket_bits;

    return (hash >> shift) + (update * KEY_MULTIPLIER >> shift) + (bucket & UINT64_MAX >> shift);
}

static inline uint64_t table_first_entry(const struct layout *layout)
{
    return sizeof(struct table) +
           (TABLE_CHAIN_PARTS * sizeof(uint32_t) << layout->table_bucket_bits);
}

/* Probe context. Runs an agg instruction. A full table counts a drop. */
void table_update(struct firing *firing, uint32_t index, const uint64_t *operands);

#endif
