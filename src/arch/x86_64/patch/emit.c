/*
 * emit.c - writes the trampolines, and the jumps to them.
 *
 * An area is emitted twice: once to learn where each copy lies, and once to write it.
 */
#include <string.h>

#include "arch/x86_64/patch/planner.h"
#include "symbols/search.h"

enum {
    TRAMPOLINE_ALIGNMENT = 32,
    INT3 = 0xcc,
};

struct emitter {
    struct plan *plan;
    struct plan_area *area;
    bool is_measuring; /* so it must allow for the worst */
    uint8_t *out;      /* NULL until the last pass */
    size_t size;
    size_t literals_offset;
    size_t literal_count;
    size_t next_site;
    bool is_out_of_reach;
};

static uint64_t here(const struct emitter *emitter)
{
    return emitter->area->address + emitter->size;
}

static void put(struct emitter *emitter, const void *bytes, size_t size)
{
    if (emitter->out)
        memcpy(emitter->out + emitter->size, bytes, size);
    emitter->size += size;
}

#define PUT(emitter, ...) \
    put(emitter, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static bool fits_displacement(uint64_t distance)
{
    return (int64_t)distance == (int32_t)distance;
}

/* The displacement of an instruction that has `trailing` more bytes after it. */
static void put_displacement(struct emitter *emitter, uint64_t target, size_t trailing)
{
    uint64_t distance = target - (here(emitter) + sizeof(uint32_t) + trailing);
    uint32_t field = (uint32_t)distance;

    emitter->is_out_of_reach |= emitter->out && !fits_displacement(distance);
    put(emitter, &field, sizeof(field));
}

/* The displacement of a constant, which is kept after the code. */
static void put_literal(struct emitter *emitter, uint64_t value)
{
    size_t offset = emitter->literals_offset + emitter->literal_count++ * sizeof(value);

    if (emitter->out)
        memcpy(emitter->out + offset, &value, sizeof(value));
    put_displacement(emitter, emitter->area->address + offset, 0);
}

static void put_jump(struct emitter *emitter, uint64_t target)
{
    PUT(emitter, OPCODE_NEAR_JUMP);
    put_displacement(emitter, target, 0);
}

/* Puts a short displacement, and returns its place for `land` to fill in. */
static size_t put_skip(struct emitter *emitter)
{
    PUT(emitter, 0);
    return emitter->size;
}

static void land(struct emitter *emitter, size_t skip)
{
    if (emitter->out)
        emitter->out[skip - 1] = (uint8_t)(emitter->size - skip);
}

static void put_hook(struct emitter *emitter, const struct hook *hook)
{
    const struct plan_area *area = emitter->area;
    uint64_t handler = hook->handler - area->shift;

    if (!hook->handler && !emitter->is_measuring)
        return;
    PUT(emitter, 0x48, 0x8d, 0x64, 0x24, 0x80); /* lea rsp, [rsp - 128] */
    PUT(emitter, 0x68);                         /* push word */
    put(emitter, &hook->word, sizeof(hook->word));
    if (!emitter->is_measuring && fits_displacement(handler - area->address) &&
        fits_displacement(handler - (area->address + area->size))) {
        PUT(emitter, OPCODE_CALL);
        put_displacement(emitter, handler, 0);
    } else {
        PUT(emitter, 0xff, 0x15); /* call [rip + literal] */
        put_literal(emitter, hook->handler);
    }
    PUT(emitter, 0x48, 0x8d, 0xa4, 0x24, 0x88, 0, 0, 0); /* lea rsp, [rsp + 136] */
}

static bool has_site(const struct instruction *instruction, enum site_kind kind)
{
    return instruction->sites & 1U << kind;
}

/* Sites are met in the order in which they are listed. */
static void put_site(struct emitter *emitter, const struct instruction *instruction,
                     enum site_kind kind)
{
    if (has_site(instruction, kind))
        put_hook(emitter, &emitter->plan->hooks.items[emitter->next_site++]);
}

/* Where a trampoline of `from` goes to reach `target`: straight to its copy, if it has moved. */
static uint64_t resolve(const struct emitter *emitter, const struct routine *from, uint64_t target)
{
    const struct routine *member = family_member_at(from, target);
    const struct routine *routine = member ? member : code_known_routine(from->code, target);
    const struct instruction *instruction =
        routine ? routine_instruction_at(routine, target) : NULL;
    const struct detour *detour = instruction ? instruction->detour : NULL;
    size_t index;

    if (instruction && instruction > routine->instructions &&
        has_site(instruction - 1, SITE_BEFORE_CALL))
        return emitter->area->address + instruction[-1].detour->call_hook;
    if (!detour)
        return target;
    index = (size_t)(instruction - routine->instructions);
    if (index == 0 && !member)
        return emitter->area->address + detour->entrance;
    return emitter->area->address + detour->copies[index - detour->first];
}

static void put_copy(struct emitter *emitter, const struct instruction *instruction,
                     const uint8_t *bytes)
{
    size_t before = instruction->displacement_offset;
    size_t after = instruction->length - before - sizeof(uint32_t);

    if (before == 0) {
        put(emitter, bytes, instruction->length);
        return;
    }
    put(emitter, bytes, before);
    put_displacement(emitter, instruction->target, after);
    put(emitter, bytes + instruction->length - after, after);
}

static void put_drop(struct emitter *emitter)
{
    PUT(emitter, 0x48, 0x8d, 0x64, 0x24, 0x08); /* lea rsp, [rsp + 8] */
}

/*
 * Pushes the original return address, so that the callee and the unwinder see the real caller. The
 * call before it keeps the processor's own stack of returns at the right depth.
 */
static void put_return_address(struct emitter *emitter, const struct instruction *call)
{
    PUT(emitter, OPCODE_CALL, 1, 0, 0, 0, INT3);
    put_drop(emitter);
    PUT(emitter, 0xff, 0x35); /* push [rip + literal] */
    put_literal(emitter, instruction_end(call) + emitter->area->shift);
}

/* The same operand with the opcode extension of jmp: ff /2 becomes ff /4. */
static void put_call_as_jump(struct emitter *emitter, const struct instruction *call,
                             const uint8_t *bytes)
{
    uint8_t jump[ZYDIS_MAX_INSTRUCTION_LENGTH];
    size_t opcode = 0;

    memcpy(jump, bytes, call->length);
    while (bytes[opcode] != 0xff)
        opcode++;
    jump[opcode + 1] ^= (2 ^ 4) << 3;
    put_copy(emitter, call, jump);
}

static uint8_t condition_of(const struct instruction *branch, const uint8_t *bytes)
{
    bool is_near = branch->length >= 6 && bytes[branch->length - 6] == 0x0f;

    return bytes[branch->length - (is_near ? 5 : 2)] & 0x0f;
}

static void put_branch(struct emitter *emitter, const struct instruction *branch,
                       const uint8_t *bytes, uint64_t target)
{
    size_t not_taken;

    if (branch->flow == FLOW_BRANCH && !has_site(branch, SITE_EXIT)) {
        PUT(emitter, 0x0f, 0x80 | condition_of(branch, bytes));
        put_displacement(emitter, target, 0);
        return;
    }
    if (branch->flow == FLOW_BRANCH) {
        PUT(emitter, 0x70 | (condition_of(branch, bytes) ^ 1));
    } else {
        put(emitter, bytes, branch->length - 1U);
        PUT(emitter, FORM_SHORT, OPCODE_SHORT_JUMP);
    }
    not_taken = put_skip(emitter);
    put_site(emitter, branch, SITE_EXIT);
    put_jump(emitter, target);
    land(emitter, not_taken);
}

static void put_instruction(struct emitter *emitter, const struct routine *routine,
                            const struct instruction *instruction)
{
    const uint8_t *bytes = routine->bytes + (instruction->address - routine->start);

    put_site(emitter, instruction, SITE_POINT);
    switch (instruction->flow) {
    case FLOW_BRANCH:
    case FLOW_COUNTED_BRANCH:
        put_branch(emitter, instruction, bytes, resolve(emitter, routine, instruction->target));
        break;
    case FLOW_JUMP:
        put_site(emitter, instruction, SITE_EXIT);
        put_jump(emitter, resolve(emitter, routine, instruction->target));
        break;
    case FLOW_CALL:
        put_return_address(emitter, instruction);
        put_jump(emitter, instruction->target);
        break;
    case FLOW_INDIRECT_CALL:
        put_return_address(emitter, instruction);
        put_call_as_jump(emitter, instruction, bytes);
        break;
    default:
        put_site(emitter, instruction, SITE_EXIT);
        put_copy(emitter, instruction, bytes);
    }
    put_site(emitter, instruction, SITE_RUN_OFF);
}

/* Returns the address that the code runs on to, or 0. */
static uint64_t put_detour(struct emitter *emitter, struct detour *detour)
{
    const struct instruction *instructions = detour->routine->instructions;
    const struct instruction *last = &instructions[detour->end - 1];

    detour->landing = (uint32_t)emitter->size;
    if (detour->far_opcode == OPCODE_CALL)
        put_drop(emitter);
    detour->entrance = (uint32_t)emitter->size;
    put_site(emitter, &instructions[detour->first], SITE_AFTER_CALL);
    put_site(emitter, &instructions[detour->first], SITE_ENTRY);
    for (size_t i = detour->first; i < detour->end; i++) {
        detour->copies[i - detour->first] = (uint32_t)emitter->size;
        if (instructions[i].is_dead)
            put_site(emitter, &instructions[i], SITE_POINT);
        else
            put_instruction(emitter, detour->routine, &instructions[i]);
    }
    if (has_site(last, SITE_BEFORE_CALL)) {
        detour->call_hook = (uint32_t)emitter->size;
        put_site(emitter, last, SITE_BEFORE_CALL);
        put_jump(emitter, instruction_end(last));
        return 0;
    }
    if (last->is_dead || instruction_is_call(last) || !instruction_falls_through(last))
        return 0;
    return instruction_end(last);
}

static void align(struct emitter *emitter, size_t alignment)
{
    emitter->size += emitter->is_measuring ? alignment - 1 : -emitter->size % alignment;
}

/* Emits the area of the detours from `first` on. Returns the index of the next area's first. */
static size_t put_area(struct emitter *emitter, size_t first)
{
    const struct plan *plan = emitter->plan;
    const struct placed_detour *placed = plan->placed.items;
    size_t end = first;

    while (end < plan->placed.count && placed[end].area == placed[first].area)
        end++;
    emitter->size = 0;
    emitter->literal_count = 0;
    emitter->next_site = vector_count_below(&plan->layout.sites, placed[first].address);
    for (size_t i = first; i < end; i++) {
        uint64_t onward = put_detour(emitter, placed[i].detour);

        if (i + 1 < end && placed[i + 1].address == onward &&
            placed[i + 1].detour->far_opcode != OPCODE_CALL)
            continue;
        if (onward)
            put_jump(emitter, resolve(emitter, placed[i].detour->routine, onward));
        align(emitter, TRAMPOLINE_ALIGNMENT);
    }
    emitter->literals_offset = emitter->size;
    emitter->size += emitter->literal_count * sizeof(uint64_t);
    return end;
}

void plan_measure(struct plan *plan)
{
    for (size_t i = plan->island_areas, first = 0; i < plan->areas.count; i++) {
        struct emitter emitter = {
            .plan = plan, .area = &plan->areas.items[i], .is_measuring = true};

        first = put_area(&emitter, first);
        emitter.area->size = emitter.size;
    }
}

static int add_patch(struct plan *plan, const struct detour *detour, uint64_t address,
                     const uint8_t *bytes, size_t size)
{
    struct plan_patch patch = {
        .address = address,
        .size = size,
        .original = object_bytes(detour->routine->code->object, address).data,
        .replacement = arena_copy(&plan->emitted, bytes, size),
    };

    return patch.replacement ? vector_push(&plan->patches, patch) : -ENOMEM;
}

uint64_t plan_landing(const struct plan *plan, const struct detour *detour)
{
    size_t index = vector_count_below(&plan->placed, detour_address(detour));

    return plan->areas.items[plan->placed.items[index].area].address + detour->landing;
}

static void write_island(const struct plan *plan, const struct detour *detour, uint8_t *to)
{
    uint32_t displacement = (uint32_t)(plan_landing(plan, detour) - (detour->island + FORM_NEAR));

    *to = OPCODE_NEAR_JUMP;
    memcpy(to + 1, &displacement, sizeof(displacement));
}

static int add_patches(struct plan *plan, const struct detour *detour)
{
    uint8_t bytes[1 + FORM_NEAR];

    if (detour->island && !detour->far_opcode) {
        write_island(plan, detour, bytes);
        if (add_patch(plan, detour, detour->island, bytes, FORM_NEAR) < 0)
            return -ENOMEM;
    }

    size_t size =
        detour_jump(detour, detour->island ? detour->island : plan_landing(plan, detour), bytes);
    return add_patch(plan, detour, detour_address(detour), bytes, size);
}

static uint8_t *blank_code(struct plan *plan, struct plan_area *area)
{
    uint8_t *code = arena_alloc(&plan->emitted, area->size);

    area->code = code;
    return code ? memset(code, INT3, area->size) : NULL;
}

static int emit_far_islands(struct plan *plan)
{
    uint8_t *code = NULL;

    for (size_t i = 0; i < plan->far_islands.count; i++) {
        const struct placed_detour *island = &plan->far_islands.items[i];
        struct plan_area *area = &plan->areas.items[island->area];

        if ((!code || code != area->code) && !(code = blank_code(plan, area)))
            return -ENOMEM;
        write_island(plan, island->detour, code + (island->address - area->address));
    }
    return 0;
}

int plan_emit(struct plan *plan, struct error *err)
{
    if (plan->reuse.model)
        return reuse_emit(plan, err);
    arena_release(&plan->emitted);
    plan->emitted = (struct arena){0};
    for (size_t i = 0, first = 0; i < plan->areas.count; i++) {
        struct plan_area *area = &plan->areas.items[i];
        struct emitter emitter = {.plan = plan, .area = area};

        if (area->address < area->lowest || area->address + area->size > area->highest)
            return error_set(err, -ERANGE, "the trampolines are too far from their code");
        if (i < plan->island_areas)
            continue;
        put_area(&emitter, first);
        emitter.out = blank_code(plan, area);
        if (!emitter.out)
            return error_no_memory(err);
        first = put_area(&emitter, first);
        if (emitter.is_out_of_reach)
            return error_set(err, -ERANGE, "a moved instruction cannot reach its operand");
    }
    if (emit_far_islands(plan) < 0)
        return error_no_memory(err);
    plan->patches.count = 0;
    for (size_t i = 0; i < plan->layout.detours.count; i++) {
        if (add_patches(plan, plan->layout.detours.items[i]) < 0)
            return error_no_memory(err);
    }
    return 0;
}
