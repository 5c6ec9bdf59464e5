/*
 * survey.h - what each instruction of an object reads, as far as its code shows.
 */
#ifndef DOWSE_DIF_READS_SURVEY_H
#define DOWSE_DIF_READS_SURVEY_H

#include "dif/reads.h"

struct surveyed {
    struct dif_read read; /* nothing, where an address is sure to be one of D's own */
    uint32_t first;       /* the first of its pushes, or itself */
    bool is_target;       /* of a branch */
};

struct survey {
    struct surveyed *steps; /* one for each instruction; the caller frees them */
    struct dif_inputs inputs;
    uint64_t journal_size; /* the most that one run can add; UINT32_MAX if that is not known */
};

/* Returns 0 or -ENOMEM. */
int survey_object(const struct dif_program *program, const struct dif_object *object,
                  bool time_passes, struct survey *out);

/* The register of one of an instruction's operands. */
unsigned survey_operand(const struct dif_object *object, const struct surveyed *steps, uint32_t at,
                        int operand);

#endif
