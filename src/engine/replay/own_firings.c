#include "engine/replay/own_firings.h"

static struct replay_class *class_of(const struct replay *replay, const struct trace_source *source)
{
    size_t index = source->event.class->index;

    return index < replay->classes.count ? replay->classes.items[index] : NULL;
}

/* Each of several recordings has ticks of its own, which together would come too often. */
void own_firings_enable(struct own_firings *own, const struct probe *probe)
{
    const struct replay *replay = own->player->replay;

    if (probe->kind == PROBE_TICK && replay->trace.recordings > 1)
        return;
    for (size_t i = 0; i < replay->classes.count; i++) {
        struct replay_class *class = replay->classes.items[i];

        if (!class->live || class->live->kind != probe->kind ||
            strcmp(class->class->probe.name, probe->name) != 0)
            continue;
        class->own_probe = probe;
        own->awaits_end |= probe->kind == PROBE_END;
        own->player->keeps_order |= probe->kind == PROBE_TICK;
    }
}

bool own_firings_has(const struct own_firings *own, const struct probe *tick)
{
    const struct replay *replay = own->player->replay;

    for (size_t i = 0; replay->reads.count && i < replay->classes.count; i++)
        if (replay->classes.items[i]->own_probe == tick)
            return true;
    return false;
}

int own_firings_play(struct own_firings *own, struct trace_source *source, struct error *err)
{
    struct replay *replay = own->player->replay;
    const struct replay_class *class = class_of(replay, source);
    const uint8_t *packed = (const uint8_t *)source->packed;

    trace_take(&replay->trace);
    if (class->own_probe->kind == PROBE_TICK)
        return player_fire_recorded(own->player, class, &source->event, packed, err);
    if (class->own_probe->kind == PROBE_BEGIN) /* of a later recording */
        return 0;
    own->end_class = class;
    own->end = source->event;
    own->end.execname = strncpy(own->end_execname, source->event.execname, EXECNAME_SIZE - 1);
    own->end_fields.length = 0;
    text_append(&own->end_fields, packed, recall_measure(class->inputs, packed));
    return own->end_fields.failed ? error_no_memory(err) : 0;
}

/* What BEGIN's bodies recorded may come before what they read. */
static int fire_begin(struct own_firings *own, const struct probe *begin, struct error *err)
{
    struct replay *replay = own->player->replay;
    const struct replay_class *class;
    struct trace_source *source;
    struct error ignored; /* it comes again with the next peek */

    while (replay->reads.count && trace_peek(&replay->trace, &source, &ignored) > 0 &&
           (class = class_of(replay, source)) &&
           strcmp(class->class->probe.provider, "dtrace") == 0 &&
           strcmp(class->class->probe.name, "END") != 0) {
        trace_take(&replay->trace);
        if (class->own_probe == begin)
            return player_fire_recorded(own->player, class, &source->event,
                                        (const uint8_t *)source->packed, err);
    }
    return player_fire(own->player, begin, err);
}

/* After exit(), the recorded END is still ahead. */
static int fire_end(struct own_firings *own, const struct probe *end, struct error *err)
{
    struct replay *replay = own->player->replay;
    struct trace_source *source;
    struct error ignored; /* the script has not asked for what is damaged */
    int rc = 0;

    while (rc == 0 && own->awaits_end && !own->end_class &&
           own->player->environment->control->stop &&
           trace_peek(&replay->trace, &source, &ignored) > 0) {
        const struct replay_class *class = class_of(replay, source);

        if (class && class->own_probe == end)
            rc = own_firings_play(own, source, err);
        else
            trace_take(&replay->trace);
    }
    if (rc < 0 || !own->end_class)
        return rc < 0 ? rc : player_fire(own->player, end, err);
    return player_fire_recorded(own->player, own->end_class, &own->end,
                                (const uint8_t *)text_string(&own->end_fields), err);
}

int own_firings_fire(struct own_firings *own, const struct probe *probe, struct error *err)
{
    if (probe->kind == PROBE_BEGIN)
        return fire_begin(own, probe, err);
    return probe->kind == PROBE_END ? fire_end(own, probe, err)
                                    : player_fire(own->player, probe, err);
}

void own_firings_release(struct own_firings *own)
{
    text_release(&own->end_fields);
}
