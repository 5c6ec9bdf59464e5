/*
 * recording.h - has a script's probes record what their clauses read.
 */
#ifndef DOWSE_LANG_RECORDING_H
#define DOWSE_LANG_RECORDING_H

#include "dif/reads.h"
#include "lang/setup.h"

typedef VECTOR(struct enabling) enabling_list;

/*
 * Changes the enablings from `first` on, which are all that their probes have, and appends those
 * probes' epilogues. A probe whose clauses all have empty bodies records its own fields anyway, and
 * is left as it is if their predicates read no more than those.
 */
int recording_keep_reads(struct dif_keeper *keeper, enabling_list *enablings, size_t first,
                         bool expects_more, struct error *err);

#endif
