#include "babeltrace/replayer.h"

static int pull(void *context, bt_message_array_const *messages, uint64_t *count, struct error *err)
{
    struct replayer *replayer = context;
    bt_message_iterator_next_status status =
        bt_message_iterator_next(replayer->upstream, messages, count);

    replayer->is_starved = status == BT_MESSAGE_ITERATOR_NEXT_STATUS_AGAIN;
    if (replayer->is_starved)
        return -EAGAIN;
    if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK ||
        status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END)
        return status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK;
    if (!replayer->component.cause)
        replayer->component.cause = bt_current_thread_take_error();
    return error_set(err, -EBADMSG, "the next message could not be read");
}

int replayer_init(struct replayer *replayer, bt_self_component *self, const bt_value *parameters,
                  void (*retire)(void *context, const bt_message *message))
{
    struct component *component = &replayer->component;
    int rc = component_init(component, self, parameters, (const char *[]){NULL});

    if (rc < 0)
        return rc;
    replayer->feed = (struct feed){.context = replayer, .pull = pull, .retire = retire};
    return component_check(component, feed_start(&replayer->feed, component->dowse));
}

int replayer_step(struct replayer *replayer, int fd)
{
    int rc = replayer->has_started ? 0 : component_start(&replayer->component, fd);

    if (rc < 0)
        return rc;
    replayer->has_started = true;
    rc = component_poll(&replayer->component);
    return rc > 0 && replayer->is_starved ? -EAGAIN : rc;
}

void replayer_release(struct replayer *replayer)
{
    component_release(&replayer->component);
    BT_MESSAGE_ITERATOR_PUT_REF_AND_RESET(replayer->upstream);
}
