/*
 * scan.h - measures, compares and copies strings a word at a time, touching nothing past a limit.
 */
#ifndef DOWSE_RUNTIME_SCAN_H
#define DOWSE_RUNTIME_SCAN_H

#include <stdint.h>

#define SCAN_ONES UINT64_C(0x0101010101010101)
#define SCAN_TOPS UINT64_C(0x8080808080808080)

/* Zero if no byte of the word is. Otherwise its lowest set bit is the top bit of the first. */
static inline uint64_t scan_zeros(uint64_t word)
{
    return (word - SCAN_ONES) & ~word & SCAN_TOPS;
}

static inline uint64_t scan_length(const void *string, uint64_t limit)
{
    const uint8_t *bytes = string;
    uint64_t length = 0;

    for (uint64_t word; limit - length >= sizeof(word); length += sizeof(word)) {
        __builtin_memcpy(&word, bytes + length, sizeof(word));
        if (scan_zeros(word))
            return length + (unsigned)__builtin_ctzll(scan_zeros(word)) / 8;
    }
    while (length < limit && bytes[length])
        length++;
    return length;
}

/* Orders two strings as unsigned bytes. Each ends at a NUL or at its limit. Returns -1, 0 or 1. */
static inline int scan_compare(const void *left, uint64_t left_limit, const void *right,
                               uint64_t right_limit)
{
    const uint8_t *a = left;
    const uint8_t *b = right;
    uint64_t limit = left_limit < right_limit ? left_limit : right_limit;
    uint64_t at = 0;

    for (uint64_t x, y; limit - at >= sizeof(x); at += sizeof(x)) {
        __builtin_memcpy(&x, a + at, sizeof(x));
        __builtin_memcpy(&y, b + at, sizeof(y));

        uint64_t stops = (x ^ y) | scan_zeros(x);

        if (stops) {
            unsigned shift = (unsigned)__builtin_ctzll(stops) & ~7U;

            return ((uint8_t)(x >> shift) > (uint8_t)(y >> shift)) -
                   ((uint8_t)(x >> shift) < (uint8_t)(y >> shift));
        }
    }
    for (;; at++) {
        uint8_t x = at < left_limit ? a[at] : 0;
        uint8_t y = at < right_limit ? b[at] : 0;

        if (x != y || !x)
            return (x > y) - (x < y);
    }
}

/*
 * Copies at most `limit` bytes, then a NUL, and returns the copy's length. Each byte is read once,
 * so the string may change meanwhile. Zeros may follow the NUL, within the limit.
 */
static inline uint64_t scan_copy(void *copy, const void *string, uint64_t limit)
{
    const uint8_t *from = string;
    uint8_t *to = copy;
    uint64_t length = 0;

    for (uint64_t word; limit - length >= sizeof(word); length += sizeof(word)) {
        __builtin_memcpy(&word, from + length, sizeof(word));
        __asm__("" : "+r"(word));

        uint64_t zeros = scan_zeros(word);

        word &= zeros ^ (zeros - 1);
        __builtin_memcpy(to + length, &word, sizeof(word));
        if (zeros)
            return length + (unsigned)__builtin_ctzll(zeros) / 8;
    }
    while (length < limit && (to[length] = __atomic_load_n(&from[length], __ATOMIC_RELAXED)))
        length++;
    to[length] = '\0';
    return length;
}

#endif
