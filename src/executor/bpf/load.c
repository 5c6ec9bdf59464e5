/*
 * Tells firings of a site's probes, and loads its program.
 */
#include <string.h>

#include "base/map.h"
#include "codegen/bpf/program.h"
#include "codegen/bpf/usage.h"
#include "executor/bpf/state.h"

/* An object, and how many enablings of the same clause come before it at a probe. */
struct position {
    const struct dif_object *object;
    uint64_t repeat;
};

/* The code that a group of probes needs, in an order that suits each of them. */
struct roster {
    VECTOR(struct position) positions;
    struct map numbers; /* from a position to its index, plus one */
    struct ebpf_clauses clauses;
};

static const struct ebpf_enabled *enabled_at(const struct ebpf_machine *machine, uint32_t id)
{
    static const struct ebpf_enabled nothing;

    return id < machine->probes.count ? &machine->probes.items[id] : &nothing;
}

static struct position position_of(const struct ebpf_machine *machine,
                                   const struct ebpf_enabled *enabled, size_t index)
{
    const struct enabling *enablings = machine->enablings.items;
    struct position position = {enablings[enabled->epids.items[index] - 1].object, 0};

    while (index-- > 0 &&
           enablings[enabled->epids.items[index] - 1].object->clause == position.object->clause)
        position.repeat++;
    return position;
}

static int compare_positions(const void *left, const void *right)
{
    const struct position *a = left;
    const struct position *b = right;

    if (a->object->clause != b->object->clause)
        return a->object->clause < b->object->clause ? -1 : 1;
    return (a->repeat > b->repeat) - (a->repeat < b->repeat);
}

static int gather(const struct ebpf_machine *machine, const struct probe *probe,
                  struct roster *roster)
{
    const struct ebpf_enabled *enabled = enabled_at(machine, probe->id);

    for (size_t i = 0; i < enabled->epids.count; i++) {
        struct position position = position_of(machine, enabled, i);

        if (!map_get(&roster->numbers, &position, sizeof(position)) &&
            (map_put(&roster->numbers, &position, sizeof(position), roster) < 0 ||
             vector_push(&roster->positions, position) < 0))
            return -ENOMEM;
    }
    return 0;
}

static int make_roster(const struct ebpf_machine *machine, const struct probe *const *probes,
                       size_t probe_count, struct roster *roster)
{
    int rc = 0;

    for (size_t i = 0; i < probe_count && rc == 0; i++)
        rc = probes[i] ? gather(machine, probes[i], roster) : 0;
    if (rc < 0 || roster->positions.count == 0)
        return rc;
    qsort(roster->positions.items, roster->positions.count, sizeof(struct position),
          compare_positions);
    roster->clauses.objects = calloc(roster->positions.count, sizeof(struct dif_object *));
    if (!roster->clauses.objects)
        return -ENOMEM;
    for (size_t i = 0; i < roster->positions.count && rc == 0; i++) {
        roster->clauses.objects[roster->clauses.count++] = roster->positions.items[i].object;
        rc = map_put(&roster->numbers, &roster->positions.items[i], sizeof(struct position),
                     (void *)(uintptr_t)(i + 1));
    }
    return rc;
}

static void release_roster(struct roster *roster)
{
    vector_release(&roster->positions);
    map_release(&roster->numbers);
    free((void *)roster->clauses.objects);
}

uint32_t ebpf_machine_take_room(struct ebpf_machine *machine, size_t size)
{
    uint32_t offset = machine->layout.probes.offset + machine->probes_used;

    size = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
    if (size > machine->layout.probes.size - machine->probes_used)
        return 0;
    machine->probes_used += (uint32_t)size;
    return offset;
}

/* Returns the offset of the struct ebpf_probe, or 0. ERROR is of the kind that it interrupts. */
static uint32_t put_probe(struct ebpf_machine *machine, const struct probe *probe,
                          const struct roster *roster, const struct ebpf_program *program)
{
    const char *const names[] = {probe->provider, probe->module, probe->function, probe->name};
    const struct ebpf_enabled *enabled = enabled_at(machine, probe->id);
    size_t size =
        sizeof(struct ebpf_probe) + (enabled->epids.count + 1) * sizeof(struct ebpf_enabling);
    struct ebpf_probe about = {probe_listed_id(probe), program->is_own, program->is_end,
                               .names.size = 0};
    struct ebpf_probe *to;
    uint32_t offset;

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        about.name_offsets[i] = about.names.size;
        about.names.size += names[i] ? (uint32_t)strlen(names[i]) + 1 : 1;
    }
    offset = ebpf_machine_take_room(machine, size + about.names.size);
    if (!offset)
        return 0;
    about.names.offset = offset + (uint32_t)size;
    to = memcpy(machine->memory.bytes + offset, &about, sizeof(about));
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (names[i])
            memcpy((char *)to + size + about.name_offsets[i], names[i], strlen(names[i]) + 1);
    }
    for (size_t i = 0; i < enabled->epids.count; i++) {
        struct position position = position_of(machine, enabled, i);

        to->enablings[i] = (struct ebpf_enabling){
            (uint32_t)(uintptr_t)map_get(&roster->numbers, &position, sizeof(position)),
            enabled->epids.items[i]};
    }
    return offset;
}

static bool put_probes(struct ebpf_machine *machine, const struct probe *const *probes,
                       const struct roster *roster, struct ebpf_program *program)
{
    uint32_t *offsets;

    program->probes =
        ebpf_machine_take_room(machine, (program->probe_count + 1) * sizeof(*offsets));
    offsets = (void *)(machine->memory.bytes + program->probes);
    for (size_t i = 0; program->probes && i < program->probe_count; i++) {
        if (!probes[i])
            continue;
        program->is_own = ebpf_is_own_probe(probes[i]);
        program->is_end = probes[i]->kind == PROBE_END;
        offsets[i] = put_probe(machine, probes[i], roster, program);
        if (!offsets[i])
            return false;
    }
    return program->probes != 0;
}

/* A clause that was compiled after the memory was laid out may need more than there is. */
static int provide_for(struct ebpf_machine *machine, const struct ebpf_clauses *clauses,
                       bool is_own, struct error *err)
{
    unsigned usage = 0;
    int rc = 0;

    for (size_t i = 0; i < clauses->count; i++) {
        if (!ebpf_layout_suits(&machine->layout, machine->program, clauses->objects[i]))
            return error_set(err, -E2BIG, "clause %u needs more memory for a new probe than it had",
                             clauses->objects[i]->clause);
        usage |= ebpf_usage(clauses->objects[i]);
    }
    /* dowse's own thread has no user stack to show, and does not end first. */
    if (is_own)
        usage &= EBPF_USES_TASK | EBPF_USES_CLOCK;
    if (usage & (EBPF_USES_TASK | EBPF_USES_USER_STACK))
        rc = ebpf_machine_need_offsets(machine, err);
    if (rc == 0 && usage & EBPF_USES_CLOCK)
        rc = ebpf_machine_need_clocks(machine, err);
    if (rc == 0 && usage & EBPF_USES_USER_STACK)
        rc = ebpf_machine_need_chunks(machine, err);
    return rc == 0 && usage & EBPF_USES_THREAD ? ebpf_machine_need_reaper(machine, err) : rc;
}

bool ebpf_machine_follows_pointers(const struct ebpf_machine *machine, const struct probe *probe)
{
    const struct ebpf_enabled *enabled = enabled_at(machine, probe->id);

    for (size_t i = 0; i < enabled->epids.count; i++)
        if (ebpf_follows_pointers(machine->enablings.items[enabled->epids.items[i] - 1].object))
            return true;
    return false;
}

int ebpf_machine_load(struct ebpf_machine *machine, const struct ebpf_site *site,
                      const struct probe *const *probes, size_t probe_count, struct error *err)
{
    const struct probe *error = enabled_at(machine, PROBE_ID_ERROR)->probe;
    struct ebpf_program program = {machine->program, &machine->layout, site,
                                   .probe_count = (uint32_t)probe_count};
    struct roster roster = {0};
    struct roster error_roster = {0};
    int rc = 0;

    if (make_roster(machine, probes, probe_count, &roster) < 0 ||
        make_roster(machine, &error, 1, &error_roster) < 0)
        rc = error_no_memory(err);
    program.clauses = roster.clauses;
    program.error_clauses = error_roster.clauses;
    if (rc == 0 && (!put_probes(machine, probes, &roster, &program) ||
                    (error && (program.error_probe =
                                   put_probe(machine, error, &error_roster, &program)) == 0)))
        rc = error_set(err, -E2BIG, "too many probes are enabled in the kernel");
    if (rc == 0)
        rc = provide_for(machine, &program.clauses, program.is_own, err);
    if (rc == 0)
        rc = provide_for(machine, &program.error_clauses, program.is_own, err);
    if (rc == 0 && site->pairing != EBPF_UNPAIRED)
        rc = ebpf_machine_need_calls(machine, err);
    if (rc == 0 && site->waiting_list)
        rc = ebpf_machine_need_parking(machine, err);
    if (rc == 0)
        rc = ebpf_program_load(&program, err);
    release_roster(&roster);
    release_roster(&error_roster);
    return rc;
}
