#include "target/procfs/gaps.h"

#include <string.h>

#define PAGE UINT64_C(4096)
#define FIRST_ADDRESS UINT64_C(0x10000)
#define END_ADDRESS UINT64_C(0x7ffffffff000)
#define STACK_GUARD (UINT64_C(16) << 20)
/* Room that is as good as unlimited. */
#define AMPLE (UINT64_C(1) << 40)

static uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t greater(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

int gaps_read(struct gaps *gaps, int tid)
{
    int rc = procfs_memory_map(tid, &gaps->regions);

    return rc < 0 ? rc : procfs_growth(tid, &gaps->heap_start, &gaps->stack_limit);
}

void gaps_release(struct gaps *gaps)
{
    vector_release(&gaps->regions);
}

/* The highest place for `size` bytes within [start, end), or 0. */
static uint64_t fit(uint64_t start, uint64_t end, uint64_t size)
{
    end &= -PAGE;
    return end >= size && end - size >= start ? end - size : 0;
}

/* The end of the usable part of the gap below a region. */
static uint64_t gap_end(const struct gaps *gaps, const struct procfs_region *region)
{
    uint64_t reserve = lesser(gaps->stack_limit, AMPLE) + STACK_GUARD;

    if (!region->is_stack)
        return lesser(region->start, END_ADDRESS);
    return lesser(region->start, region->end - lesser(reserve, region->end));
}

static int insert(struct gaps *gaps, uint64_t start, uint64_t size)
{
    procfs_regions *regions = &gaps->regions;
    size_t at = 0;

    if (vector_reserve(regions, regions->count + 1) < 0)
        return -ENOMEM;
    while (at < regions->count && regions->items[at].start < start)
        at++;
    memmove(&regions->items[at + 1], &regions->items[at],
            (regions->count++ - at) * sizeof(*regions->items));
    regions->items[at] = (struct procfs_region){.start = start, .end = start + size};
    return 0;
}

int gaps_take(struct gaps *gaps, uint64_t lowest, uint64_t highest, uint64_t size,
              uint64_t *address)
{
    uint64_t gap_start = FIRST_ADDRESS;
    uint64_t heap_end = gaps->heap_start;
    uint64_t last_resort = 0;
    uint64_t best = 0;

    size = (size + PAGE - 1) & -PAGE;
    for (size_t i = 0; i < gaps->regions.count; i++) {
        const struct procfs_region *region = &gaps->regions.items[i];
        uint64_t start = greater(gap_start, lowest);
        uint64_t end = lesser(gap_end(gaps, region), highest);
        uint64_t place = fit(start, end, size);

        if (region->start <= heap_end) {
            heap_end = greater(heap_end, region->end);
        } else if (gap_start <= heap_end && place && place < heap_end + AMPLE) {
            last_resort = place;
            place = fit(start, lesser(end, gaps->heap_start), size);
        }
        best = greater(best, place);
        gap_start = region->end;
    }
    *address = best ? best : last_resort;
    return *address ? insert(gaps, *address, size) : -EEXIST;
}
