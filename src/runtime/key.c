#include "runtime/key.h"

#include "runtime/record.h"
#include "runtime/scan.h"

enum {
    WORD = sizeof(uint64_t)
};

/* Reads each byte once, as another thread may be changing a global string. */
static bool add_string(struct firing *firing, struct key *out, uint64_t address, uint64_t limit)
{
    struct key key = *out;
    uint64_t size;
    uint64_t word = 0;
    uint64_t zeros = 0;
    uint64_t at = 0;
    const char *text = firing_borrow_text(firing, address, &size);

    if (!text)
        return false;
    for (size = size < limit ? size : limit; size - at >= WORD; at += WORD) {
        __builtin_memcpy(&word, text + at, WORD);
        __asm__("" : "+r"(word));
        zeros = scan_zeros(word);
        if (zeros)
            break;
        key_add_word(&key, word);
    }
    if (!zeros) {
        uint64_t last = 0;

        scan_copy(&last, text + at, size - at);
        word = last;
    }
    key_add_word(&key, word & (zeros ^ (zeros - 1)));
    if (key.count - out->count < KEY_LEAST_STRING_WORDS)
        key_add_word(&key, 0);
    *out = key;
    return true;
}

static bool add_encoded(struct firing *firing, struct key *key, const struct image_field *field,
                        uint64_t address)
{
    uint64_t *words = key->words + key->count;
    int64_t size = record_encode(firing, &(struct image_fields){field, 1}, &address,
                                 (uint8_t *)words, field->size);

    if (size < 0)
        return false;
    if (size % WORD)
        words[size / WORD] &= ~(UINT64_MAX << 8 * (size % WORD));
    for (uint64_t i = 0; i < key_words((uint64_t)size); i++)
        key->hash = key_mix(key->hash, words[i]);
    key->count += key_words((uint64_t)size);
    return true;
}

bool key_add_memory(struct firing *firing, struct key *key, const struct image_field *field,
                    uint64_t address)
{
    return field->encoding == ENCODE_STRING ? add_string(firing, key, address, field->size - 1)
                                            : add_encoded(firing, key, field, address);
}
