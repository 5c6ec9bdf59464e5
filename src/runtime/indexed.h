/*
 * indexed.h - the elements of associative arrays that need no hash table.
 *
 * Many arrays are keyed by a small number, such as a descriptor or a CPU. So in a global array of
 * integers with one integer key, each key below INDEXED_KEYS has a word of its own, which is read
 * and written with no lock. Larger keys go to the hash table of dynamic.h.
 *
 * Each such array has a row of these words in the shared memory.
 */
#ifndef DOWSE_RUNTIME_INDEXED_H
#define DOWSE_RUNTIME_INDEXED_H

#include "runtime/firing.h"

enum {
    INDEXED_KEYS = 4096,
    INDEXED_ROW_SIZE = INDEXED_KEYS * sizeof(uint64_t),
    INDEXED_MOST_ROWS = 16
};

/* Rows are numbered from 1. */
static inline uint32_t indexed_row_offset(uint32_t row)
{
    return (row - 1) * INDEXED_ROW_SIZE;
}

/* Returns NULL if the element belongs in the hash table. */
static inline uint64_t *indexed_element(struct firing *firing, const struct image_variable *array,
                                        const uint64_t *keys)
{
    if (!array->indexed_row)
        return NULL;

    uint64_t key = keys[0] & UINT64_MAX >> (64 - 8 * array->keys.items[0].size);
    uint64_t *row = (void *)(firing->indexed + indexed_row_offset(array->indexed_row));

    return key < INDEXED_KEYS ? &row[key] : NULL;
}

#endif
