/*
 * foreign_merge.h - a child's work: it sends all streams' records to dowse, in order of time.
 */
#ifndef DOWSE_TRACE_CTF_FOREIGN_MERGE_H
#define DOWSE_TRACE_CTF_FOREIGN_MERGE_H

#include "trace/ctf/foreign_decoder.h"
#include "trace/ctf/foreign_graph.h"

/* Stops at the first sign of damage, without the event before that or a WIRE_END. */
void foreign_send_sound(const struct foreign_input *input);

/* Leaves out what each file's stream has `sent` before. Damage ends only the stream that it is in.
 */
void foreign_send_rest(const struct foreign_input *input, const struct foreign_tally *sent);

/* Sends a WIRE_DAMAGE or a WIRE_END. Only the first damage is reported. */
void foreign_send_word(enum wire_kind kind, const char *message);

#endif
