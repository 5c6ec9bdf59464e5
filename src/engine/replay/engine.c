#include "engine/replay/engine.h"

#include "engine/replay/needs.h"
#include "engine/replay/own_firings.h"
#include "engine/ticks.h"

enum {
    EVENTS_AT_ONCE = 32768
};

struct replay_engine {
    struct engine base;
    struct engine_setup setup;
    struct engine_sink relay; /* from the machine to the setup's sink */
    struct player player;
    struct own_firings own;
    size_t enablings_noted;
    size_t objects_verified;
    unsigned noticed;
    struct ticks ticks;
    int64_t next_tick;
    bool has_ended;
};

static struct replay_engine *self_of(struct engine *engine)
{
    return (struct replay_engine *)engine;
}

static int relay_record(void *context, const struct record *record)
{
    const struct replay_engine *self = context;
    struct record recorded = *record;

    recorded.timestamp += self->player.origin;
    recorded.cpu = self->player.environment->recorded_cpu;
    recorded.execname = self->player.environment->execname;
    return self->setup.sink.record(self->setup.sink.context, &recorded);
}

/* An event is cut short only where the fields of an entry that was not found would be. */
static int relay_fault(void *context, const struct fault_report *report)
{
    const struct replay_engine *self = context;
    struct fault_report named = *report;

    if (named.fault == FAULT_BAD_ADDRESS && address_is_own(named.value) &&
        address_region(named.value) == REGION_EVENT &&
        (uint32_t)named.value >= self->player.firing->event_size)
        named.fault = FAULT_NOT_RECORDED;
    return self->setup.sink.fault(self->setup.sink.context, &named);
}

static int relay_delta(void *context, const struct aggregation_delta *delta)
{
    const struct replay_engine *self = context;

    return self->setup.sink.delta(self->setup.sink.context, delta);
}

static void relay_drops(void *context, enum drop kind, uint64_t count)
{
    const struct replay_engine *self = context;

    self->setup.sink.drops(self->setup.sink.context, kind, count);
}

static int drain(struct engine *engine, struct error *err)
{
    return player_drain(&self_of(engine)->player, err);
}

static int fire(struct engine *engine, const struct probe *probe, struct error *err)
{
    return own_firings_fire(&self_of(engine)->own, probe, err);
}

static int enable(struct replay_engine *self, struct error *err)
{
    size_t count;
    const struct enabling *enablings = script_enablings(self->setup.script, &count);
    int rc = 0;

    while (rc == 0 && self->enablings_noted < count)
        rc = needs_note(&self->setup, &enablings[self->enablings_noted++], &self->noticed, err);
    self->objects_verified = script_program(self->setup.script)->objects.count;
    machine_unload(self->player.machine);
    if (rc == 0)
        rc = machine_enable(self->player.machine, enablings, count, err);
    self->player.keeps_order = needs_order(self->setup.script);
    for (size_t i = 0; self->setup.replay->reads.count && i < count; i++)
        if (probe_is_dowses_own(enablings[i].probe))
            own_firings_enable(&self->own, enablings[i].probe);
    return rc < 0 ? rc : player_prepare(&self->player, err);
}

/* A live source of messages may gain classes at any time. */
static int learn_classes(struct replay_engine *self, struct error *err)
{
    int rc = replay_offer(self->setup.replay, err);

    if (rc == 0)
        rc = script_rematch(self->setup.script, err);
    if (rc == 0)
        rc = engine_verify(script_program(self->setup.script), self->objects_verified, err);
    return rc < 0 ? rc : enable(self, err);
}

static int fire_tick(struct replay_engine *self, struct error *err)
{
    self->player.time = self->next_tick;

    const struct probe *tick = ticks_take(&self->ticks, self->player.time);
    self->next_tick = ticks_next_due(&self->ticks);
    return tick ? fire(&self->base, tick, err) : 0;
}

static int step(struct replay_engine *self, struct trace_source *source, struct error *err)
{
    struct replay *replay = self->setup.replay;

    if (source->event.time >= self->next_tick && self->next_tick != INT64_MAX)
        return fire_tick(self, err);
    if (source->event.class->index >= replay->classes.count)
        return learn_classes(self, err);
    if (replay->classes.items[source->event.class->index]->own_probe)
        return own_firings_play(&self->own, source, err);
    return player_play(&self->player, source, self->next_tick, err);
}

static int wait_for_events(struct engine *engine, int64_t nanoseconds, struct error *err)
{
    struct replay_engine *self = self_of(engine);
    const struct control *control = self->player.environment->control;
    struct trace *trace = &self->setup.replay->trace;
    uint64_t last = trace->events_read + EVENTS_AT_ONCE;
    int rc = 0;

    (void)nanoseconds;
    for (int i = 0; rc >= 0 && i < EVENTS_AT_ONCE && trace->events_read < last && !control->stop;
         i++) {
        struct trace_source *source;

        rc = trace_peek(trace, &source, err);
        if (rc <= 0) {
            self->has_ended = rc != -EAGAIN;
            return self->has_ended ? rc : 0;
        }
        rc = step(self, source, err);
    }
    return rc;
}

static int start(struct engine *engine, struct error *err)
{
    struct replay_engine *self = self_of(engine);

    if (ticks_start(&self->ticks, self->setup.script, self->player.time) < 0)
        return error_no_memory(err);
    for (size_t i = self->ticks.all.count; i--;)
        if (own_firings_has(&self->own, self->ticks.all.items[i].probe))
            self->ticks.all.items[i].due = INT64_MAX;
    self->next_tick = ticks_next_due(&self->ticks);
    return 0;
}

static int collect(struct engine *engine, struct error *err)
{
    return machine_collect(self_of(engine)->player.machine, err);
}

static enum engine_state state(struct engine *engine, int *exit_status)
{
    struct replay_engine *self = self_of(engine);
    enum engine_state state = machine_state(self->player.machine, exit_status);

    return state == ENGINE_RUNNING && self->has_ended ? ENGINE_FINISHED : state;
}

static int stop(struct engine *engine, struct error *err)
{
    return machine_stop(self_of(engine)->player.machine, false, err);
}

static struct space *space(struct engine *engine, uint32_t number)
{
    (void)engine;
    (void)number;
    return NULL;
}

static void destroy(struct engine *engine)
{
    struct replay_engine *self = self_of(engine);

    own_firings_release(&self->own);
    player_release(&self->player);
    ticks_release(&self->ticks);
    free(self);
}

static int prepare(struct replay_engine *self, struct error *err)
{
    const struct engine_setup *setup = &self->setup;
    struct trace_source *first;
    int rc = player_init(&self->player, setup, &self->relay, err);

    if (rc < 0)
        return rc;
    if (trace_peek(&setup->replay->trace, &first, err) > 0)
        self->player.time = first->event.time;
    return enable(self, err);
}

int replay_engine_create(const struct engine_setup *setup, struct engine **out, struct error *err)
{
    static const struct engine_operations operations = {
        .fire = fire,
        .start = start,
        .wait = wait_for_events,
        .drain = drain,
        .collect = collect,
        .state = state,
        .stop = stop,
        .space = space,
        .destroy = destroy,
    };
    struct replay_engine *self = calloc(1, sizeof(*self));

    if (!self)
        return error_no_memory(err);
    self->base.operations = &operations;
    self->setup = *setup;
    self->own.player = &self->player;
    self->relay = (struct engine_sink){.context = self,
                                       .record = relay_record,
                                       .fault = relay_fault,
                                       .delta = relay_delta,
                                       .drops = relay_drops};

    int rc = prepare(self, err);
    if (rc < 0) {
        destroy(&self->base);
        return rc;
    }
    *out = &self->base;
    return 0;
}
