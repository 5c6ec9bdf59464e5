/*
 * foreign_encoder.h - turns libbabeltrace2's messages into records on the wire.
 */
#ifndef DOWSE_TRACE_CTF_FOREIGN_ENCODER_H
#define DOWSE_TRACE_CTF_FOREIGN_ENCODER_H

#include <babeltrace2/babeltrace.h>

#include "base/error.h"
#include "base/map.h"
#include "trace/ctf/foreign_wire.h"

/* Zero it first. */
struct foreign_encoder {
    struct text out;
    const struct wire_wishes *wishes; /* may be NULL */
    struct arena arena;
    struct map classes;
    const struct encoder_class *recent[64]; /* a cache before the map */
};

/* Nanoseconds from the clock's origin. Returns 0 or -ERANGE. */
int foreign_time(const bt_clock_snapshot *snapshot, int64_t *time, struct error *err);

bool foreign_is_loss(const bt_message *message);

/* Appends whatever records the message makes, saying that they came from `file`. */
int foreign_encode(struct foreign_encoder *encoder, const bt_message *message, uint32_t file,
                   struct error *err);

void foreign_encoder_release(struct foreign_encoder *encoder);

#endif
