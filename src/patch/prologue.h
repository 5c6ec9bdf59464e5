/*
 * prologue.h - where a function stores its arguments as it starts.
 *
 * Debug information may give a parameter only the slot that it has once the prologue has run. The
 * instruction that fills that slot shows which register it came in, whatever the convention.
 */
#ifndef DOWSE_PATCH_PROLOGUE_H
#define DOWSE_PATCH_PROLOGUE_H

#include "types/signature.h"

struct object;

enum {
    PROLOGUE_MOST_STORES = 64
};

/* Offsets count from the stack pointer at the function's entry. */
struct prologue {
    bool has_frame_pointer;
    int64_t frame_pointer;
    int64_t stack_pointer; /* at the first call or branch */
    size_t count;
    struct prologue_store {
        int64_t offset;
        uint32_t size;
        uint32_t kept; /* how many of those bytes are the low ones of `word` */
        struct argument_word word;
    } stores[PROLOGUE_MOST_STORES]; /* in order */
};

/* Fails if it loses track of the stack pointer. */
bool prologue_read(const struct object *object, uint64_t function, struct prologue *out);

/*
 * The argument word that a general register, by its DWARF number, holds when the function reaches
 * `address`. Fails unless that is before the first call or branch.
 */
bool prologue_trace_register(const struct object *object, uint64_t function, uint64_t address,
                             unsigned number, struct argument_word *out);

#endif
