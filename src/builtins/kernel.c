/*
 * The built-ins behind the D libraries' views of the kernel: a command line, and a file's path.
 */
#include "builtins/kernel.h"

#include "builtins/call.h"

enum {
    MOST_STEPS = 64, /* directories and mounts above a file */
    LONGEST_NAME = 255,
};

struct place {
    uint64_t dentry;
    uint64_t mount;
};

enum step {
    STEP_NONE, /* at the top, or after a fault */
    STEP_OUT_OF_MOUNT,
    STEP_OUT_OF_NAME,
};

bool builtin_joinstr_2(struct dowse_call *call, uint64_t address, uint64_t size)
{
    for (uint32_t i = 0; i < size && dowse_length(dowse_result(call)) == i; i++) {
        char byte = (char)dowse_load(call, address + i, 1);

        if (byte || i + 1 < size)
            dowse_put(call, (char)(byte ? byte : ' '));
    }
    return true;
}

static uint64_t offset_of(uint64_t layout, enum layout_part part)
{
    /* Hoisted out of the loops, the offsets would take more stack than BPF has. */
    __asm__ volatile("" : "+r"(layout));
    return layout >> part * OFFSET_BITS & ((1U << OFFSET_BITS) - 1);
}

/* 0 after a fault. */
static uint64_t follow(struct dowse_call *call, uint64_t base, uint64_t layout,
                       enum layout_part part)
{
    return dowse_load(call, base + offset_of(layout, part), sizeof(uint64_t));
}

static enum step step_up(struct dowse_call *call, struct place *place, uint64_t layout)
{
    bool is_root = place->dentry == follow(call, place->mount, layout, MOUNT_VISIBLE);
    uint64_t from = is_root ? place->mount : place->dentry;
    uint64_t parent = follow(call, from, layout, is_root ? MOUNT_PARENT : DENTRY_PARENT);

    if (!parent || parent == from)
        return STEP_NONE;
    if (!is_root) {
        place->dentry = parent;
        return STEP_OUT_OF_NAME;
    }
    *place = (struct place){follow(call, place->mount, layout, MOUNT_POINT), parent};
    return STEP_OUT_OF_MOUNT;
}

/* Takes at most `count` steps, and returns how many it took. */
static uint32_t climb(struct dowse_call *call, struct place *place, uint64_t layout, uint32_t count)
{
    uint32_t taken = 0;

    while (taken < count && step_up(call, place, layout) != STEP_NONE)
        taken++;
    return taken;
}

static void put_name(struct dowse_call *call, uint64_t dentry, uint64_t layout)
{
    uint64_t name = follow(call, dentry, layout, DENTRY_NAME);
    char byte;

    for (uint32_t i = 0; i < LONGEST_NAME && (byte = (char)dowse_load(call, name + i, 1)); i++)
        dowse_put(call, byte);
}

/* A path is found from its end and written from its start, so each name is climbed to anew. */
bool builtin_kernel_path_3(struct dowse_call *call, uint64_t dentry, uint64_t mount,
                           uint64_t layout)
{
    const struct place start = {dentry, mount - offset_of(layout, MOUNT_VISIBLE)};
    struct place place = start;
    uint32_t depth = climb(call, &place, layout, MOST_STEPS + 1);

    if (depth > MOST_STEPS)
        return dowse_fault(call, FAULT_BAD_SIZE, depth);
    while (depth-- > 0) {
        place = start;
        climb(call, &place, layout, depth);
        dentry = place.dentry;
        if (step_up(call, &place, layout) == STEP_OUT_OF_NAME) {
            dowse_put(call, '/');
            put_name(call, dentry, layout);
        }
    }
    /* The root is named "/". A pipe or a socket is in no folder, and has a name of its own. */
    if (dowse_length(dowse_result(call)) == 0)
        put_name(call, place.dentry, layout);
    return true;
}
