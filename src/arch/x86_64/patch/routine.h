/*
 * routine.h - an object's code, decoded one routine at a time as it is needed.
 *
 * A routine is a function, or the cold part of one, with the padding that follows it. A function
 * and its cold part are a family. Functions that return an int return 0 or -ENOMEM.
 */
#ifndef DOWSE_ARCH_X86_64_PATCH_ROUTINE_H
#define DOWSE_ARCH_X86_64_PATCH_ROUTINE_H

#include "arch/x86_64/patch/instruction.h"
#include "arch/x86_64/patch/references.h"
#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"

/* The kernel's struct rseq_cs. */
struct restartable_sequence {
    uint64_t version_and_flags;
    uint64_t start;
    uint64_t size;
    uint64_t abort_handler;
};

struct code {
    struct space *space;
    const struct object *object;
    struct arena arena;
    struct map routines; /* by start */
    VECTOR(struct instruction) scratch;
    struct references references;
    VECTOR(uint64_t) pointers; /* in the object's data, to its code; sorted */
    bool has_pointers;
    bool differs_from_file; /* in some routine, or could not be read */
    struct restartable_sequence *sequences;
    size_t sequence_count;
    /* .init and .fini: each is one function with no call frame, and if stripped, no symbol. */
    struct address_range unnamed[2];
};

enum byte_use {
    BYTE_LIVE,
    BYTE_SPARE, /* never run: padding, or what a detour left behind */
    BYTE_TAKEN, /* by a patch */
};

/* A direct jump into a routine. */
struct arrival {
    uint64_t target;
    struct routine *routine;
    struct instruction *source;
};

struct routine {
    struct code *code;
    uint64_t start;
    uint64_t end;
    uint64_t limit; /* the end of the padding */
    const uint8_t *bytes;
    uint8_t *uses; /* an enum byte_use for each byte */
    struct instruction *instructions;
    size_t count;       /* with the padding */
    const char *defect; /* why it must not be patched, or NULL */

    struct routine *head; /* of its family */
    struct routine *cold; /* in a head, or NULL */
    bool is_function;     /* it expects to be called */
    bool may_be_function; /* though it is taken for a cold part */
    bool is_partial;      /* it holds only its first instructions so far; see plain_entry.h */
    bool is_verified;
    bool has_no_far_island;

    /* In a head, from indirect_study. */
    bool is_studied;
    bool jumps_blindly;               /* within itself, and not by a table that was found */
    bool restarts_indirectly;         /* a jump table holds its first byte */
    VECTOR(struct routine *) annexes; /* other code that its tables and exceptions lead to */

    /* From arrivals_find. */
    bool has_arrivals;
    bool has_unknown_arrivals;
    bool is_entered_midway;          /* by another family */
    VECTOR(struct arrival) arrivals; /* by target */

    struct exits *exits;
};

/* A failure leaves nothing to release. */
int code_start(struct code *code, struct space *space, const struct object *object);
void code_release(struct code *code);

/* The routine whose own instructions hold `address`. *out is NULL where none is known. */
int code_routine_at(struct code *code, uint64_t address, struct routine **out);

/* Adds a function that holds only these instructions, at which nothing arrives but its calls. */
int code_add_partial_routine(struct code *code, const struct instruction *instructions,
                             size_t count, struct routine **out);

/* As code_routine_at, if it has been decoded already, wholly or in part; or NULL. */
struct routine *code_known_routine(const struct code *code, uint64_t address);

/* These return NULL where there is no such instruction. */
struct instruction *routine_instruction_holding(const struct routine *routine, uint64_t address);
struct instruction *routine_instruction_at(const struct routine *routine, uint64_t address);

static inline bool routine_holds(const struct routine *routine, uint64_t address)
{
    return address >= routine->start && address < routine->limit;
}

/* The member of the routine's family that holds `address`, or NULL. */
struct routine *family_member_at(const struct routine *routine, uint64_t address);

/* Yields the head, then the cold part, then NULL. */
static inline struct routine *family_next(const struct routine *member)
{
    return member == member->head ? member->cold : NULL;
}

/* Records a defect if the process's copy of the routine is not the file's. */
void routine_verify(struct routine *routine);

#endif
