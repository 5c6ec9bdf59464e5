#include "runtime/pool.h"

#include <sys/mman.h>

#include "runtime/firing.h"
#include "runtime/system.h"

enum {
    /* Buffers above this share half of the pool, so that a few threads cannot starve the rest. */
    MODEST_BUFFER = 2 << 20,
    BUFFERS_IN_POOL = 8, /* of the largest size */
    LARGEST_BUFFER = 1 << 30,
    /* After a refusal, this many requests are refused without a system call. */
    REFUSALS = 4096
};

/*
 * The process has no descriptor for the shared memory. But mremap with an old size of zero maps a
 * shared mapping's file again, and remap_file_pages moves such a mapping to any offset. Starting
 * from one page, it never has more mapped than it asks for, which mlockall and RLIMIT_AS count.
 */
uint8_t *pool_map_shared(const struct environment *environment, uint64_t offset, uint64_t size)
{
    uint64_t page = environment->layout.page_size;

    if (!environment->system_calls)
        return NULL;

    int64_t first =
        system_call(SYS_mremap, (uintptr_t)environment->control, 0, page, MREMAP_MAYMOVE);
    if (first < 0)
        return NULL;

    int64_t start =
        system_call(SYS_remap_file_pages, (uint64_t)first, page, 0, offset / page, MAP_NONBLOCK);
    if (start == 0) {
        system_call(SYS_madvise, (uint64_t)first, page, MADV_DONTDUMP);
        start = system_call(SYS_mremap, (uint64_t)first, page, size, MREMAP_MAYMOVE);
    }
    if (start >= 0)
        return (uint8_t *)start;
    system_call(SYS_munmap, (uint64_t)first, page);
    return NULL;
}

bool pool_bring(const struct environment *environment, struct pool_buffer *buffer)
{
    uint8_t *whole = load_acquire(&environment->pool);
    uint64_t offset = pool_offset_of(buffer->place);

    if (!buffer->place)
        return true;
    buffer->address = whole ? whole + offset
                            : pool_map_shared(environment, environment->layout.pool.offset + offset,
                                              pool_size_of(buffer->place));
    return buffer->address;
}

void pool_leave(const struct environment *environment, struct pool_buffer buffer, bool erases)
{
    if (!buffer.place || !environment->system_calls)
        return;
    if (erases)
        system_call(SYS_madvise, (uintptr_t)buffer.address, pool_size_of(buffer.place),
                    MADV_REMOVE);
    if ((uintptr_t)buffer.address !=
        (uintptr_t)load_acquire(&environment->pool) + pool_offset_of(buffer.place))
        system_call(SYS_munmap, (uintptr_t)buffer.address, pool_size_of(buffer.place));
}

static bool take_exactly(const struct environment *environment, uint64_t size,
                         struct pool_buffer *out)
{
    uint64_t *used = &environment->control->pool_used;
    uint64_t limit = environment->layout.pool.size >> (size > MODEST_BUFFER);
    uint64_t offset;

    do {
        offset = load_relaxed(used);
        if (offset > limit || size > limit - offset)
            return false;
    } while (!compare_and_swap(used, offset, offset + size));
    out->place = offset + (uint64_t)__builtin_ctzll(size);
    if (pool_bring(environment, out))
        return true;
    (void)compare_and_swap(used, offset + size, offset);
    return false;
}

bool pool_take(struct firing *firing, uint64_t outgrown, uint64_t size, struct pool_buffer *out)
{
    uint64_t largest = firing_layout(firing)->pool.size / BUFFERS_IN_POOL;
    uint64_t chosen = pool_has(firing_layout(firing), outgrown)
                          ? pool_size_of(outgrown) * POOL_GROWTH
                          : POOL_LEAST_BUFFER;

    if (firing->pool_refusals) {
        firing->pool_refusals--;
        return false;
    }
    while (chosen < size && chosen <= largest)
        chosen *= POOL_GROWTH;
    if (chosen > largest || chosen > LARGEST_BUFFER)
        return false;
    if (take_exactly(firing->environment, chosen, out))
        return true;
    firing->pool_refusals = REFUSALS;
    return false;
}
