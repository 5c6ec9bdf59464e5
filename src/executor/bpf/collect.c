/*
 * Takes the aggregation updates that firings have made, without stopping them.
 *
 * Firings are pointed at the other table. Each then either shows that it is in progress, or will
 * see the change; once those in progress have ended, the old table is dowse's to empty.
 */
#include <sched.h>
#include <string.h>

#include "executor/bpf/state.h"
#include "runtime/clock.h"

enum {
    PATIENCE = 60 /* seconds; a firing may be preempted, or may chill() many times */
};

bool ebpf_machine_await_firings(const struct ebpf_machine *machine, int64_t table)
{
    uint64_t deadline =
        clock_from_kernel(CLOCK_MONOTONIC) + (uint64_t)PATIENCE * NANOSECONDS_PER_SECOND;

    for (uint32_t i = 0; i < machine->layout.slot_count;) {
        uint64_t active = load_acquire(&ebpf_machine_slot(machine, i)->active);

        if (active == EBPF_IDLE || (table >= 0 && active == (uint64_t)table + EBPF_FIRING_IN_TABLE))
            i++;
        else if (clock_from_kernel(CLOCK_MONOTONIC) > deadline)
            return false;
        else
            sched_yield();
    }
    return true;
}

static struct ebpf_table *table_at(const struct ebpf_machine *machine, uint32_t offset)
{
    return (void *)(machine->tables.bytes + offset);
}

bool ebpf_machine_table_is_filling(const struct ebpf_machine *machine)
{
    return load_relaxed(&table_at(machine, machine->control->table)->used) >
           machine->layout.table_size / 4;
}

static int empty_table(const struct ebpf_machine *machine, struct ebpf_table *table)
{
    const struct dif_program *program = machine->program;
    uint64_t at = ebpf_first_entry(machine->layout.chain_shift);
    int rc = 0;

    if (table->used == 0)
        return 0;
    /* After a drop there may be no zeros to end the entries, nor room for another. */
    while (rc >= 0 && at + sizeof(struct ebpf_table_entry) <= machine->layout.table_size) {
        const struct ebpf_table_entry *entry = (const void *)((uint8_t *)table + at);
        struct aggregation_delta delta = {(uint32_t)entry->update - 1,
                                          (uint32_t)(entry->update >> 32),
                                          .key_size = entry->owner >> 32};
        size_t words;

        if (!entry->update)
            break;
        words = aggregating_words(
            &program->aggregations.items[program->updates.items[delta.update].aggregation].how);
        memcpy(delta.words, entry->words, words * sizeof(uint64_t));
        delta.key = (const uint8_t *)&entry->words[words];
        at += sizeof(*entry) + (words + (delta.key_size + 7) / 8) * sizeof(uint64_t);
        rc = machine->sink->delta(machine->sink->context, &delta);
    }
    memset(table, 0, at);
    return rc < 0 ? rc : 0;
}

int ebpf_machine_collect(struct ebpf_machine *machine, struct error *err)
{
    uint32_t old = machine->control->table;
    uint32_t other = machine->layout.table_size - old;

    __atomic_store_n(&machine->control->table, other, __ATOMIC_SEQ_CST);
    if (ebpf_machine_await_firings(machine, other))
        return empty_table(machine, table_at(machine, old));
    return error_set(err, -ETIMEDOUT, "a probe in the kernel has been firing for over a minute");
}
