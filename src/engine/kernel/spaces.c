#include "engine/kernel/spaces.h"

struct known_space {
    struct space *space; /* NULL for a traced process */
    uint64_t generation;
};

static struct known_space *add(struct spaces *spaces, int pid)
{
    struct known_space *known = arena_alloc(&spaces->by_pid.keys, sizeof(*known));

    return known && map_put(&spaces->by_pid, &pid, sizeof(pid), known) == 0 ? known : NULL;
}

struct space *spaces_find(struct spaces *spaces, int pid, struct space *traced)
{
    struct known_space *known = map_get(&spaces->by_pid, &pid, sizeof(pid));
    struct error ignored;

    if (known && known->generation == spaces->generation)
        return traced ?: known->space;
    if (!known && !(known = add(spaces, pid)))
        return traced;
    known->generation = spaces->generation;
    if (traced || known->space)
        space_refresh(traced ?: known->space, &ignored);
    else
        space_create(pid, &known->space, &ignored);
    return traced ?: known->space;
}

void spaces_grow_stale(struct spaces *spaces)
{
    spaces->generation++;
}

void spaces_release(struct spaces *spaces)
{
    size_t cursor = 0;

    for (struct known_space *known; (known = map_next(&spaces->by_pid, &cursor));)
        space_destroy(known->space);
    map_release(&spaces->by_pid);
}
