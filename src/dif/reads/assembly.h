/*
 * assembly.h - writes the code of an object that keeps reads. Running out of memory shows at the
 * end.
 */
#ifndef DOWSE_DIF_READS_ASSEMBLY_H
#define DOWSE_DIF_READS_ASSEMBLY_H

#include "dif/reads.h"

/* The keeper's clause-local variables. */
enum journal_variable {
    JOURNAL_KEPT, /* how many of the firing's clauses have done more than find a predicate false */
    JOURNAL_USED, /* bytes of entries */
    JOURNAL_OVERFLOWED,
    JOURNAL_HAS_ENTRY,
    JOURNAL_EXITING,
    JOURNAL_STATUS,
    JOURNAL_VARIABLE_COUNT
};

/* The temporaries that a clause needs in order to reach the journal, which has a spare word. */
static inline uint32_t journal_end(const struct dif_keeper *keeper)
{
    return keeper->journal + keeper->journal_size +
           (uint32_t)(sizeof(struct frames) + sizeof(uint64_t));
}

/* Zero it, then set the keeper. */
struct assembly {
    struct dif_keeper *keeper;
    VECTOR(uint32_t) code;
    VECTOR(uint32_t) labels; /* a branch names one of these until the code is complete */
    VECTOR(uint64_t) integers;
    struct map indices; /* of the integers that were added */
    bool failed;
};

void assemble(struct assembly *assembly, uint32_t word);
void assemble_integer(struct assembly *assembly, unsigned rd, uint64_t value);
void assemble_get(struct assembly *assembly, enum journal_variable variable, unsigned rd);
void assemble_put(struct assembly *assembly, enum journal_variable variable, unsigned value);

/* Takes `branch` to the label by how two registers compare. */
void assemble_branch(struct assembly *assembly, unsigned left, enum dif_opcode branch,
                     unsigned right, uint32_t label);

uint32_t assembly_label(struct assembly *assembly);
void assembly_place(struct assembly *assembly, uint32_t label);

/*
 * Gives the model the code and integers, verifies it, and adds it to the program and under `key` to
 * the keeper's objects. Releases the assembly.
 */
int assembly_finish(struct assembly *assembly, struct dif_object model, const void *key,
                    size_t key_size, const struct dif_object **out, struct error *err);

#endif
