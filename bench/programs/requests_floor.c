#include "requests.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    TABLE_BITS = 10,
    TABLE_SIZE = 1 << TABLE_BITS,
    MOST_WORDS = 32
};

static const uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15;
static const uint64_t ONES = 0x0101010101010101;

struct counter {
    long count; /* 0 in a free slot */
    uint64_t key[MOST_WORDS];
};

static _Thread_local struct {
    volatile bool firing; /* keeps out a signal handler's firing */
    long sum;
    struct counter counters[TABLE_SIZE];
} state;

/* All threads share it. A slot's key, which is one more than the real one, is never taken back. */
static struct {
    long key;
    long value;
} elements[TABLE_SIZE];

static size_t slot_of(uint64_t key)
{
    return key * GOLDEN_RATIO >> (64 - TABLE_BITS);
}

/* requests_trampolines.S calls the clauses. */

void clause_member(const struct request *request)
{
    if (state.firing)
        return;
    state.firing = true;

    uint64_t key = (uint64_t)request->customer->number;
    size_t slot = slot_of(key);

    while (state.counters[slot].count && state.counters[slot].key[0] != key)
        slot = (slot + 1) % TABLE_SIZE;
    state.counters[slot].key[0] = key;
    state.counters[slot].count++;
    state.firing = false;
}

static bool has_key(const struct counter *counter, const uint64_t *key, size_t words)
{
    for (size_t i = 0; i < words; i++)
        if (counter->key[i] != key[i])
            return false;
    return true;
}

void clause_string(const struct request *request)
{
    uint64_t key[MOST_WORDS];
    uint64_t hash = 0;
    size_t words = 0;

    if (state.firing)
        return;
    state.firing = true;
    for (uint64_t word, nuls = 0; !nuls && words < MOST_WORDS; words++) {
        memcpy(&word, request->path + words * sizeof(word), sizeof(word));
        nuls = (word - ONES) & ~word & ONES << 7;
        key[words] = word & (nuls - 1);
        hash = hash * GOLDEN_RATIO + key[words];
    }

    size_t slot = slot_of(hash);

    while (state.counters[slot].count && !has_key(&state.counters[slot], key, words))
        slot = (slot + 1) % TABLE_SIZE;
    if (!state.counters[slot].count++)
        memcpy(state.counters[slot].key, key, words * sizeof(*key));
    state.firing = false;
}

void clause_list(const struct request *request)
{
    long total = 0;

    if (state.firing)
        return;
    state.firing = true;
    for (const struct item *item = request->items; item; item = item->next)
        total += item->price;
    state.sum += total;
    state.firing = false;
}

static void set_element(long key, long value)
{
    size_t slot = slot_of((uint64_t)key);

    while (elements[slot].key != key + 1 &&
           (elements[slot].key || !__sync_bool_compare_and_swap(&elements[slot].key, 0, key + 1)))
        slot = (slot + 1) % TABLE_SIZE;
    elements[slot].value = value;
}

void clause_array(const struct request *request, long serial)
{
    (void)request;
    if (state.firing)
        return;
    state.firing = true;
    set_element(serial & 255, serial + 1);
    set_element((serial + 128) & 255, 0);
    state.firing = false;
}

long floor_total(void)
{
    long total = state.sum;

    for (size_t i = 0; i < TABLE_SIZE; i++)
        total += state.counters[i].count + (elements[i].value != 0);
    return total;
}
