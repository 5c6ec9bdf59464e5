/*
 * layout.h - the choices of a plan: which instructions move, and where the jumps to them go.
 *
 * A detour is a run of instructions that moves to a trampoline, with a jump written over its start.
 * Nothing may arrive at the rest of the run, so any jump that would is moved as well, and aimed at
 * the copy. A 2-byte jump reaches its trampoline through an island: a 5-byte jump in spare bytes
 * nearby.
 *
 * Every change can be taken back, so that a probe gets all of its sites or none.
 */
#ifndef DOWSE_ARCH_X86_64_PATCH_LAYOUT_H
#define DOWSE_ARCH_X86_64_PATCH_LAYOUT_H

#include "arch/x86_64/patch/routine.h"
#include "target/procfs/procfs.h"

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_NEAR_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
};

/* Each value is how many bytes of the jump are written. With a far island, that may be any. */
enum jump_form {
    FORM_PUNNED = 1, /* the opcode of a short jump, whose displacement is the next detour's start */
    FORM_SHORT = 2,
    FORM_NEAR = 5,
};

struct detour {
    struct routine *routine;
    size_t first; /* its instructions, by index */
    size_t end;
    enum jump_form form;
    uint8_t prefix;     /* harmless, and there only for a punned neighbour to read; or 0 */
    uint8_t far_opcode; /* of the jump or call to a far island (crowd.h); or 0 */
    uint8_t turn;       /* in the cycle by which that opcode is chosen */
    uint64_t island;
    bool is_settled;
    /* From emitting: offsets in the area, for its jump, before any entry hook and at each copy. */
    uint32_t landing;
    uint32_t entrance;
    uint32_t *copies;
    uint32_t call_hook; /* of the system call that follows the run, if that is hooked */
};

/* In the order in which they run at one instruction. */
enum site_kind {
    SITE_AFTER_CALL, /* the instruction before is a system call */
    SITE_ENTRY,
    SITE_POINT,
    SITE_EXIT,        /* before a ret or a jump, or as a branch is taken */
    SITE_RUN_OFF,     /* after the last instruction, on the way into the next function */
    SITE_BEFORE_CALL, /* on the way to the system call that comes next */
};

struct site {
    uint64_t address;
    enum site_kind kind;
    struct routine *routine;
    struct instruction *instruction;
    struct routine *callee; /* of a tail call, where it is known */
};

struct change {
    void *place;
    size_t size;
    uint64_t old_value;
};

struct layout {
    struct arena arena;
    /* Each comes after all that must be written before it. */
    VECTOR(struct detour *) detours;
    VECTOR(struct site) sites;
    VECTOR(struct change) journal;
    procfs_regions regions; /* read when a far island is first wanted */
    bool out_of_memory;     /* for good */
};

struct checkpoint {
    size_t detours;
    size_t sites;
    size_t changes;
};

void layout_release(struct layout *layout);

struct checkpoint layout_checkpoint(const struct layout *layout);
void layout_roll_back(struct layout *layout, struct checkpoint checkpoint);

/* Call before changing at most 8 bytes that a roll-back must restore. */
void layout_remember(struct layout *layout, void *place, size_t size);

#define layout_set(layout, place, value) \
    (layout_remember(layout, (void *)&(place), sizeof(__typeof__(place))), (place) = (value))

/* Notes a failure to allocate. Returns whether `rc` was a success. */
bool layout_check(struct layout *layout, int rc);

/* Zeroed memory that lasts as long as the layout. Failure is noted, and yields NULL. */
void *layout_allocate(struct layout *layout, size_t size);

/* Does nothing if the instruction has such a site already. */
void layout_add_site(struct layout *layout, struct site site);

static inline uint64_t detour_address(const struct detour *detour)
{
    return detour->routine->instructions[detour->first].address;
}

/* Gives the bytes that are written over the detour's start to reach `target`, and how many. */
size_t detour_jump(const struct detour *detour, uint64_t target, uint8_t bytes[1 + FORM_NEAR]);

#endif
