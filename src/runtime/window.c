#include "runtime/window.h"

#include "runtime/firing.h"
#include "runtime/system.h"

enum {
    ATTEMPTS = 8 /* a debugger that steps through a sequence restarts it every time */
};

void windows_reset(struct windows *windows)
{
    for (unsigned i = 0; i < WINDOWS; i++)
        store_relaxed(&windows->items[i].size, 0);
    windows->current_sequence = &windows->no_sequence;
    windows->chosen = 0;
}

/* Only a thread that the C library has set up is known to have its area at the usual place. */
static struct rseq *find_sequence_area(const struct firing *firing, const struct memory_map *map)
{
    int64_t offset = load_relaxed(&map->sequence_offset);
    struct rseq *area = (void *)(firing->thread_pointer + (uint64_t)offset);

    return offset && firing->expected_tid == firing->tid &&
                   (int32_t)load_relaxed(&area->cpu_id) >= 0
               ? area
               : NULL;
}

/* A stack pointer in the main stack's room shows that the stack has grown that far. */
static bool find_readable(const struct firing *firing, const struct memory_map *map,
                          uint64_t address, struct mapped_range *range)
{
    if (memory_map_find(map, address, range) & MEMORY_READABLE)
        return true;
    *range =
        (struct mapped_range){firing->stack_pointer & -(uint64_t)MEMORY_PAGE, map->stack_room.end};
    return memory_map_is_usable(map) && range->start >= load_relaxed(&map->stack_room.start) &&
           address >= range->start && address < range->end;
}

/* Points the window at the readable range round `address`, if there is one. */
__attribute__((noinline)) static bool open_window(struct firing *firing, struct window *window,
                                                  uint64_t address)
{
    const struct memory_map *map = firing->environment->memory_map;
    struct windows *windows = &firing->windows;
    struct mapped_range range;

    if (!map || firing->pid != firing->environment->pid)
        return false;
    *windows->current_sequence = 0;

    uint64_t version = load_acquire(&map->version);
    struct rseq *area = find_sequence_area(firing, map);

    if (version % 2 || (!area && load_relaxed(&map->has_handlers)) ||
        !find_readable(firing, map, address, &range))
        return false;
    if (area)
        windows->current_sequence = (uint64_t *)&area->rseq_cs;
    store_relaxed(&window->size, 0);
    store_release(&window->start, range.start);

    /* Either a thread that changes the map sees the window, or this one sees the change. */
    __atomic_store_n(&window->size, range.end - range.start - WINDOW_SLACK, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&map->version, __ATOMIC_SEQ_CST) != version ||
        __atomic_load_n(&map->is_closed, __ATOMIC_SEQ_CST))
        store_relaxed(&window->size, 0);
    return true;
}

int64_t window_copy(struct firing *firing, void *to, uint64_t address, uint64_t size,
                    bool is_string)
{
    struct windows *windows = &firing->windows;
    struct window *window = &windows->items[windows->chosen % WINDOWS];

    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (address - window->start >= load_relaxed(&window->size) &&
            !open_window(firing, window, address))
            break;

        int64_t copied = system_copy_in_sequence(windows->current_sequence, &windows->sequence,
                                                 &window->size, to, address, size, is_string);

        if (copied >= 0)
            return copied;
    }
    return -1;
}
