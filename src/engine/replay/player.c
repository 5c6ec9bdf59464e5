#include "engine/replay/player.h"

#include <string.h>

#include "dif/run.h"
#include "dif/usage.h"
#include "engine/replay/texts.h"
#include "runtime/table.h"

enum {
    FOLLOWED_AT_ONCE = 4096
};

int player_init(struct player *player, const struct engine_setup *setup,
                const struct engine_sink *sink, struct error *err)
{
    int rc =
        machine_create(script_program(setup->script), setup->options, sink, &player->machine, err);

    if (rc < 0)
        return rc;
    player->replay = setup->replay;
    player->firing = machine_begin_replay(player->machine, &player->environment);
    player->threads.firing = player->firing;
    player->origin = (uint64_t)setup->replay->trace.time_origin;
    player->environment->control->clock.wall_offset = setup->replay->trace.time_origin;
    setup->replay->recall.program = script_program(setup->script);
    setup->replay->recall.time_passes = dif_time_passes(script_program(setup->script));
    setup->replay->recall.strsize = setup->replay->trace.strsize;
    player->entry =
        calloc(1, sizeof(*player->entry) + (ARGUMENT_WORDS + FLOAT_WORDS) * sizeof(uint64_t));
    return player->entry ? 0 : error_no_memory(err);
}

void player_release(struct player *player)
{
    threads_release(&player->threads);
    machine_destroy(player->machine);
    text_release(&player->payload);
    free(player->entry);
}

/* Whether its firings say that a function's result was not known, as after an indirect tail call.
 */
static bool may_lack_result(const struct replay_class *class)
{
    return class->inputs && class->live->kind == PROBE_RETURN &&
           class->arguments[ARGUMENT_LACKS_RESULT].size &&
           strncmp(class->class->probe.provider, "pid", strlen("pid")) == 0;
}

/* Clauses that record nothing, and need nothing set up for them, can be called as they are. */
static const struct image_probe *find_bare(const struct player *player,
                                           const struct replay_class *class)
{
    const struct image_probe *clauses = machine_clauses(player->machine, class->probe);

    if (!clauses || (class->inputs && class->contexts & TRACE_EXECNAME) ||
        class->usage & (DIF_USES_RUNTIME | DIF_USES_FRESH_STATE | DIF_USES_ENTRY))
        return NULL;
    for (uint32_t i = 0; i < clauses->enabling_count; i++)
        if (!clauses->enablings[i].clause->native || clauses->enablings[i].clause->records ||
            (clauses->enablings[i].clause->reads_result && may_lack_result(class)))
            return NULL;
    return clauses;
}

/* Returns false if an argument is not a number in the event. */
static bool list_arguments(struct firing *firing, struct replay_class *class)
{
    class->quick_count = 0;
    for (unsigned left = class->argument_mask; left; left &= left - 1) {
        const struct replay_argument *from = &class->arguments[__builtin_ctz(left)];
        uint32_t shift = 64 - 8 * from->size;

        if (!from->size)
            return false;
        class->quick[class->quick_count++] = (struct quick_argument){
            &firing->arguments[__builtin_ctz(left)],
            (int32_t)(EVENT_HEADER_SIZE + from->offset + from->size) - 8, shift,
            from->mask & (from->sign ? UINT64_MAX : UINT64_MAX >> shift)};
    }
    return true;
}

/* Every class with an entry's own fields keeps its calls, if some return needs them. */
int player_prepare(struct player *player, struct error *err)
{
    for (size_t i = 0; i < player->replay->classes.count; i++) {
        struct replay_class *class = player->replay->classes.items[i];

        class->keeps_calls = class->eldest->is_awaited && class->class->origin == TRACE_OWN_FIELDS;
        class->packed_size = class->has_siblings || class->is_printed || class->own_probe
                                 ? 0
                                 : class->class->packed_size;
        class->bare = class->probe && !class->keeps_calls && list_arguments(player->firing, class)
                          ? find_bare(player, class)
                          : NULL;
        player->keeps_order |= class->keeps_calls;
        if (class->class->origin == TRACE_FOREIGN) {
            class->class->is_ignored = !class->probe;
            class->class->is_execname_unread =
                !(class->contexts & TRACE_EXECNAME) && !class->is_printed;
            class->class->unread = ~class->members_read;
        }

        int rc = class->keeps_calls ? replay_prepare(class, err) : 0;
        if (rc < 0)
            return rc;

        size_t size = (size_t) class->size + (class->entry ? class->entry->size : 0) + 1;
        if (size > player->payload.length)
            text_fill(&player->payload, 0, size - player->payload.length);
    }
    return player->payload.failed ? error_no_memory(err) : 0;
}

int player_drain(struct player *player, struct error *err)
{
    player->drained = player->firing->ring.head;
    return machine_drain(player->machine, err);
}

static const struct table *table_of(const struct firing *firing)
{
    return (const void *)((const uint8_t *)firing + firing->table);
}

/* Nothing waits in a replay: records go out at once, and a table is emptied before it fills. */
static inline int settle(struct player *player, struct error *err)
{
    uint64_t used = table_of(player->firing)->used;
    bool has_grown = used != player->table_used;

    player->table_used = used;
    if (player->firing->ring.head == player->drained &&
        !(has_grown && machine_tables_are_filling(player->machine)))
        return 0;
    return player_drain(player, err);
}

/* Several replays may take turns in one thread. */
static inline struct recall *start_recall(const struct player *player)
{
    struct recall *recall = &player->replay->recall;

    recall_forget(recall);
    if (player->replay->needs_recall)
        recall_attach(recall, player->firing);
    return recall;
}

static int play_reads(struct player *player, const struct replay_class *class,
                      const struct probe *probe, const uint8_t *packed, int64_t time,
                      struct error *err)
{
    struct firing *firing = player->firing;
    struct recall *recall = start_recall(player);

    recall->recording = class->recording;
    if (recall_enter(recall, class->inputs, packed, firing, player->entry,
                     player->environment->execname) < 0)
        return error_no_memory(err);
    firing->timestamp = (uint64_t)time - player->origin;
    firing->lacks_result = firing->arguments[ARGUMENT_LACKS_RESULT] && may_lack_result(class);
    machine_fire(player->machine, probe, firing->arguments);
    firing->lacks_result = false;
    return settle(player, err);
}

/* As when tracing live, BEGIN, END and ticks fire in one thread, which is dowse's own. */
static int enter_own_thread(struct player *player, uint32_t pid, uint32_t tid, const char *execname)
{
    int rc = threads_switch(&player->threads, player->environment->pid, UINT32_MAX, 0);

    player->firing->pid = pid;
    player->firing->tid = tid;
    strncpy(player->environment->execname, execname, EXECNAME_SIZE - 1);
    return rc;
}

int player_fire_recorded(struct player *player, const struct replay_class *class,
                         const struct trace_event *event, const uint8_t *packed, struct error *err)
{
    if (enter_own_thread(player, event->pid, event->tid, event->execname) < 0)
        return error_no_memory(err);
    memset(player->firing->arguments, 0, sizeof(player->firing->arguments));
    player->environment->recorded_cpu = event->cpu;
    if (player->time < event->time)
        player->time = event->time;
    return play_reads(player, class, class->own_probe, packed, event->time, err);
}

int player_fire(struct player *player, const struct probe *probe, struct error *err)
{
    struct firing *firing = player->firing;

    if (enter_own_thread(player, player->environment->pid, player->environment->pid, "dowse") < 0)
        return error_no_memory(err);
    start_recall(player);
    firing->entry = NULL;
    firing->event_size = 0;
    firing->timestamp = (uint64_t)player->time - player->origin;
    machine_fire(player->machine, probe, NULL);
    return settle(player, err);
}

static inline uint64_t read_argument(const struct replay_argument *argument, const uint8_t *payload)
{
    uint64_t value = 0;

    if (argument->size == sizeof(value))
        memcpy(&value, payload + argument->offset, sizeof(value));
    else if (argument->size == sizeof(uint32_t))
        memcpy(&value, payload + argument->offset, sizeof(uint32_t));
    else if (argument->size)
        memcpy(&value, payload + argument->offset, argument->size);
    else
        value = address_make(REGION_EVENT, argument->offset);
    return ((value ^ argument->sign) - argument->sign) & argument->mask;
}

static int keep_call(struct player *player, const struct replay_class *class,
                     const uint8_t *payload, int64_t time)
{
    const struct replay_class *model = class->eldest->own_fields;
    struct call *call = threads_enter(&player->threads, class->eldest, time, model->size);

    if (!call)
        return -ENOMEM;
    for (size_t i = 0; i < ARGUMENT_REGISTERS; i++)
        call->arguments[i] = read_argument(&class->arguments[i], payload);
    memset(call->payload, 0, model->size);
    memcpy(call->payload, payload, class->size < model->size ? class->size : model->size);
    return 0;
}

/* A return has its entry's time. The arguments are in the entry's own event, if there was one. */
static void pair_with_entry(struct player *player, const struct replay_class *class)
{
    struct firing *firing = player->firing;
    struct call *call = NULL;
    uint64_t recorded = 0;

    if (class->entry_time)
        memcpy(&recorded, firing->event + class->entry_time->bit_offset / 8, sizeof(recorded));

    int64_t time = (int64_t)(recorded + (uint64_t) class->class->clock_offset);
    if (class->needs_call)
        call =
            threads_leave(&player->threads, class->entry->eldest, class->entry_time ? &time : NULL);
    player->entry->timestamp = (uint64_t)(call ? call->time : time) - player->origin;
    if (call || (class->entry_time && !(class->usage & DIF_USES_ENTRY_REGISTERS)))
        firing->entry = player->entry;
    if (!call)
        return;
    memcpy(player->entry->words, call->arguments, sizeof(call->arguments));
    memmove(player->payload.data, firing->event, class->size);
    memcpy(player->payload.data + class->size, call->payload, class->entry->size);
    firing->event = (const uint8_t *)player->payload.data;
    firing->event_size += class->entry->size;
    free(call);
}

/* The thread may have changed CPU between the two, and other threads' events may lie between. */
static bool repeats_firing(struct player *player, const struct replay_class *class, int64_t time)
{
    struct firing_mark *mark = threads_mark(&player->threads);
    struct firing_mark last = *mark;

    *mark = (struct firing_mark){class, time};
    return last.class && last.time == time && last.class != class &&
           last.class->eldest == class->eldest;
}

static inline void read_arguments(struct firing *firing, const struct replay_class *class,
                                  const uint8_t *payload)
{
    for (unsigned left = class->argument_mask; left; left &= left - 1)
        firing->arguments[__builtin_ctz(left)] =
            read_argument(&class->arguments[__builtin_ctz(left)], payload);
}

static inline int enter_thread(struct player *player, const struct trace_event *event,
                               const struct replay_class *class, struct error *err)
{
    if (class->contexts & TRACE_EXECNAME)
        strncpy(player->environment->execname, event->execname, EXECNAME_SIZE - 1);
    player->environment->recorded_cpu = event->cpu;
    return threads_switch(&player->threads, event->pid, event->tid, event->serial) < 0
               ? error_no_memory(err)
               : 0;
}

/* The event's thread has been entered. */
static int play(struct player *player, const struct replay_class *class, const uint8_t *payload,
                int64_t time, struct error *err)
{
    struct firing *firing = player->firing;

    if (class->inputs)
        return play_reads(player, class, class->probe, payload, time, err);
    firing->event = payload;
    firing->event_size = class->size;
    firing->entry = NULL;
    if (class->keeps_calls && keep_call(player, class, payload, time) < 0)
        return error_no_memory(err);
    if (!class->probe)
        return 0;
    if (class->probe->kind == PROBE_RETURN)
        pair_with_entry(player, class);
    if (player->replay->needs_recall) {
        struct recall *recall = start_recall(player);

        if (class->class->has_texts && texts_recall(class->class, firing->event, recall) < 0)
            return error_no_memory(err);
    }
    read_arguments(firing, class, firing->event);
    firing->timestamp = (uint64_t)time - player->origin;
    player->environment->has_recorded_errno = class->errno_field.mask;
    player->environment->recorded_errno =
        (int32_t)read_argument(&class->errno_field, firing->event);
    machine_fire(player->machine, class->probe, firing->arguments);
    player->environment->has_recorded_errno = false;
    return settle(player, err);
}

/* Runs a bare probe's clauses from the one at `first`. Returns false at one that faults. */
static inline bool call_clauses(struct firing *firing, const struct image_probe *probe,
                                uint32_t first)
{
    for (uint32_t i = first; i < probe->enabling_count; i++) {
        firing->enabling = &probe->enablings[i];
        probe->enablings[i].clause->native(firing);
        if (firing->fault)
            return false;
    }
    return true;
}

/* After a bare clause has faulted, the later clauses run too, unless ERROR has called exit(). */
static void finish_faulted(struct firing *firing, const struct image_probe *probe)
{
    do
        dif_handle_fault(firing);
    while (!firing->environment->control->stop &&
           !call_clauses(firing, probe, (uint32_t)(firing->enabling - probe->enablings) + 1));
}

/*
 * Plays the run's first event, and those of its class that follow, up to the clock `until`. It
 * stops after one that leaves something to settle. Inlined, so that a constant `count` of arguments
 * needs no loop, and nor does a lone clause.
 */
__attribute__((always_inline)) static inline void play_bare(struct player *player,
                                                            const struct replay_class *class,
                                                            struct trace_run *run, uint64_t until,
                                                            size_t count, bool is_lone)
{
    struct firing *firing = player->firing;
    const struct image_probe *probe = class->bare;
    uint64_t (*native)(struct firing *) = probe->enablings->clause->native;
    const struct table *table = table_of(firing);
    const uint64_t used = player->table_used;
    const uint64_t offset = (uint64_t) class->class->clock_offset - player->origin;
    const uint32_t size = class->packed_size;
    const char *event = run->next;
    const char *last = run->end - size;
    const uint32_t id = packet_event_id(event);
    uint64_t clock = packet_event_time(event, run->clock);

    firing->probe = probe;
    firing->enabling = probe->enablings;
    do {
        firing->timestamp = clock + offset;
        for (size_t i = 0; i < count; i++) {
            const struct quick_argument *argument = &class->quick[i];
            int64_t word;

            memcpy(&word, event + argument->word_offset, sizeof(word));
            *argument->to = (uint64_t)(word >> argument->shift) & argument->mask;
        }
        if (is_lone)
            native(firing);
        else
            call_clauses(firing, probe, 0);
        event += size;
    } while (!firing->fault && table->used == used && event <= last &&
             packet_event_id(event) == id && (clock = packet_event_time(event, clock)) <= until);
    player->replay->trace.events_read += (uint32_t)(event - run->next) / size;
    run->next = event;
    run->clock = firing->timestamp - offset;
    if (firing->fault)
        finish_faulted(firing, probe);
    firing->timestamp = 0;
}

__attribute__((noinline)) static void play_bare_run(struct player *player,
                                                    const struct replay_class *class,
                                                    struct trace_run *run, uint64_t until)
{
    bool is_lone = class->bare->enabling_count == 1;

    if (is_lone && class->quick_count == 1)
        play_bare(player, class, run, until, 1, true);
    else if (is_lone && class->quick_count == 2)
        play_bare(player, class, run, until, 2, true);
    else if (is_lone)
        play_bare(player, class, run, until, class->quick_count, true);
    else
        play_bare(player, class, run, until, class->quick_count, false);
}

/* Passes over the run's first event, and those of its class that follow, up to `until`. */
static void pass_run(struct trace *trace, struct trace_run *run, uint32_t size, uint64_t until)
{
    const char *event = run->next;
    const uint32_t id = packet_event_id(event);
    uint64_t clock = run->clock;

    do {
        clock = packet_event_time(event, clock);
        event += size;
    } while ((size_t)(run->end - event) >= size && packet_event_id(event) == id &&
             packet_event_time(event, clock) <= until);
    trace->events_read += (uint32_t)(event - run->next) / size;
    run->next = event;
    run->clock = clock;
}

/* The class of the run's next event, if it can be taken from there. */
static const struct replay_class *peek_run(const struct replay *replay, const struct trace_run *run)
{
    size_t available = (size_t)(run->end - run->next);
    uint32_t id = available >= EVENT_HEADER_SIZE ? packet_event_id(run->next) : UINT32_MAX;

    if (id >= run->class_count)
        return NULL;

    const struct replay_class *class = replay->classes.items[run->first_class + id];
    return class->packed_size && class->packed_size <= available ? class : NULL;
}

/* Plays the events that follow in the source's packet, up to the time `until`. */
static int play_run(struct player *player, struct trace_source *source, int64_t until,
                    struct error *err)
{
    uint64_t offset = (uint64_t)source->event.class->clock_offset;
    struct trace_run *run = &source->run;
    uint64_t span = (uint64_t)until - (uint64_t)source->event.time;
    uint64_t last_clock = span > ~run->clock ? UINT64_MAX : run->clock + span;
    const struct replay_class *class;
    int rc = 0;

    player->firing->event = NULL;
    while (rc == 0 && !player->environment->control->stop &&
           (class = peek_run(player->replay, run))) {
        const char *event = run->next;
        uint64_t clock = packet_event_time(event, run->clock);
        bool is_wanted = class->probe || class->keeps_calls;

        if (clock > last_clock ||
            (is_wanted && (rc = enter_thread(player, &source->event, class, err)) < 0))
            break;
        if (!is_wanted) {
            pass_run(&player->replay->trace, run, class->packed_size, last_clock);
        } else if (class->bare) {
            play_bare_run(player, class, run, last_clock);
            rc = settle(player, err);
        } else {
            run->next += class->packed_size;
            run->clock = clock;
            player->replay->trace.events_read++;
            rc = play(player, class, (const uint8_t *)event + EVENT_HEADER_SIZE,
                      (int64_t)(clock + offset), err);
        }
    }
    if (player->time < (int64_t)(run->clock + offset))
        player->time = (int64_t)(run->clock + offset);
    return rc;
}

static int play_event(struct player *player, struct trace_source *source,
                      const struct replay_class *class, struct error *err)
{
    const struct trace_event *event = &source->event;
    int rc = enter_thread(player, event, class, err);

    if (rc < 0 || (class->has_siblings && repeats_firing(player, class, event->time)))
        return rc;
    return play(player, class,
                class->inputs ? (const uint8_t *)source->packed
                              : source->operations->load(source, (uint8_t *)player->payload.data),
                event->time, err);
}

/* For a bare clause that does not ask which thread fired it, unless it faults. */
static inline int play_anonymous(struct player *player, struct trace_source *source,
                                 const struct replay_class *class, struct error *err)
{
    struct firing *firing = player->firing;

    if (class->argument_mask)
        read_arguments(firing, class,
                       source->operations->load(source, (uint8_t *)player->payload.data));
    firing->event = NULL;
    firing->probe = class->bare;
    firing->timestamp = (uint64_t)source->event.time - player->origin;
    if (!call_clauses(firing, class->bare, 0)) {
        trace_identify(source);
        if (enter_thread(player, &source->event, class, err) < 0)
            return -ENOMEM;
        finish_faulted(firing, class->bare);
    }
    firing->timestamp = 0;
    return settle(player, err);
}

/* Plays the source's next events that come before `limit`, with no merging between them. */
static int play_following(struct player *player, struct trace_source *source, int64_t limit,
                          struct error *err)
{
    struct replay *replay = player->replay;
    const struct trace_event *event = &source->event;
    const struct control *control = player->environment->control;
    int rc = 0;

    for (int left = FOLLOWED_AT_ONCE; left && rc == 0 && !control->stop; left--) {
        int found = source->operations->next(source, err);

        if (found <= 0 || event->time >= limit || event->class->index >= replay->classes.count) {
            trace_settle_first(&replay->trace, found, err);
            return 0;
        }

        const struct replay_class *class = replay->classes.items[event->class->index];
        replay->trace.events_read++;
        if (player->time < event->time)
            player->time = event->time;
        if (class->bare && !class->has_siblings && !(class->contexts & ~(unsigned)TRACE_TIME)) {
            rc = play_anonymous(player, source, class, err);
        } else if (class->probe || class->keeps_calls) {
            trace_identify(source);
            rc = play_event(player, source, class, err);
        }
    }
    return rc;
}

int player_play(struct player *player, struct trace_source *source, int64_t limit,
                struct error *err)
{
    struct trace *trace = &player->replay->trace;
    const struct trace_event *event = &source->event;
    const struct replay_class *class = player->replay->classes.items[event->class->index];
    int64_t others = player->keeps_order ? merge_others_time(&trace->due) : INT64_MAX;
    int rc = 0;

    trace_take(trace);
    if (player->time < event->time || player->keeps_order)
        player->time = event->time;
    if (class->probe || class->keeps_calls)
        rc = play_event(player, source, class, err);
    if (rc < 0)
        return rc;
    if (limit > trace->end)
        limit = trace->end + 1;
    if (!source->run.next)
        return play_following(player, source, others < limit ? others : limit, err);
    if (source->run.next == source->run.end)
        return 0;
    return play_run(player, source, others < limit ? others : limit - 1, err);
}
