/*
 * foreign_decoder.h - turns records on the wire into a trace's classes, events and losses.
 */
#ifndef DOWSE_TRACE_CTF_FOREIGN_DECODER_H
#define DOWSE_TRACE_CTF_FOREIGN_DECODER_H

#include "base/map.h"
#include "trace/ctf/foreign_wire.h"
#include "trace/trace.h"

/* How much has come from one stream. */
struct foreign_tally {
    uint64_t events;
    uint64_t losses;
};

/* The start of a source that gets its records somehow. Zero it, then set the first two members. */
struct foreign_decoder {
    struct trace_source base;
    struct trace *trace;
    struct foreign_tally *tallies; /* one for each file; there may be none */
    size_t tally_count;

    VECTOR(struct trace_class *) numbered; /* empty it when records come from a new encoder */
    struct map declared;                   /* classes that are declared alike are one */
    struct wire_cursor values;             /* of the event */
    uint64_t omitted;
    bool has_ended;
};

/* Takes records up to an event, which borrows from them. Returns 1, or 0 if they ran out first. */
int foreign_decode(struct foreign_decoder *decoder, struct wire_cursor *records, struct error *err);

/* Tells the encoder what the trace's reader has no use for. */
void foreign_decoder_wish(const struct foreign_decoder *decoder, struct wire_wishes *wishes);

/* The operations that such sources share. */
const uint8_t *foreign_decoder_load(struct trace_source *source, uint8_t *buffer);
void foreign_decoder_visit(struct trace_source *source, trace_visitor *visit, void *context);

void foreign_decoder_release(struct foreign_decoder *decoder);

#endif
