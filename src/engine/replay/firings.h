/*
 * firings.h - the classes of a recording whose events hold what a firing's clauses read.
 *
 * Such a class is offered as the probe that it was live, with the same arguments and types. Where
 * the recording also has events of that probe's bodies or own fields, only one of the two kinds is
 * offered: this one, unless the replay `prefers_events`.
 */
#ifndef DOWSE_ENGINE_REPLAY_FIRINGS_H
#define DOWSE_ENGINE_REPLAY_FIRINGS_H

#include "engine/replay/state.h"
#include "lang/script.h"

/* Adds the traces of reads that the recordings have, unless that has been done. */
int firings_open(struct replay *replay, struct error *err);

/* Learns what a new class of the origin TRACE_READS holds. Returns 0 or -ENOMEM. */
int firings_add_class(struct replay_class *class);

/* Makes the model of its probe like the live one. */
void firings_describe_probe(struct replay_class *class, struct probe *model);

/* Whether a script that has been compiled for such classes would be better off with the events. */
bool firings_are_unsuited(const struct replay *replay, const struct script *script);

/* Whether the script reads anything that only struct recall can give. Negative without memory. */
int firings_need_recall(const struct replay *replay, const struct script *script);

/* Completes the fact as it was live. `probe` may be NULL. */
bool firings_find_fact(const struct replay *replay, const struct probe *probe,
                       struct script_fact *fact);

/* The value's space is as a replayed struct frames has it. Returns false if it has no name. */
bool firings_append_name(const struct replay *replay, struct named_value value, struct text *out);

#endif
