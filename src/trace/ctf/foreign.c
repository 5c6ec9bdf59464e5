/*
 * foreign.c - a run of libbabeltrace2's messages, in this process, as a trace's source.
 */
#include "trace/ctf/foreign.h"

#include "trace/ctf/foreign_decoder.h"
#include "trace/ctf/foreign_encoder.h"

struct foreign {
    struct foreign_decoder decoder;
    struct foreign_encoder encoder;
    struct foreign_feed feed;

    bt_message_array_const messages;
    uint64_t count;
    uint64_t next;
    const bt_message *current;
};

/* Returns 1 for an event. */
static int read_message(struct foreign *foreign, struct error *err)
{
    struct text *records = &foreign->encoder.out;

    records->length = 0;

    int rc = foreign_encode(&foreign->encoder, foreign->current, 0, err);
    if (rc < 0 || !records->length)
        return rc;
    return foreign_decode(&foreign->decoder,
                          &(struct wire_cursor){records->data, records->data + records->length},
                          err);
}

static int next(struct trace_source *source, struct error *err)
{
    struct foreign *foreign = (struct foreign *)source;
    const struct foreign_feed *feed = &foreign->feed;

    for (;;) {
        if (foreign->current && feed->retire)
            feed->retire(feed->context, foreign->current);
        else
            bt_message_put_ref(foreign->current);
        foreign->current = NULL;
        while (foreign->next == foreign->count) {
            int rc = feed->pull(feed->context, &foreign->messages, &foreign->count, err);

            foreign->next = 0;
            if (rc <= 0) {
                foreign->count = 0;
                return rc;
            }
        }
        foreign->current = foreign->messages[foreign->next++];

        int rc = read_message(foreign, err);
        if (rc != 0)
            return rc;
    }
}

static void destroy(struct trace_source *source)
{
    struct foreign *foreign = (struct foreign *)source;

    bt_message_put_ref(foreign->current);
    while (foreign->next < foreign->count)
        bt_message_put_ref(foreign->messages[foreign->next++]);
    foreign_encoder_release(&foreign->encoder);
    foreign_decoder_release(&foreign->decoder);
    if (foreign->feed.release)
        foreign->feed.release(foreign->feed.context);
}

int foreign_add(struct trace *trace, const struct foreign_feed *feed, struct error *err)
{
    static const struct trace_source_operations operations = {.next = next,
                                                              .load = foreign_decoder_load,
                                                              .visit = foreign_decoder_visit,
                                                              .destroy = destroy};
    struct foreign *foreign = arena_alloc(&trace->arena, sizeof(*foreign));

    if (!foreign) {
        if (feed->release)
            feed->release(feed->context);
        return error_no_memory(err);
    }
    *foreign = (struct foreign){.decoder = {.base.operations = &operations, .trace = trace},
                                .feed = *feed};
    return trace_add_source(trace, &foreign->decoder.base) < 0 ? error_no_memory(err) : 0;
}

int foreign_pull(bt_message_iterator *iterator, bt_message_array_const *messages, uint64_t *count,
                 struct error *err)
{
    switch (bt_message_iterator_next(iterator, messages, count)) {
    case BT_MESSAGE_ITERATOR_NEXT_STATUS_OK:
        return 1;
    case BT_MESSAGE_ITERATOR_NEXT_STATUS_END:
        return 0;
    case BT_MESSAGE_ITERATOR_NEXT_STATUS_AGAIN:
        return -EAGAIN;
    default:
        return error_set(err, -EBADMSG, "the next message could not be read");
    }
}
