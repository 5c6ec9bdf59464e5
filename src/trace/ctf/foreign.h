/*
 * foreign.h - reads other tracers' events, as libbabeltrace2's messages.
 */
#ifndef DOWSE_TRACE_CTF_FOREIGN_H
#define DOWSE_TRACE_CTF_FOREIGN_H

#include <babeltrace2/babeltrace.h>

#include "trace/trace.h"

/* Where messages come from. */
struct foreign_feed {
    void *context;
    /* As a message iterator's next. Returns 1, or 0 at the end, or -EAGAIN. */
    int (*pull)(void *context, bt_message_array_const *messages, uint64_t *count,
                struct error *err);
    /* May be NULL. Takes each message in turn, once the reader is done with it. */
    void (*retire)(void *context, const bt_message *message);
    /* May be NULL. The source has been destroyed. */
    void (*release)(void *context);
};

/* Adds a source to the trace. Failure releases the feed. */
int foreign_add(struct trace *trace, const struct foreign_feed *feed, struct error *err);

/* Adds the CTF trace in one folder. A child process reads it, from the first peek on. */
int foreign_open(struct trace *trace, const char *path, struct error *err);

/* A feed's pull, for an iterator. Its failure leaves libbabeltrace2's own error in place. */
int foreign_pull(bt_message_iterator *iterator, bt_message_array_const *messages, uint64_t *count,
                 struct error *err);

#endif
