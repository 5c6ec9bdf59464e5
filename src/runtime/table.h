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
    uint32_t zero;
    uint32_t mask; /* one less than the number of chains. dowse trusts neither this nor the size. */
    uint32_t size;
    struct pool_buffer current; /* in a slot's table: itself, or the larger one that replaces it */
    uint64_t current_mask;      /* and that one's mask, which the JIT loads beside its address */
    uint32_t heads[];
};

struct table_entry {
    uint32_t next;
    uint32_t tag; /* from table_tag */
    uint32_t bucket;
    uint32_t key_words;
    uint64_t words[]; /* the function's state, then the key */
};

enum {
    TABLE_TAG_SHIFT = 24,
    TABLE_UPDATE_STRIDE = 0x9e37, /* odd, and far from the buckets of the update before */
    TABLE_SPARSE_SIZE = 512 << 10
};

/* It gives the size of the state too, so that any process can move an entry. It is never 0. */
static inline uint32_t table_tag(uint32_t update, uint32_t state_words)
{
    return state_words << TABLE_TAG_SHIFT | update;
}

static inline uint32_t table_tag_update(uint32_t tag)
{
    return tag & ((1U << TABLE_TAG_SHIFT) - 1);
}

/* Only the hash's top bits are well mixed, so they are brought to the bottom. */
static inline uint32_t table_chain(uint32_t mask, uint64_t hash, uint32_t update, uint32_t bucket)
{
    return ((uint32_t)__builtin_bswap64(hash) + update * TABLE_UPDATE_STRIDE + bucket) & mask;
}

/* For a table whose size is a power of two. Most entries of a small one have a chain each. */
static inline uint32_t table_chains_for(uint64_t size)
{
    return (uint32_t)(size / sizeof(uint32_t) / (size <= TABLE_SPARSE_SIZE ? 2 : 8));
}

static inline uint64_t table_first_entry(uint64_t chain_count)
{
    return sizeof(struct table) + chain_count * sizeof(uint32_t);
}

/* The table that a slot's side 0 or 1 starts with. */
static inline struct table *table_in_slot(struct firing *firing, const struct layout *layout,
                                          uint64_t side)
{
    return (void *)firing_slot_part(firing, layout->tables[side]);
}

/* Points a firing at the tables in its slot, unless it has outgrown them. */
void table_adopt(struct firing *firing);

/* Probe context. Runs an agg instruction. A full table that cannot grow counts a drop. */
void table_update(struct firing *firing, uint32_t index, const uint64_t *operands);

#endif
