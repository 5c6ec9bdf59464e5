/*
 * pprof.h - encodes a profile as pprof's profile.proto defines it, and compresses it with gzip.
 *
 * Running out of memory is remembered, and makes the text that pprof_write appends to fail.
 */
#ifndef DOWSE_OUTPUT_FORMATS_PPROF_H
#define DOWSE_OUTPUT_FORMATS_PPROF_H

#include "base/map.h"
#include "base/text.h"

/* Zero it first. Each map gives the id of something that has been added to `message`. */
struct pprof {
    struct text message; /* the Profile so far */
    struct map strings;
    struct map mappings;
    struct map locations;
    struct text scratch;
};

/* These append to the part of a sample that says where it was taken. Frames go innermost first. */

/* `frame` is "module`function", or any other name. */
void pprof_add_frame(struct pprof *pprof, struct text *place, const char *frame, size_t length);
void pprof_add_label(struct pprof *pprof, struct text *place, const char *key, const char *text,
                     size_t length);

/* A sample has one value for each type, in the order in which they were added. */
void pprof_add_sample_type(struct pprof *pprof, const char *type, const char *unit);
void pprof_add_sample(struct pprof *pprof, const char *place, size_t place_size,
                      const int64_t *values, size_t value_count);

void pprof_set_period(struct pprof *pprof, const char *type, const char *unit, int64_t period);

/* In nanoseconds, and `start` from 1970. */
void pprof_set_time(struct pprof *pprof, int64_t start, int64_t duration);

void pprof_write(struct pprof *pprof, struct text *out);
void pprof_release(struct pprof *pprof);

#endif
