/*
 * salvage.h - finds the damage in other tracers' traces, and reads what comes before it.
 *
 * libbabeltrace2 says neither where it failed nor how far it got, so it is given shorter and
 * shorter copies until it succeeds. Then it reads a temporary stand-in for each folder, made of
 * links to the sound files and copies of the others' sound beginnings. The trace itself is never
 * changed.
 */
#ifndef DOWSE_TRACE_CTF_SALVAGE_H
#define DOWSE_TRACE_CTF_SALVAGE_H

#include "trace/ctf/foreign_decoder.h"
#include "trace/ctf/foreign_graph.h"

/* For a child process. Sends the damage, and the records that each file has not yet `sent`. */
void salvage(const struct foreign_input *input, const struct foreign_tally *sent);

#endif
