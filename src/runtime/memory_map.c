#include "runtime/memory_map.h"

#include "runtime/system.h"

static uint64_t start_of(struct memory_range range)
{
    return range.start_and_kind & -(uint64_t)MEMORY_PAGE;
}

static unsigned kind_of(struct memory_range range)
{
    return range.start_and_kind % MEMORY_PAGE;
}

static uint32_t count_of(const struct memory_map *map)
{
    return load_relaxed(&map->below) + load_relaxed(&map->above);
}

/* It stays within the array even if the counts are changing. */
static struct memory_range range_at(const struct memory_map *map, uint32_t index)
{
    if (index >= load_relaxed(&map->below))
        index += MEMORY_MAP_RANGES - count_of(map);

    const struct memory_range *range = &map->ranges[index % MEMORY_MAP_RANGES];

    return (struct memory_range){load_relaxed(&range->start_and_kind), load_relaxed(&range->end)};
}

/* The index of the first range that ends after `address`. */
static uint32_t index_at(const struct memory_map *map, uint64_t address)
{
    uint32_t low = load_relaxed(&map->below);
    uint32_t high = count_of(map);

    /* The answer is often beside the gap. */
    if (low && range_at(map, low - 1).end > address) {
        high = low - 1;
        low = high && range_at(map, high - 1).end <= address ? high : 0;
    } else if (low < high && range_at(map, low).end > address) {
        high = low;
    }
    while (low < high) {
        uint32_t middle = (low + high) / 2;

        if (range_at(map, middle).end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Narrows the range round `address` to leave out the exceptions. Returns false if it is in one. */
static bool avoid_exceptions(const struct memory_map *map, uint64_t address,
                             struct mapped_range *range)
{
    const struct mapped_range *exceptions = map->exceptions;
    uint32_t low = 0;

    for (uint32_t high = map->exception_count; low < high;) {
        uint32_t middle = (low + high) / 2;

        if (exceptions[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low && exceptions[low - 1].end > range->start)
        range->start = exceptions[low - 1].end;
    if (low < map->exception_count && exceptions[low].start < range->end)
        range->end = exceptions[low].start;
    return address < range->end;
}

bool memory_map_is_usable(const struct memory_map *map)
{
    return load_acquire(&map->is_open) && !load_relaxed(&map->is_closed);
}

unsigned memory_map_find(const struct memory_map *map, uint64_t address, struct mapped_range *out)
{
    uint32_t index = index_at(map, address);
    struct memory_range range = range_at(map, index);

    *out = (struct mapped_range){start_of(range), range.end};
    if (!memory_map_is_usable(map) || index >= count_of(map) || address < out->start ||
        !avoid_exceptions(map, address, out))
        return MEMORY_UNLISTED;
    return kind_of(range);
}

static struct memory_range *first_above(struct memory_map *map)
{
    return &map->ranges[MEMORY_MAP_RANGES - map->above];
}

/* Adds a range just below the gap. */
static void push(struct memory_map *map, uint64_t start, uint64_t end, unsigned kind)
{
    struct memory_range *next = &map->ranges[map->below];

    if (start >= end || kind == MEMORY_UNLISTED)
        return;
    if (map->below && next[-1].end == start && kind_of(next[-1]) == kind) {
        next[-1].end = end;
    } else if (map->below + map->above < MEMORY_MAP_RANGES) {
        *next = (struct memory_range){start | kind, end};
        map->below++;
    }
}

static struct memory_range pop_above(struct memory_map *map)
{
    struct memory_range range = *first_above(map);

    map->above--;
    return range;
}

/* Moves the gap to just below the first range that ends after `address`. */
static void move_gap(struct memory_map *map, uint64_t address)
{
    while (map->below && map->ranges[map->below - 1].end > address) {
        map->above++;
        *first_above(map) = map->ranges[--map->below];
    }
    while (map->above && first_above(map)->end <= address)
        map->ranges[map->below++] = pop_above(map);
}

static uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t greater(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/*
 * Each listed part of the range keeps the bits of its kind that are in `kept`, and gains `added`.
 * If `kept` is 0, the whole range becomes `added`.
 */
static void change(struct memory_map *map, struct mapped_range range, unsigned kept, unsigned added)
{
    struct memory_range old = {0};

    if (range.start >= range.end)
        return;
    move_gap(map, range.start);
    while (map->above && start_of(*first_above(map)) <= range.end && old.end <= range.end) {
        old = pop_above(map);
        push(map, start_of(old), lesser(old.end, range.start), kind_of(old));
        if (kept)
            push(map, greater(start_of(old), range.start), lesser(old.end, range.end),
                 (kind_of(old) & kept) | added);
    }
    if (!kept)
        push(map, range.start, range.end, added);
    push(map, greater(start_of(old), range.end), old.end, kind_of(old));
}

void memory_map_set(struct memory_map *map, struct mapped_range range, unsigned kind)
{
    change(map, range, 0, kind);
}

void memory_map_protect(struct memory_map *map, struct mapped_range range, bool is_readable)
{
    change(map, range, MEMORY_LISTED | MEMORY_BOUNDED, is_readable ? MEMORY_READABLE : 0);
}

void memory_map_survey(const struct memory_map *map, struct mapped_range range, unsigned *some,
                       unsigned *every)
{
    uint64_t reached = range.start;

    *some = MEMORY_UNLISTED;
    *every = ~0U;
    for (uint32_t i = index_at(map, range.start); reached < range.end && i < count_of(map); i++) {
        struct memory_range next = range_at(map, i);

        if (start_of(next) >= range.end)
            break;
        *some |= kind_of(next);
        *every &= start_of(next) <= reached ? kind_of(next) : MEMORY_UNLISTED;
        reached = next.end;
    }
    if (reached < range.end)
        *every = MEMORY_UNLISTED;
}
