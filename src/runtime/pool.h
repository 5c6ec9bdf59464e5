/*
 * pool.h - the part of the shared memory from which threads take larger buffers. Probe context.
 *
 * A slot comes with small buffers, so that a thread costs its process little. One that fills is
 * replaced by a larger one from the pool, whose size is the whole trace's budget. A buffer stays
 * with its slot, and its place in the pool is never used again.
 *
 * A process maps only the buffers that its own threads have. If it may make no system calls, it has
 * the whole pool mapped instead.
 */
#ifndef DOWSE_RUNTIME_POOL_H
#define DOWSE_RUNTIME_POOL_H

#include "runtime/shared.h"

struct environment;
struct firing;

enum {
    POOL_LEAST_BUFFER = 128 << 10,
    POOL_GROWTH = 4 /* each buffer is this many times the last */
};

/*
 * `place` is an offset in the pool, plus the logarithm of the buffer's size; it is 0 for a buffer
 * inside the slot. dowse reads only that, as `address` is in the process that has the slot.
 */
struct pool_buffer {
    uint64_t place;
    uint8_t *address;
};

static inline uint64_t pool_size_of(uint64_t place)
{
    return UINT64_C(1) << place % 64;
}

static inline uint64_t pool_offset_of(uint64_t place)
{
    return place / POOL_LEAST_BUFFER * POOL_LEAST_BUFFER;
}

/* Whether a place, which a traced process may have written, is that of a buffer in the pool. */
static inline bool pool_has(const struct layout *layout, uint64_t place)
{
    uint64_t size = pool_size_of(place);

    return size >= POOL_LEAST_BUFFER && size <= layout->pool.size &&
           pool_offset_of(place) <= layout->pool.size - size;
}

/* Takes a buffer of zeros that is larger than the one at `outgrown`, and has at least `size`. */
bool pool_take(struct firing *firing, uint64_t outgrown, uint64_t size, struct pool_buffer *out);

/* Maps a buffer that a slot brings from another process, if it is the pool's. */
bool pool_bring(const struct environment *environment, struct pool_buffer *buffer);

/* Unmaps a buffer, if it is the pool's. `erases` frees its memory too. */
void pool_leave(const struct environment *environment, struct pool_buffer buffer, bool erases);

/* Maps any whole pages of the shared memory. Returns NULL on failure. */
uint8_t *pool_map_shared(const struct environment *environment, uint64_t offset, uint64_t size);

#endif
