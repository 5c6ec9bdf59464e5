/*
 * signature_notes.h - a probe's typed arguments and where each lies, as a line of a recording's
 * EVENT_PROGRAMS_FILE. With those, a replay compiles a clause to the code that it had live.
 */
#ifndef DOWSE_TRACE_READS_SIGNATURE_NOTES_H
#define DOWSE_TRACE_READS_SIGNATURE_NOTES_H

#include "trace/reads/type_notes.h"
#include "types/signature.h"

/* In prefix order: a word for the kind, its numbers, then its operands. NULL is "none". */
void fetch_write(struct text *out, const struct fetch *fetch);
const struct fetch *fetch_read(struct note_line *note);

/* Writes its types and then a "signature" line. Unless `is_typed`, that says only where argN is. */
void signature_write(struct type_writer *types, const struct signature *signature, bool is_typed);

/* Takes the rest of such a line. The result is of no use after a fault. */
const struct signature *signature_read(const struct type_reader *types, struct note_line *note);

#endif
