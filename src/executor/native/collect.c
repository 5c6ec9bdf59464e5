/*
 * collect.c - takes the aggregation updates that threads have made, without stopping them.
 *
 * Every thread is pointed at its other table. After a barrier, a thread either shows that it is in
 * the middle of a firing or will see the change. The old table of any other is dowse's to empty.
 */
#include <linux/membarrier.h>

#include <string.h>
#include <unistd.h>

#include "executor/native/state.h"
#include "runtime/system.h"
#include "runtime/table.h"

enum {
    /* A thread that was preempted in a firing needs the scheduler to come round to it. */
    LONG_PATIENCE = 500000000,
    SHORT_PATIENCE = 1000000,
    SPINS = 1000,
    BACKLOG = 512 << 10, /* bytes of entries at which a table that can grow is emptied */
    NAP_MICROSECONDS = 100,
    STORE_BUFFER_MICROSECONDS = 1000
};

void machine_barrier(const struct machine *machine)
{
    if (!machine->has_processes)
        return;
    if (!machine->barrier_is_slow &&
        syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0) == 0)
        return;
    /* With no membarrier at all, wait far longer than any processor holds a store back. */
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) < 0)
        usleep(STORE_BUFFER_MICROSECONDS);
}

/* A table, with the bounds that dowse has worked out for itself. */
struct table_view {
    struct table *table; /* NULL if the slot is corrupt */
    uint64_t size;
    uint32_t chain_count;
};

static struct table_view view_table(const struct machine *machine, struct firing *firing,
                                    uint64_t side)
{
    const struct layout *layout =
        firing == machine->firing ? &machine->environment.layout : &machine->layout;
    struct table *first = table_in_slot(firing, layout, side);
    uint64_t place = load_relaxed(&first->current.place);

    if (!place)
        return (struct table_view){first, layout->tables[side].size, layout->table_chains};
    return (struct table_view){(void *)machine_pool_buffer(machine, place), pool_size_of(place),
                               table_chains_for(pool_size_of(place))};
}

/* How many of the `left` bytes at `field` are its encoding. They are whole words, and untrusted. */
static size_t encoded_size(const struct dif_field *about, const uint8_t *field, size_t left)
{
    enum encoding encoding = dif_field_encoding(about);
    size_t size = about->size;
    uint32_t frames;

    if (encoding == ENCODE_STRING) {
        size = strnlen((const char *)field, left) + 1;
    } else if (encoding == ENCODE_FRAMES) {
        memcpy(&frames, field, sizeof(frames));
        size = sizeof(struct frames) + (size_t)frames * sizeof(uint64_t);
    }
    return size < left ? size : left;
}

/* The table pads a key's fields to words (runtime/key.h); the consumer expects them packed. */
static size_t pack_key(const struct dif_fields *keys, uint8_t *key, size_t size)
{
    size_t read = 0;
    size_t written = 0;

    for (uint32_t i = 0; i < keys->count && read < size; i++) {
        enum encoding encoding = dif_field_encoding(&keys->items[i]);

        if (encoding == ENCODE_NOTHING)
            continue;

        size_t length = encoded_size(&keys->items[i], key + read, size - read);
        size_t words = key_words(length);

        memmove(key + written, key + read, length);
        written += length;
        if (encoding == ENCODE_STRING && words < KEY_LEAST_STRING_WORDS)
            words = KEY_LEAST_STRING_WORDS;
        read += words * sizeof(uint64_t);
    }
    return written;
}

/* Delivers the entry at `from` and unlinks its chain. `*size` is 0 if it makes no sense. */
static int take_entry(struct machine *machine, struct table_view view, const uint8_t *from,
                      uint64_t available, uint64_t *size, struct error *err)
{
    const struct dif_program *program = machine->program;
    struct table_entry entry;

    *size = 0;
    if (available < sizeof(entry))
        return 0;
    memcpy(&entry, from, sizeof(entry));
    if (!entry.tag || table_tag_update(entry.tag) >= program->updates.count)
        return 0;

    struct aggregation_delta delta = {table_tag_update(entry.tag), .bucket = entry.bucket};
    const struct dif_update *update = &program->updates.items[delta.update];
    size_t state_size =
        aggregating_words(&program->aggregations.items[update->aggregation].how) * sizeof(uint64_t);
    size_t key_size = entry.key_words * sizeof(uint64_t);

    if (sizeof(entry) + state_size + key_size > available)
        return 0;
    *size = sizeof(entry) + state_size + key_size;
    memcpy(delta.words, from + sizeof(entry), state_size);
    machine->key.length = 0;
    text_append(&machine->key, from + sizeof(entry) + state_size, key_size);
    if (machine->key.failed)
        return error_no_memory(err);

    void *key = machine->key.data;
    uint64_t hash = 0;

    for (uint32_t i = 0; i < entry.key_words; i++)
        hash = key_mix(hash, ((const uint64_t *)key)[i]);
    view.table->heads[table_chain(view.chain_count - 1, hash, delta.update, entry.bucket)] = 0;
    delta.key_size = pack_key(&update->keys, key, key_size);
    delta.key = key;
    return machine->sink->delta(machine->sink->context, &delta);
}

static int empty_table(struct machine *machine, struct table_view view, struct error *err)
{
    struct table *table = view.table;

    if (!table) {
        machine->corrupt++;
        return 0;
    }

    uint64_t at = table_first_entry(view.chain_count);
    uint64_t end = at + load_acquire(&table->used);
    uint64_t size = 1;
    int rc = 0;

    if (at == end)
        return 0;
    if (end > view.size)
        size = 0;
    for (; rc >= 0 && size && at < end; at += size)
        rc = take_entry(machine, view, (uint8_t *)table + at, end - at, &size, err);
    if (at < end)
        memset(table->heads, 0, view.chain_count * sizeof(*table->heads));
    if (!size)
        machine->corrupt++;
    store_release(&table->used, 0);
    return rc < 0 ? rc : 0;
}

/* A thread that stays in an old firing keeps its table, and a later collection has its updates. */
static bool wait_for_firing(const struct firing *firing, uint64_t in_use, uint64_t deadline)
{
    for (unsigned tries = 0; load_acquire(&firing->stack_pointer); tries++) {
        if (in_use && load_acquire(&firing->table) == in_use)
            break;
        system_pause();
        if (tries < SPINS)
            continue;
        if (clock_monotonic() > deadline)
            return false;
        usleep(NAP_MICROSECONDS);
    }
    return true;
}

/* Returns the new value of control.table, which is 0 if tracing has stopped. */
static uint64_t switch_tables(struct machine *machine)
{
    uint64_t current = load_acquire(&machine->control->table);
    uint64_t count = ++machine->switches;
    uint64_t next = count << 32 | machine->layout.tables[count % 2].offset;

    if (machine->is_stopped)
        return 0;
    if (!current || !compare_and_swap(&machine->control->table, current, next))
        next = 0;
    machine_barrier(machine);
    return next;
}

/* A thread that has once outlasted long patience, as in a stopped process, gets little from then
 * on. */
static int collect(struct machine *machine, uint64_t patience, struct error *err)
{
    if (!machine->program->updates.count)
        return 0;

    int rc = empty_table(machine, view_table(machine, machine->firing, 0), err);

    if (rc < 0 || !machine_slots_used(machine))
        return rc;

    uint64_t in_use = switch_tables(machine);
    uint64_t deadline = clock_monotonic() + (machine->has_stuck_thread ? SHORT_PATIENCE : patience);
    bool deferred = false;

    for (uint32_t i = 0; rc == 0 && i < machine_slots_used(machine); i++) {
        struct firing *firing = machine_slot(machine, i);

        if (!machine->is_stopped && !wait_for_firing(firing, in_use, deadline)) {
            deferred = true;
            continue;
        }
        for (size_t side = 0; rc == 0 && side < 2; side++)
            if (machine->layout.tables[side].offset != (uint32_t)in_use)
                rc = empty_table(machine, view_table(machine, firing, side), err);
    }
    if (!deferred || patience == LONG_PATIENCE)
        machine->has_stuck_thread = deferred;
    return rc;
}

int machine_collect(struct machine *machine, struct error *err)
{
    return collect(machine, LONG_PATIENCE, err);
}

int machine_make_room(struct machine *machine, struct error *err)
{
    return collect(machine, SHORT_PATIENCE, err);
}

static bool is_filling(struct table_view view, bool can_grow)
{
    uint64_t room = view.size - table_first_entry(view.chain_count);

    return view.table && load_relaxed(&view.table->used) > (can_grow ? BACKLOG : room / 8);
}

bool machine_tables_are_filling(const struct machine *machine)
{
    const struct layout *layout = &machine->layout;
    bool can_grow =
        layout->tables_grow && load_relaxed(&machine->control->pool_used) < layout->pool.size / 2;

    if (!machine->program->updates.count)
        return false;
    if (is_filling(view_table(machine, machine->firing, 0), false))
        return true;
    for (uint32_t i = 0; i < machine_slots_used(machine); i++)
        if (is_filling(view_table(machine, machine_slot(machine, i), machine->switches % 2),
                       can_grow))
            return true;
    return false;
}
