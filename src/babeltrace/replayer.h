/*
 * replayer.h - runs a component's script over the messages from upstream.
 */
#ifndef DOWSE_BABELTRACE_REPLAYER_H
#define DOWSE_BABELTRACE_REPLAYER_H

#include "babeltrace/component.h"
#include "babeltrace/feed.h"

/* Zero it first. Its owner sets `upstream`, whose reference it then holds. */
struct replayer {
    struct component component;
    struct feed feed;
    bt_message_iterator *upstream;
    bool has_started;
    bool is_starved; /* upstream has said AGAIN */
};

/* `retire` is as for a feed, and its context is the replayer. */
int replayer_init(struct replayer *replayer, bt_self_component *self, const bt_value *parameters,
                  void (*retire)(void *context, const bt_message *message));

/* The script compiles at the first event. Returns 1, or 0 at the end, or -EAGAIN. */
int replayer_step(struct replayer *replayer, int fd);

void replayer_release(struct replayer *replayer);

#endif
