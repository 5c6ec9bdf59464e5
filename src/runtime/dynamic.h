/*
 * dynamic.h - the elements of associative arrays, which all threads share. Probe context.
 *
 * A hash table with a lock for each chain, over a heap with a free list for each size. dowse's own
 * clauses use it too, so every offset is checked.
 *
 * A heap that is full gains a *segment* from the pool, which each process maps when it first meets
 * an element there.
 */
#ifndef DOWSE_RUNTIME_DYNAMIC_H
#define DOWSE_RUNTIME_DYNAMIC_H

#include "runtime/firing.h"

enum {
    DYNAMIC_SIZE_CLASSES = 96,
    DYNAMIC_KEY_PREFIX = 8
};

struct dynamic_chain {
    uint32_t lock;
    uint32_t first;
};

/* The start of the extent. The heap follows the chains. */
struct dynamic_store {
    uint64_t heap_used;
    uint64_t next_in_segments;        /* the name of the next element to be made there, or 0 */
    uint64_t segments[HEAP_SEGMENTS]; /* places in the pool; the first stands for the extent */
    uint32_t growth_lock;
    uint64_t free_lists[DYNAMIC_SIZE_CLASSES]; /* a change count, then an element */
    struct dynamic_chain chains[];
};

/* Each takes the keys as operands. A missing element reads as zero, and storing zero frees one. */

/* An integer is held with no bits beyond its size. */
uint64_t dynamic_load_integer(struct firing *firing, uint32_t variable, const uint64_t *operands);
void dynamic_store_integer(struct firing *firing, uint32_t variable, const uint64_t *operands,
                           uint64_t value);

/* An update of one word: it is added to, or else replaced if it is as expected. */
struct word_update {
    bool adds;
    uint64_t index; /* of the word in the value */
    uint64_t mask;  /* of the bits that the word may hold */
    uint64_t expected;
    uint64_t value;
};

/* Returns the word's old value, or the expected one after a drop. */
uint64_t dynamic_update(struct firing *firing, uint32_t variable, const uint64_t *operands,
                        const struct word_update *update);

/* Fills in as much of `value` as the element holds, and returns that size. The rest is zeros. */
uint32_t dynamic_load(struct firing *firing, uint32_t variable, const uint64_t *operands,
                      void *value);

/* Keeps the first `size` bytes of the value; the rest are zeros. A size of 0 frees the element. */
void dynamic_store(struct firing *firing, uint32_t variable, const uint64_t *operands,
                   const void *value, uint32_t size);

/* Frees the self-> elements of each thread whose serial `has_ended` says has ended. */
void dynamic_sweep(struct firing *firing, bool (*has_ended)(void *context, uint64_t serial),
                   void *context);

#endif
