/*
 * ledger_undo.c - takes back what a ledger lists.
 */
#include <string.h>
#include <unistd.h>

#include "engine/process/hooks/points.h"
#include "engine/process/ledger/ledger_format.h"
#include "runtime/request.h"
#include "target/procfs/procfs.h"

/* Once the code is restored, a thread leaves dowse's as soon as it gets to run. */
enum {
    LEAVING_ATTEMPTS = 12,
    FIRST_LEAVING_MICROSECONDS = 100,
    COMPARED_BYTES = 64
};

static bool is_memory(const struct ledger_entry *entry)
{
    return entry->kind == LEDGER_MAPPING || entry->kind == LEDGER_AREA;
}

/* Strikes the entry out first: the program may soon have something else there. */
static int strike_out(const struct ledger *ledger, struct ledger_copy *copy,
                      struct ledger_entry *entry, struct error *err)
{
    uint64_t offset = sizeof(copy->header) + (uint64_t)((char *)entry - copy->bytes.data);

    entry->kind = LEDGER_STRUCK_OUT;
    return tracee_write(ledger->tracee, ledger->mapping->address + offset, &entry->kind,
                        sizeof(entry->kind), err);
}

static int unmap_entry(const struct ledger *ledger, struct ledger_copy *copy,
                       struct ledger_entry *entry, struct error *err)
{
    int rc = tracee_hold_one(ledger->tracee, err);

    if (rc == 0)
        rc = strike_out(ledger, copy, entry, err);
    return rc < 0 ? rc : tracee_unmap(ledger->tracee, entry->address, entry->value, err);
}

int ledger_forget(const struct ledger *ledger, uint64_t start, uint64_t end, struct error *err)
{
    struct ledger_copy copy;
    bool plan_is_used = false;
    int rc = ledger_read(ledger, &copy, err);

    /* Backwards, a plan's patches come before its areas. */
    for (size_t i = copy.entries.count; rc == 0 && i--;) {
        struct ledger_entry *entry = copy.entries.items[i];

        if (entry->kind >= LEDGER_PATCH && entry->address >= start && entry->address < end)
            entry->kind = LEDGER_STRUCK_OUT;
        plan_is_used |= entry->kind == LEDGER_PATCH || entry->kind == LEDGER_MOVE;
        if (entry->kind == LEDGER_AREA && !plan_is_used)
            rc = unmap_entry(ledger, &copy, entry, err);
        if (entry->kind == LEDGER_PLAN) {
            entry->kind = plan_is_used ? LEDGER_PLAN : LEDGER_STRUCK_OUT;
            plan_is_used = false;
        }
    }
    if (rc == 0)
        rc = ledger_write_back(ledger, &copy, err);
    ledger_release(&copy);
    return rc;
}

struct mover {
    const struct ledger *ledger;
    const struct ledger_copy *copy;
    bool found_inside;
};

/* Code that is no longer as patched, such as another library's in the same place, is not ours. */
static bool is_applied(const struct ledger *ledger, const struct ledger_entry *patch)
{
    uint8_t present[COMPARED_BYTES];
    size_t size = patch->value < sizeof(present) ? patch->value : sizeof(present);
    struct error ignored;

    return tracee_read(ledger->tracee, patch->address, present, size, &ignored) == 0 &&
           !memcmp(present, patch->bytes + patch->value, size);
}

static uint64_t move_out_of_patches(void *context, uint64_t pc)
{
    struct mover *mover = context;
    const struct ledger_entry *patch = NULL;

    for (size_t i = 0; i < mover->copy->entries.count; i++) {
        const struct ledger_entry *entry = mover->copy->entries.items[i];

        if (entry->kind == LEDGER_PATCH)
            patch = entry;
        if (entry->kind == LEDGER_MOVE && entry->address == pc && patch &&
            is_applied(mover->ledger, patch))
            return entry->value;
    }
    return pc;
}

static uint64_t look_inside(void *context, uint64_t pc)
{
    struct mover *mover = context;

    for (size_t i = 0; i < mover->copy->entries.count; i++) {
        const struct ledger_entry *entry = mover->copy->entries.items[i];

        mover->found_inside |= is_memory(entry) && pc - entry->address < entry->value;
    }
    return pc;
}

static int make_stores(const struct ledger *ledger, const struct ledger_entry *entry,
                       struct error *err)
{
    const struct ledger_stores *stores = (const void *)entry->bytes;
    uint64_t *pointers = calloc(entry->value + 1, sizeof(*pointers));
    struct error ignored;

    if (!pointers)
        return error_no_memory(err);

    int rc = tracee_read(ledger->tracee, entry->address, pointers, entry->value * sizeof(*pointers),
                         err);

    for (size_t i = 0; rc == 0 && i < entry->value; i++)
        if (pointers[i])
            tracee_write(ledger->tracee, pointers[i] + stores->offset, stores->bytes, stores->size,
                         &ignored);
    free(pointers);
    return rc;
}

static int restore(const struct ledger *ledger, struct ledger_copy *copy, struct error *err)
{
    struct mover mover = {ledger, copy, false};
    struct error ignored;
    int rc = tracee_hold(ledger->tracee, err);

    if (rc == 0)
        rc = tracee_move_pcs(ledger->tracee, move_out_of_patches, &mover, err);
    for (size_t i = copy->entries.count; rc == 0 && i--;) {
        struct ledger_entry *entry = copy->entries.items[i];

        if (entry->kind == LEDGER_PATCH && is_applied(ledger, entry))
            rc = tracee_write(ledger->tracee, entry->address, entry->bytes, entry->value, err);
        if (entry->kind == LEDGER_SEMAPHORE && (rc = strike_out(ledger, copy, entry, err)) == 0)
            semaphore_adjust(ledger->tracee, entry->address, -1, &ignored);
        if (entry->kind == LEDGER_STORES)
            rc = make_stores(ledger, entry, err);
        if (entry->kind == LEDGER_PATCH || entry->kind == LEDGER_MOVE ||
            entry->kind == LEDGER_STORES)
            entry->kind = LEDGER_STRUCK_OUT;
        /* A thread may be in a trampoline for some time yet, so it stays until the end. */
        if (entry->kind == LEDGER_AREA)
            entry->kind = LEDGER_MAPPING;
    }
    return rc < 0 ? rc : ledger_write_back(ledger, copy, err);
}

int ledger_restore(const struct ledger *ledger, struct error *err)
{
    struct ledger_copy copy;
    int rc = ledger_read(ledger, &copy, err);

    if (rc == 0)
        rc = restore(ledger, &copy, err);
    ledger_release(&copy);
    return rc;
}

/* Returns whether every thread, and every signal frame, is now outside dowse's code. */
static bool wait_for_threads_to_leave(const struct ledger *ledger, const struct ledger_copy *copy)
{
    struct error ignored;

    for (unsigned attempt = 0;; attempt++) {
        struct mover mover = {ledger, copy, false};
        int rc = tracee_hold(ledger->tracee, &ignored);

        if (rc == 0)
            rc = tracee_move_pcs(ledger->tracee, look_inside, &mover, &ignored);
        tracee_release(ledger->tracee);
        if (rc < 0 || !mover.found_inside || attempt + 1 == LEAVING_ATTEMPTS)
            return rc == 0 && !mover.found_inside;
        usleep((unsigned)FIRST_LEAVING_MICROSECONDS << attempt);
    }
}

static int read_regions(int pid, procfs_regions *regions)
{
    return procfs_memory_map(procfs_thread_with_memory(pid), regions);
}

/* The ledger goes last, so that a later dowse can finish the job. */
static void unmap_all(const struct ledger *ledger, struct ledger_copy *copy)
{
    const struct procfs_region *own = NULL;
    procfs_regions regions = {0};
    struct error ignored;
    int rc = read_regions(ledger->pid, &regions);

    for (size_t i = 0; rc == 0 && i < regions.count; i++)
        if (regions.items[i].start == ledger->mapping->address)
            own = &regions.items[i];
    for (size_t i = 0; rc == 0 && i < copy->entries.count; i++)
        if (is_memory(copy->entries.items[i]))
            rc = unmap_entry(ledger, copy, copy->entries.items[i], &ignored);
    if (rc == 0 && own)
        rc = tracee_hold_one(ledger->tracee, &ignored);
    for (size_t i = 0; rc == 0 && own && i < regions.count; i++) {
        const struct procfs_region *region = &regions.items[i];

        if (region != own && region->is_dowses && region->inode == own->inode)
            rc = tracee_unmap(ledger->tracee, region->start, region->end - region->start, &ignored);
    }
    if (rc == 0 && own)
        tracee_unmap(ledger->tracee, own->start, own->end - own->start, &ignored);
    vector_release(&regions);
}

/* Memory that cannot be unmapped, as under a seccomp filter, does no harm. */
static int close_copy(const struct ledger *ledger, struct ledger_copy *copy, struct error *err)
{
    int rc = restore(ledger, copy, err);

    if (rc == 0 && wait_for_threads_to_leave(ledger, copy))
        unmap_all(ledger, copy);
    return rc;
}

int ledger_close(const struct ledger *ledger, struct error *err)
{
    struct ledger_copy copy;
    int rc = ledger_read(ledger, &copy, err);

    if (rc == 0)
        rc = close_copy(ledger, &copy, err);
    tracee_release(ledger->tracee);
    ledger_release(&copy);
    return rc;
}

static bool is_in_use(const struct ledger *ledger, const struct ledger_header *header)
{
    uint32_t owner = 0;
    struct error ignored;

    return header->inner_pid == (uint32_t)tracee_inner_pid(ledger->tracee) &&
           tracee_read(ledger->tracee, header->owner, &owner, sizeof(owner), &ignored) == 0 &&
           request_owner_lives(owner);
}

/* A dowse holds the process from making a ledger until it has started it, so hold it too. */
static int recover(const struct ledger *ledger, struct error *err)
{
    struct ledger_copy copy = {0};
    int rc = tracee_hold_one(ledger->tracee, err);

    if (rc == 0)
        rc = ledger_read(ledger, &copy, err);
    if (rc == 0 && is_in_use(ledger, &copy.header))
        rc = -EBUSY;
    if (rc == 0)
        rc = close_copy(ledger, &copy, err);
    tracee_release(ledger->tracee);
    ledger_release(&copy);
    return rc;
}

int ledger_recover(struct tracee *tracee, int pid, struct error *err)
{
    bool is_busy = false;
    procfs_regions regions = {0};
    int rc = read_regions(pid, &regions) == -ENOMEM ? error_no_memory(err) : 0;

    for (size_t i = 0; (rc == 0 || rc == -EBUSY) && i < regions.count; i++) {
        const struct procfs_region *region = &regions.items[i];
        struct ledger_mapping mapping = {region->start, region->end - region->start};

        if (region->is_dowses && !region->is_shared)
            rc = recover(&(struct ledger){tracee, pid, &mapping}, err);
        is_busy |= rc == -EBUSY;
    }
    vector_release(&regions);
    if (rc == -EBUSY || (rc == 0 && is_busy))
        return error_set(err, -EBUSY,
                         "another dowse is already tracing it, and a second may use only "
                         "TRACE_EVENT probes; end that one first");
    return rc;
}
