/*
 * memory_map.h - the parts of a traced process's memory that a probe may load from directly.
 *
 * The map lists memory that only a system call of the process itself can take away: anonymous
 * memory, private or shared, and the segments of the objects that it runs. dowse fills it in when
 * it attaches, and from then on the agent's hooks on system calls keep it true (agent/mappings.h).
 * It may leave out memory that is readable, which a probe then reads through the kernel, but it
 * never lists memory that is not.
 *
 * Probes do not search the map for each load. A thread copies ranges from it into its windows
 * (window.h), and whoever removes a range takes those windows back (agent/windows.h).
 */
#ifndef DOWSE_RUNTIME_MEMORY_MAP_H
#define DOWSE_RUNTIME_MEMORY_MAP_H

#include <stdbool.h>
#include <stdint.h>

enum {
    MEMORY_PAGE = 4096,          /* the smallest size of a page */
    MEMORY_MAP_RANGES = 1 << 16, /* more than Linux lets a process have by default */
};

/* A range's kind is a set of these. Neighbours of one kind are joined. */
enum memory_kind {
    MEMORY_UNLISTED = 0,
    MEMORY_LISTED = 1 << 0, /* it can be read whenever its protection allows */
    MEMORY_READABLE = 1 << 1,
    MEMORY_BOUNDED = 1 << 2, /* shared, or a file's: what mremap adds to it would fault */
};

struct mapped_range {
    uint64_t start;
    uint64_t end;
};

struct memory_range {
    uint64_t start_and_kind; /* the kind is in the bits below a page */
    uint64_t end;
};

struct memory_map {
    uint64_t version; /* odd while a thread changes the map; a reader checks it before and after */

    /* Probes use the map from when it is open until it is closed, which is for good. */
    bool is_open;
    bool is_closed;

    /*
     * A signal handler might unmap what the load that it interrupted has already checked. So once
     * the process has one, only a thread with a restartable sequence area may load directly.
     */
    bool has_handlers;
    int64_t sequence_offset; /* of that area from the thread pointer; 0 if there is none */
    bool awaits_sequence;    /* a static program has yet to register its first area */

    /*
     * Ranges that are listed but must not be read, such as those under a protection key, in order.
     * Finding them can take long, so dowse does so after it has let the process go on.
     */
    const struct mapped_range *exceptions;
    uint32_t exception_count;

    /* Where the main stack may have grown to since, with no system call. It ends where that began.
     */
    struct mapped_range stack_room;

    /*
     * The ranges are in order, `below` of them at the start of the array and `above` at its end.
     * The gap is moved to each change, as a program's next change is usually near its last.
     */
    uint32_t below;
    uint32_t above;
    struct memory_range ranges[MEMORY_MAP_RANGES];
};

bool memory_map_is_usable(const struct memory_map *map);

/*
 * Returns the kind of the memory at `address`, and unless it is unlisted, how far that extends. The
 * answer may be nonsense if the map is changed meanwhile.
 */
unsigned memory_map_find(const struct memory_map *map, uint64_t address, struct mapped_range *out);

/* The rest are for the one thread that may change the map. Ranges are whole pages. */

/* Gives the range this kind, whatever it was. A full map lists less. */
void memory_map_set(struct memory_map *map, struct mapped_range range, unsigned kind);

/* Changes MEMORY_READABLE in the parts of the range that are listed. */
void memory_map_protect(struct memory_map *map, struct mapped_range range, bool is_readable);

/* Gives the kinds that some page of the range has, and those that every page has. */
void memory_map_survey(const struct memory_map *map, struct mapped_range range, unsigned *some,
                       unsigned *every);

static inline bool ranges_overlap(struct mapped_range a, struct mapped_range b)
{
    return a.start < b.end && b.start < a.end && a.start < a.end && b.start < b.end;
}

#endif
