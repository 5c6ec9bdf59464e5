/*
 * allocate.h - decides where each of a clause's values lives, by linear scan.
 *
 * A DIF register that is always written before it is read, between one branch target and the next,
 * is a new value at each write; if that is a constant or one of arg0 to arg5, it needs no register
 * at all. Any other DIF register is one value, which lives through every loop that it touches.
 */
#ifndef DOWSE_CODEGEN_NATIVE_ALLOCATE_H
#define DOWSE_CODEGEN_NATIVE_ALLOCATE_H

#include "dif/program.h"

enum place_kind {
    PLACE_CONSTANT,
    PLACE_ARGUMENT,
    PLACE_REGISTER,
    PLACE_SPILLED
};

struct place {
    enum place_kind kind;
    uint32_t number; /* of the argument, the machine register, or the spilled DIF register */
    uint64_t constant;
};

struct allocation_step {
    struct place reads[3]; /* in the order of dif_reads; a push's stays put until it is consumed */
    struct place result;   /* for a constant or an argument, only a call needs any code */
    uint32_t live_across;  /* machine registers that hold values both before and after */
    bool is_target;
};

struct allocation {
    struct allocation_step *steps; /* one for each instruction */
    uint32_t used;                 /* machine registers, as a mask */
};

/* `available` is a mask of machine registers, the lowest preferred. Returns 0 or -ENOMEM. */
int allocation_create(const struct dif_program *program, const struct dif_object *object,
                      uint32_t available, struct allocation *out);
void allocation_release(struct allocation *allocation);

/* Whether an instruction yields a value that is known now, whatever it reads. */
bool allocation_literal(const struct dif_program *program, const struct dif_object *object,
                        uint32_t word, uint64_t *value);

/* Whether an instruction calls copyinstr() with one argument, which the JIT does in line. */
bool allocation_is_copyinstr(const struct dif_program *program, uint32_t word);

#endif
