#include "trace/recorder/checksum.h"

#include <string.h>

#include "runtime/packet.h"

typedef uint64_t word_pair __attribute__((vector_size(2 * sizeof(uint64_t))));

/* Fletcher's sums, for each of the four words of a row. */
struct sums {
    word_pair of_words[2];
    word_pair of_sums[2];
};

static inline void add_row(struct sums *sums, const char *row)
{
    word_pair low;
    word_pair high;

    memcpy(&low, row, sizeof(low));
    memcpy(&high, row + sizeof(low), sizeof(high));
    sums->of_sums[0] += sums->of_words[0] += low;
    sums->of_sums[1] += sums->of_words[1] += high;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

uint32_t packet_first_place(const char *file)
{
    uint64_t hash = 0;

    for (; *file; file++)
        hash = mix(hash, (uint8_t)*file);
    return (uint32_t)hash;
}

uint32_t packet_checksum(const char *packet, size_t size)
{
    size_t at = offsetof(struct packet_header, checksum) + sizeof(uint32_t);
    struct sums sums = {0};
    char last[sizeof(sums.of_words)] = {0};
    uint64_t hash = 0;

    for (; size - at >= sizeof(last); at += sizeof(last))
        add_row(&sums, packet + at);
    memcpy(last, packet + at, size - at);
    add_row(&sums, last);
    for (int i = 0; i < 4; i++)
        hash = mix(mix(hash, sums.of_words[i / 2][i % 2]), sums.of_sums[i / 2][i % 2]);
    return (uint32_t)hash;
}
