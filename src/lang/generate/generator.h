/*
 * generator.h - what the generator's files share.
 *
 * Registers are a stack. Generating a value pushes one register, so every register under the top
 * has been written, and a list of operands lies in consecutive registers. After an error nothing
 * more is emitted, so callers need not check.
 */
#ifndef DOWSE_LANG_GENERATE_GENERATOR_H
#define DOWSE_LANG_GENERATE_GENERATOR_H

#include "lang/generate/generate.h"

/* One of an object's tables of constants. */
struct pool {
    VECTOR(uint64_t) values;
    struct map indices;
};

struct generator {
    struct compiler *compiler;
    struct dif_object object;
    struct location statement;

    VECTOR(uint32_t) code;
    VECTOR(uint32_t) labels; /* a branch names one of these until the code is complete */
    VECTOR(struct dif_action) actions;
    VECTOR(struct dif_line) lines;
    struct pool integers, strings;

    unsigned top; /* the last register in use */
    uint32_t temporary_used;
    uint32_t temporary_kept; /* a variable may point below this, so it is never given back */
    uint32_t break_label, continue_label;
    unsigned branch_depth; /* statements around this one that may skip it */
    uint32_t action_number;
};

/* emit.c */

void emit(struct generator *generator, enum dif_opcode opcode, unsigned r1, unsigned r2,
          unsigned rd);
void emit_indexed(struct generator *generator, enum dif_opcode opcode, uint64_t index, unsigned rd);
void emit_labelled(struct generator *generator, enum dif_opcode opcode, uint64_t label);

uint32_t label_create(struct generator *generator);
void label_place(struct generator *generator, uint32_t label);

/* Takes `branch` to the label by how the register compares with zero. */
void emit_test(struct generator *generator, unsigned reg, enum dif_opcode branch, uint32_t label);

void emit_integer(struct generator *generator, unsigned rd, uint64_t value);
unsigned push_integer(struct generator *generator, uint64_t value);
unsigned push_string(struct generator *generator, const char *text);

/* reg = reg opcode value */
void emit_with_constant(struct generator *generator, enum dif_opcode opcode, unsigned reg,
                        uint64_t value);

/* Extends the register from its low bits; or makes it right for a type. */
void emit_extend(struct generator *generator, unsigned reg, unsigned bits, bool is_signed);
void emit_convert(struct generator *generator, unsigned reg, const struct type *from,
                  const struct type *to);

/* Copies with copyb or copys. */
void emit_copy(struct generator *generator, enum dif_opcode opcode, unsigned from, uint64_t size,
               unsigned to);

void emit_zero(struct generator *generator, unsigned address, uint64_t size);

/* Reserves space until the statement ends, and returns its address. */
uint64_t temporary_create(struct generator *generator, uint64_t size);

/* Gives back the space reserved since temporary_used was `used`. */
void temporary_release(struct generator *generator, uint32_t used);

/* value.c */

/* Pushes the value. A void expression pushes a register too, but may not write it. */
unsigned generate_value(struct generator *generator, const struct expr *expr);

/* Evaluates for its effects alone, and pushes nothing. */
void generate_effects(struct generator *generator, const struct expr *expr);

/* Replaces the address in a register with that of a temporary copy. */
void generate_copy(struct generator *generator, unsigned reg, const struct type *type,
                   uint64_t size);

/* Pushes the value, or a copy of it if it is held by reference and `is_at_risk` of changing. */
unsigned generate_stable(struct generator *generator, const struct expr *expr, bool is_at_risk);

/* Pushes each operand, copying any that a later one could change. Returns the first register. */
unsigned generate_operands(struct generator *generator, const struct expr *parent);

/* As generate_operands, for keys: a NULL string counts as "". */
unsigned generate_keys(struct generator *generator, const struct expr *parent);

/* Emits the pushes for the operands, which start at register `first`. */
void emit_pushes(struct generator *generator, const struct expr *parent, unsigned first);

/* Applies a STEP to the register. Its right operand is in the next, the top one, and is popped. */
void emit_step(struct generator *generator, unsigned reg, const struct expr *step);

bool may_be_null(const struct expr *string);

/* fetch.c */

unsigned generate_fetch(struct generator *generator, const struct fetch *fetch);

/* branch.c */

/* Jumps to the label if the condition's truth is `sense`. Pushes nothing. */
void generate_branch(struct generator *generator, const struct expr *condition, bool sense,
                     uint32_t label);

/* Each pushes the value of a condition, or of a CONDITIONAL. */
void generate_truth(struct generator *generator, const struct expr *condition);
void generate_choice(struct generator *generator, const struct expr *expr);

/* place.c. Each leaves its result in the next register, and the caller sets the top. */

void generate_load(struct generator *generator, const struct expr *expr);
void generate_address(struct generator *generator, const struct expr *expr);
void generate_assign(struct generator *generator, const struct expr *expr, bool wants_value);
void generate_update(struct generator *generator, const struct expr *expr);

/* Pushes the offset of a member or of an array's element in the variable that holds it. */
unsigned generate_offset(struct generator *generator, const struct expr *expr);

/* Pushes what an UPDATE makes of the values in two registers. */
unsigned emit_updated_value(struct generator *generator, const struct expr *update, unsigned old,
                            unsigned right);

/* Has no result: stores the value in a register into a member of the struct at another. */
void generate_member_store(struct generator *generator, unsigned record,
                           const struct conversion *conversion, unsigned value);

/* atomic.c */

/* Whether threads share an UPDATE's target, and it can be changed in one step. */
bool can_update_atomically(const struct expr *update);

/* As generate_update, for such a place. */
void generate_atomic_update(struct generator *generator, const struct expr *expr);

/* Whether a plain store to the place would rewrite its neighbours, and so undo their updates. */
bool shares_its_storage(const struct expr *target);

/* Stores a register in such a place, which is the target of an ASSIGN. */
void generate_atomic_store(struct generator *generator, const struct expr *expr, unsigned value);

#endif
