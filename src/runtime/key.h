/*
 * key.h - the keys of aggregations and associative arrays, as whole words. Probe context.
 *
 * Each field starts a word, and is padded with zeros. A string has its NUL and takes at least two
 * words, so that `execname` always takes exactly two and machine code can treat it as two integers.
 */
#ifndef DOWSE_RUNTIME_KEY_H
#define DOWSE_RUNTIME_KEY_H

#include "runtime/firing.h"

#define KEY_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

enum {
    KEY_LEAST_STRING_WORDS = EXECNAME_SIZE / sizeof(uint64_t)
};

struct key {
    uint64_t *words;
    uint64_t count;
    uint64_t hash; /* zero for no words; only the top bits are well mixed */
};

static inline uint64_t key_words(uint64_t bytes)
{
    return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

/* The most words that a field of this size can take. */
static inline uint64_t key_field_words(uint64_t size)
{
    return key_words(size) + KEY_LEAST_STRING_WORDS;
}

static inline uint64_t key_mix(uint64_t hash, uint64_t word)
{
    return ((hash << 32 | hash >> 32) ^ word) * KEY_MULTIPLIER;
}

static inline void key_add_word(struct key *key, uint64_t word)
{
    key->words[key->count++] = word;
    key->hash = key_mix(key->hash, word);
}

static inline bool key_equals(const struct key *key, const uint64_t *words)
{
    uint64_t difference = 0;

    for (uint64_t i = 0; i < key->count; i++)
        difference |= key->words[i] ^ words[i];
    return !difference;
}

/* An empty key, in the thread's buffer. The layout gives that room for any key of the script. */
static inline struct key key_start(struct firing *firing)
{
    return (struct key){.words = (void *)firing_slot_part(firing, firing_layout(firing)->key)};
}

/* Adds a field that is not an integer. Returns false if it faults. */
bool key_add_memory(struct firing *firing, struct key *key, const struct image_field *field,
                    uint64_t address);

#endif
