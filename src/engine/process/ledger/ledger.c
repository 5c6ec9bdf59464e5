/*
 * ledger.c - writes and reads the ledger.
 */
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "engine/process/ledger/ledger_format.h"
#include "runtime/shared.h"

#define CAPACITY (SHARED_LEAST_SIZE - sizeof(struct ledger_header))

static uint64_t field(const struct ledger *ledger, size_t offset)
{
    return ledger->mapping->address + offset;
}

int ledger_start(const struct ledger *ledger, uint64_t control, struct error *err)
{
    struct ledger_header header = {
        .magic = LEDGER_MAGIC,
        .version = LEDGER_VERSION,
        .inner_pid = (uint32_t)tracee_inner_pid(ledger->tracee),
        .owner = control + offsetof(struct control, requests.owner),
    };

    return tracee_write(ledger->tracee, ledger->mapping->address, &header, sizeof(header), err);
}

int ledger_inherit(const struct ledger *ledger, struct error *err)
{
    uint32_t inner_pid = (uint32_t)tracee_inner_pid(ledger->tracee);

    return tracee_write(ledger->tracee, field(ledger, offsetof(struct ledger_header, inner_pid)),
                        &inner_pid, sizeof(inner_pid), err);
}

static int commit(const struct ledger *ledger, uint64_t used, struct error *err)
{
    return tracee_write(ledger->tracee, field(ledger, offsetof(struct ledger_header, used)), &used,
                        sizeof(used), err);
}

/* A small ledger keeps the process's address space small, which mlockall and RLIMIT_AS count. */
static int make_room(const struct ledger *ledger, uint64_t wanted, struct error *err)
{
    struct ledger_mapping *mapping = ledger->mapping;
    uint64_t size = mapping->size;
    int64_t moved = 0;

    if (wanted <= size)
        return 0;
    while (size < wanted)
        size *= 2;

    const uint64_t arguments[6] = {mapping->address, mapping->size, size, MREMAP_MAYMOVE};
    int rc = tracee_hold_one(ledger->tracee, err);

    if (rc == 0)
        rc = tracee_syscall(ledger->tracee, SYS_mremap, "mremap", arguments, &moved, err);
    if (rc < 0)
        return rc;
    if (moved < 0)
        return error_set(err, (int)moved, "process %d has no room for the list of its probes: %s",
                         ledger->pid, strerror((int)-moved));
    *mapping = (struct ledger_mapping){(uint64_t)moved, size};
    return 0;
}

/* Releases `entries`. */
static int append(const struct ledger *ledger, struct text *entries, struct error *err)
{
    struct ledger_header header = {0};
    int rc = entries->failed ? error_no_memory(err)
                             : tracee_read(ledger->tracee, ledger->mapping->address, &header,
                                           sizeof(header), err);

    if (rc == 0 && (header.used > CAPACITY || entries->length > CAPACITY - header.used))
        rc = error_set(err, -E2BIG, "there are too many probes for one process; match fewer");
    if (rc == 0)
        rc = make_room(ledger, sizeof(header) + header.used + entries->length, err);
    if (rc == 0)
        rc = tracee_write(ledger->tracee, field(ledger, sizeof(header) + header.used),
                          entries->data, entries->length, err);
    if (rc == 0)
        rc = commit(ledger, header.used + entries->length, err);
    text_release(entries);
    return rc;
}

static void add_entry(struct text *entries, enum ledger_kind kind, uint64_t address, uint64_t value)
{
    struct ledger_entry entry = {kind, sizeof(entry), address, value};

    text_append(entries, &entry, sizeof(entry));
}

static void add_patch(struct text *entries, const struct plan *plan, const struct plan_patch *patch)
{
    size_t padding = -(2 * patch->size) % sizeof(uint64_t);
    struct ledger_entry entry = {LEDGER_PATCH,
                                 (uint32_t)(sizeof(entry) + 2 * patch->size + padding),
                                 patch->address, patch->size};

    text_append(entries, &entry, sizeof(entry));
    text_append(entries, patch->original, patch->size);
    text_append(entries, patch->replacement, patch->size);
    text_fill(entries, 0, padding);
    for (uint64_t pc = patch->address; pc < patch->address + patch->size; pc++)
        if (plan_restore_pc(plan, pc) != pc)
            add_entry(entries, LEDGER_MOVE, pc, plan_restore_pc(plan, pc));
}

int ledger_note_mappings(const struct ledger *ledger, const struct tracee_mapping *mappings,
                         size_t count, struct error *err)
{
    struct text entries = {0};

    for (size_t i = 0; i < count; i++)
        if (!mappings[i].shared) /* Those are found by their file. */
            add_entry(&entries, LEDGER_MAPPING, mappings[i].address, mappings[i].size);
    return append(ledger, &entries, err);
}

int ledger_note_plan(const struct ledger *ledger, struct plan *plan, struct error *err)
{
    struct text entries = {0};
    size_t count;
    const struct plan_area *areas = plan_areas(plan, &count);

    add_entry(&entries, LEDGER_PLAN, 0, 0);
    for (size_t i = 0; i < count; i++)
        add_entry(&entries, LEDGER_AREA, areas[i].address, areas[i].size);

    const struct plan_patch *patches = plan_patches(plan, &count);

    for (size_t i = 0; i < count; i++)
        add_patch(&entries, plan, &patches[i]);
    return append(ledger, &entries, err);
}

int ledger_note_semaphore(const struct ledger *ledger, uint64_t address, struct error *err)
{
    struct text entries = {0};

    add_entry(&entries, LEDGER_SEMAPHORE, address, 0);
    return append(ledger, &entries, err);
}

int ledger_note_stores(const struct ledger *ledger, uint64_t pointers, uint32_t count,
                       uint32_t offset, const void *bytes, uint32_t size, struct error *err)
{
    struct text entries = {0};
    struct ledger_stores stores = {offset, size};
    size_t padding = -size % sizeof(uint64_t);
    struct ledger_entry entry = {LEDGER_STORES,
                                 (uint32_t)(sizeof(entry) + sizeof(stores) + size + padding),
                                 pointers, count};

    text_append(&entries, &entry, sizeof(entry));
    text_append(&entries, &stores, sizeof(stores));
    text_append(&entries, bytes, size);
    text_fill(&entries, 0, padding);
    return append(ledger, &entries, err);
}

static bool holds_its_bytes(const struct ledger_entry *entry)
{
    const struct ledger_stores *stores = (const void *)entry->bytes;
    size_t room = entry->size - sizeof(*entry);

    if (entry->kind == LEDGER_STORES)
        return room >= sizeof(*stores) && stores->size <= room - sizeof(*stores) &&
               entry->value <= CAPACITY;
    return entry->kind != LEDGER_PATCH || entry->value <= room / 2;
}

static int refuse_damaged(const struct ledger *ledger, struct error *err)
{
    return error_set(
        err, -EPROTO,
        "process %d has changes from another version of dowse, or has damaged the list "
        "of them",
        ledger->pid);
}

static int index_entries(const struct ledger *ledger, struct ledger_copy *copy, struct error *err)
{
    for (size_t at = 0; at < copy->bytes.length;) {
        struct ledger_entry *entry = (void *)(copy->bytes.data + at);
        size_t left = copy->bytes.length - at;

        if (left < sizeof(*entry) || entry->size < sizeof(*entry) || entry->size > left ||
            entry->size % sizeof(uint64_t) || !holds_its_bytes(entry))
            return refuse_damaged(ledger, err);
        if (vector_push(&copy->entries, entry) < 0)
            return error_no_memory(err);
        at += entry->size;
    }
    return 0;
}

int ledger_read(const struct ledger *ledger, struct ledger_copy *copy, struct error *err)
{
    struct ledger_header *header = &copy->header;

    *copy = (struct ledger_copy){0};

    int rc = tracee_read(ledger->tracee, ledger->mapping->address, header, sizeof(*header), err);

    if (rc < 0)
        return rc;
    if (header->magic != LEDGER_MAGIC) { /* dowse died before it wrote anything. */
        *header = (struct ledger_header){0};
        return 0;
    }
    if (header->version != LEDGER_VERSION || header->used > CAPACITY)
        return refuse_damaged(ledger, err);
    if (!text_extend(&copy->bytes, header->used))
        return error_no_memory(err);
    rc = tracee_read(ledger->tracee, field(ledger, sizeof(*header)), copy->bytes.data, header->used,
                     err);
    return rc < 0 ? rc : index_entries(ledger, copy, err);
}

int ledger_write_back(const struct ledger *ledger, struct ledger_copy *copy, struct error *err)
{
    uint64_t used = copy->bytes.length;

    if (!used)
        return 0;
    for (size_t i = copy->entries.count; i-- && copy->entries.items[i]->kind == LEDGER_STRUCK_OUT;)
        used -= copy->entries.items[i]->size;

    int rc = tracee_write(ledger->tracee, field(ledger, sizeof(copy->header)), copy->bytes.data,
                          used, err);

    return rc < 0 ? rc : commit(ledger, used, err);
}

void ledger_release(struct ledger_copy *copy)
{
    text_release(&copy->bytes);
    vector_release(&copy->entries);
}
