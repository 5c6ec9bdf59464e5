/*
 * Updates aggregations. All CPUs share a table, and nothing is ever removed from it.
 */
#include "runtime/bpf/common.h"
#include "runtime/parts.h"

enum {
    QUICK_WORDS = 3 /* enough for execname and a number */
};

static void *tables_at(uint64_t offset)
{
    return BOUND(EBPF_TABLES) + MASKED(offset, EBPF_TABLES_MASK);
}

#define TABLE_ENTRY(offset) ((struct ebpf_table_entry *)tables_at(offset))
#define TABLE_WORD(offset) (*(uint64_t *)tables_at(offset))

ENTRY quantize_bucket(uint64_t value)
{
    return aggregating_bucket(&(struct aggregating){.function = AGGREGATE_QUANTIZE},
                              (int64_t)value);
}

ENTRY fine_bucket(uint64_t value)
{
    return aggregating_bucket(&(struct aggregating){.function = AGGREGATE_PERCENTILE},
                              (int64_t)value);
}

ENTRY exponent_bucket(uint64_t value)
{
    return aggregating_bucket(&(struct aggregating){AGGREGATE_SUM, .is_real = true},
                              (int64_t)value);
}

ENTRY fine_real_bucket(uint64_t value)
{
    return aggregating_bucket(&(struct aggregating){AGGREGATE_PERCENTILE, .is_real = true},
                              (int64_t)value);
}

ENTRY linear_bucket(uint64_t value, uint64_t base, uint64_t step, uint64_t levels)
{
    struct aggregating how = {AGGREGATE_LQUANTIZE, (int32_t)base, (int32_t)step,
                              .levels = (int32_t)levels};

    return aggregating_bucket(&how, (int64_t)value);
}

ENTRY log_linear_bucket(uint64_t value, uint64_t factor, uint64_t low, uint64_t high,
                        uint64_t steps)
{
    struct aggregating how = {AGGREGATE_LLQUANTIZE, .factor = (int32_t)factor, (int32_t)low,
                              (int32_t)high, (int32_t)steps};

    return aggregating_bucket(&how, (int64_t)value);
}

ENTRY hash_key(uint64_t key, uint64_t size, uint64_t hash)
{
    for (uint64_t at = 0; at < size; at += sizeof(uint64_t))
        hash = ebpf_hash_word(hash, WORD_AT(key + at));
    return hash;
}

/* `key_place` is where in an entry its key starts. Returns the entry, or 0. */
ENTRY search_chain(uint64_t entry, uint64_t update, uint64_t owner, uint64_t key,
                   uint64_t key_place)
{
    uint64_t at = 0;

    while (entry) {
        if (TABLE_ENTRY(entry)->update != update || TABLE_ENTRY(entry)->owner != owner ||
            (at < owner >> 32 && TABLE_WORD(entry + key_place + at) != WORD_AT(key + at))) {
            entry = TABLE_ENTRY(entry)->next;
            at = 0;
        } else if ((at += sizeof(uint64_t)) >= owner >> 32) {
            break;
        }
    }
    return entry;
}

/* For an instant the chain lacks its tail. Who then misses an entry adds another, and dowse sums
 * them. */
ENTRY add_entry(uint64_t chain, uint64_t update, uint64_t owner, uint64_t key, uint64_t key_place)
{
    uint64_t slot = (uint32_t)owner;
    uint64_t table = FIRING->active - EBPF_FIRING_IN_TABLE;
    uint64_t size = key_place + ((owner >> 32) + 7) / 8 * 8;
    uint64_t entry = ebpf_first_entry(CONTROL->chain_shift) +
                     __sync_fetch_and_add(
                         &((struct ebpf_table *)tables_at(ALIGNED(table, uint64_t)))->used, size);
    uint32_t next;

    if (entry + size > CONTROL->table_size)
        return count_drop(DROP_AGGREGATION);
    entry += table;
    TABLE_ENTRY(entry)->update = update;
    TABLE_ENTRY(entry)->owner = owner;
    bpf_probe_read_kernel(tables_at(entry + key_place), SIZE(owner >> 32), memory_at(key));
    next =
        __sync_lock_test_and_set((uint32_t *)tables_at(ALIGNED(chain, uint32_t)), (uint32_t)entry);
    TABLE_ENTRY(entry)->next = next;
    return entry;
}

/* As a function of its own, its branches do not multiply those of the search in the verifier. */
ENTRY update_entry(uint64_t entry, uint64_t parts, uint64_t value, uint64_t weight, uint64_t is_new)
{
    parts_update((unsigned)parts, TABLE_ENTRY(entry)->words, value, weight, is_new);
    return 0;
}

static bool is_short_match(uint64_t entry, uint64_t update, uint64_t owner, uint64_t key,
                           uint64_t key_place)
{
    uint64_t size = owner >> 32;

    if (size > QUICK_WORDS * sizeof(uint64_t) || TABLE_ENTRY(entry)->update != update ||
        TABLE_ENTRY(entry)->owner != owner)
        return false;
#pragma unroll
    for (uint64_t at = 0; at < QUICK_WORDS * sizeof(uint64_t); at += sizeof(uint64_t))
        if (at < size && TABLE_WORD(entry + key_place + at) != WORD_AT(key + at))
            return false;
    return true;
}

/*
 * The key has been packed. `shape` is where in an entry the key starts << 32 | the parts. With a
 * key of a few words, an entry at the head of its chain is found with no loop.
 */
ENTRY aggregate(uint64_t slot, uint64_t update, uint64_t shape, uint64_t value, uint64_t weight)
{
    const struct ebpf_firing *firing = FIRING;
    uint64_t key_place = shape >> 32;
    uint64_t key = firing->key;
    uint64_t size = firing->cursors[EBPF_TO_KEY].at - key;
    uint64_t owner = size << 32 | slot;
    uint64_t chain = firing->active - EBPF_FIRING_IN_TABLE + sizeof(struct ebpf_table);
    uint64_t hash = ebpf_hash_start(update, slot);
    uint64_t entry;
    bool is_new;

    WORD_AT(key + size) = 0;
    if (size > QUICK_WORDS * sizeof(uint64_t)) {
        hash = hash_key(key, size, hash);
    } else {
#pragma unroll
        for (uint64_t at = 0; at < QUICK_WORDS * sizeof(uint64_t); at += sizeof(uint64_t))
            hash = at < size ? ebpf_hash_word(hash, WORD_AT(key + at)) : hash;
    }
    chain += (hash >> CONTROL->chain_shift) * sizeof(uint32_t);
    entry = *(uint32_t *)tables_at(chain);
    if (entry && !is_short_match(entry, update, owner, key, key_place))
        entry = search_chain(entry, update, owner, key, key_place);
    is_new = !entry;
    if (is_new)
        entry = add_entry(chain, update, owner, key, key_place);
    return entry ? update_entry(entry, shape, value, weight, is_new) : 0;
}
