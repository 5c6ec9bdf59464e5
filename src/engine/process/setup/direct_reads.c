#include "engine/process/setup/direct_reads.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "agent/agent.h"
#include "dif/usage.h"
#include "symbols/object.h"
#include "target/procfs/unreadable.h"
#include "target/target.h"

#define MAP_FIELD(traced, member) \
    ((traced)->installed.memory_map + offsetof(struct memory_map, member))

bool direct_reads_are_wanted(const struct tracing *tracing)
{
    const struct dif_program *program = script_program(tracing->setup.script);
    const struct dif_object *judged = NULL;
    size_t count;
    const struct enabling *enablings = script_enablings(tracing->setup.script, &count);

    for (const struct enabling *next = enablings; next < enablings + count; next++) {
        if (next->object == judged || (!next->probe->space && next->probe->id != PROBE_ID_ERROR))
            continue;
        judged = next->object;
        if (dif_reads_memory(program, judged))
            return true;
    }
    /* A clause that has matched nothing yet is not compiled, and may turn out to. */
    return tracing->setup.options->zdefs;
}

static uint64_t page_down(uint64_t address)
{
    return address & -(uint64_t)MEMORY_PAGE;
}

/* Nobody can truncate a running executable, and truncating a loaded library ends the program. */
static void list_segments(struct memory_map *map, const struct object *object,
                          const struct procfs_region *region, unsigned kind)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        uint64_t start = page_down(object->segments[i].start);
        uint64_t end = page_down(object->segments[i].end + MEMORY_PAGE - 1);

        memory_map_set(map,
                       (struct mapped_range){start > region->start ? start : region->start,
                                             end < region->end ? end : region->end},
                       kind | MEMORY_BOUNDED);
    }
}

/* mremap can have made a shared mapping longer than the memory behind it. */
static bool has_last_page(struct traced *traced, const struct procfs_region *region)
{
    uint8_t byte;

    return region->is_readable &&
           space_read(target_space(traced->target), region->end - 1, &byte, 1) == 0;
}

/* Returns false if the region is code that has no hooks, as it was loaded while dowse planned. */
static bool list_region(struct traced *traced, struct memory_map *map,
                        const struct procfs_region *region)
{
    const struct object *object = space_object_at(target_space(traced->target), region->start);
    struct mapped_range range = {region->start, region->end};
    unsigned kind = MEMORY_LISTED | (region->is_readable ? MEMORY_READABLE : 0U);

    /* Anonymous code may be dowse's own, which it unmaps without the hooks. */
    if (region->is_anonymous && !region->is_shared && !region->is_executable)
        memory_map_set(map, range, kind);
    else if (region->is_anonymous && region->is_shared && has_last_page(traced, region))
        memory_map_set(map, range, kind | MEMORY_BOUNDED);
    else if (region->inode && !region->is_shared && object && !object->is_gone)
        list_segments(map, object, region, kind);
    else if (region->inode && !region->is_shared && region->is_executable)
        return false;
    return true;
}

/* glibc publishes where each thread's area is, once it has registered the first. */
static int64_t find_sequence_offset(struct space *space)
{
    uint64_t offset_at = space_find_symbol(space, "__rseq_offset");
    uint64_t size_at = space_find_symbol(space, "__rseq_size");
    int64_t offset = 0;
    uint32_t size = 0;

    if (!offset_at || !size_at || space_read(space, size_at, &size, sizeof(size)) < 0 || !size ||
        space_read(space, offset_at, &offset, sizeof(offset)) < 0)
        return 0;
    return offset;
}

static int describe_memory(struct traced *traced, int tid, struct memory_map *map)
{
    procfs_regions regions = {0};
    struct procfs_status status = {0};
    int rc = procfs_memory_map(tid, &regions);

    if (rc == 0)
        rc = procfs_status(tid, &status);
    map->has_handlers = status.has_signal_handlers;
    map->sequence_offset = find_sequence_offset(target_space(traced->target));
    map->awaits_sequence = traced->is_new && !procfs_auxiliary(tid, AT_BASE);
    for (size_t i = 0; rc == 0 && i < regions.count; i++) {
        map->is_closed |= !list_region(traced, map, &regions.items[i]);
        if (i && regions.items[i].is_stack)
            map->stack_room =
                (struct mapped_range){regions.items[i - 1].end, regions.items[i].start};
    }
    vector_release(&regions);
    return rc;
}

/* Whoever takes the hooks out must first end the direct reads, which a killed dowse leaves on. */
static int note_in_ledger(struct traced *traced, struct tracee_mapping *mapping, struct error *err)
{
    struct ledger ledger = traced_ledger(traced);
    uint64_t process = traced->installed.agent.process;
    const bool closed = true;
    const struct window empty[WINDOWS] = {0};
    int rc = ledger_note_mappings(&ledger, mapping, 1, err);

    if (rc == 0)
        rc = ledger_note_stores(
            &ledger, process + offsetof(struct agent_process, environment.memory_map), 1,
            offsetof(struct memory_map, is_closed), &closed, sizeof(closed), err);
    if (rc == 0)
        rc = ledger_note_stores(&ledger, process + offsetof(struct agent_process, slots),
                                machine_layout(traced->tracing->machine)->slot_count,
                                offsetof(struct firing, windows.items), empty, sizeof(empty), err);
    return rc;
}

/* The map's gap is at its end, since regions are listed in order. */
static int write_map(struct traced *traced, const struct memory_map *map, struct error *err)
{
    struct tracee *tracee = target_tracee(traced->target);
    struct tracee_mapping mapping = {.size = sizeof(*map), .protection = PROT_READ | PROT_WRITE};
    int rc = tracee_map(tracee, &mapping, 1, err);

    if (rc == 0)
        rc = note_in_ledger(traced, &mapping, err);
    if (rc == 0)
        rc =
            tracee_write(tracee, mapping.address, map,
                         (size_t)((const char *)&map->ranges[map->below] - (const char *)map), err);
    if (rc < 0)
        return rc;
    traced->installed.memory_map = mapping.address;
    return tracee_write(tracee,
                        traced->installed.agent.process +
                            offsetof(struct agent_process, environment.memory_map),
                        &mapping.address, sizeof(mapping.address), err);
}

static int write_exceptions(struct traced *traced, const procfs_ranges *ranges, struct error *err)
{
    struct tracee *tracee = target_tracee(traced->target);
    uint32_t count = (uint32_t)ranges->count;
    size_t size = count * sizeof(*ranges->items);
    uint64_t address = 0;
    int rc = traced_reserve(traced, size, &address, err);

    _Static_assert(sizeof(*ranges->items) == sizeof(struct mapped_range), "copied as they are");
    if (rc == 0)
        rc = tracee_write(tracee, address, ranges->items, size, err);
    if (rc == 0)
        rc = tracee_write(tracee, MAP_FIELD(traced, exceptions), &address, sizeof(address), err);
    return rc < 0 ? rc
                  : tracee_write(tracee, MAP_FIELD(traced, exception_count), &count, sizeof(count),
                                 err);
}

/* If the exceptions cannot be read, the map stays shut. A new process has none. */
static int open_map(struct traced *traced, int tid, struct error *err)
{
    const bool is_open = true;
    procfs_ranges exceptions = {0};
    bool are_known = traced->is_new || procfs_unreadable_ranges(tid, &exceptions) == 0;
    int rc = are_known && exceptions.count ? write_exceptions(traced, &exceptions, err) : 0;

    vector_release(&exceptions);
    if (rc < 0 || !are_known)
        return rc;
    return tracee_write(target_tracee(traced->target), MAP_FIELD(traced, is_open), &is_open,
                        sizeof(is_open), err);
}

int direct_reads_start(struct traced *traced, struct error *err)
{
    struct memory_map *map = calloc(1, sizeof(*map));
    int tid = procfs_thread_with_memory(traced->pid);

    if (!map)
        return error_no_memory(err);

    int rc = describe_memory(traced, tid, map);

    rc = rc < 0 ? error_set(err, rc, "cannot list its memory") : write_map(traced, map, err);
    free(map);
    if (!traced->is_new)
        tracee_release(target_tracee(traced->target));
    return rc < 0 ? rc : open_map(traced, tid, err);
}

void direct_reads_end(struct traced *traced)
{
    const bool is_closed = true;
    struct error ignored;

    if (traced->installed.memory_map)
        tracee_write(target_tracee(traced->target), MAP_FIELD(traced, is_closed), &is_closed,
                     sizeof(is_closed), &ignored);
}
