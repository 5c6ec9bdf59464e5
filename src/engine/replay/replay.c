#include "engine/replay/replay.h"

#include <string.h>

#include "engine/replay/firings.h"
#include "engine/replay/texts.h"
#include "trace/event.h"

enum {
    MOST_PAYLOAD_BYTES = 64 << 20
};

static int describe(const struct probe *probe, const struct signature **out, struct error *err)
{
    struct replay_class *class = replay_class_of(probe);

    *out = &class->signature;
    return replay_prepare(class, err);
}

/* A replay holds no record back, so the trace still stands at the event. */
static void print_event(const struct signature *signature, const void *event, size_t size,
                        struct text *out)
{
    const struct replay_class *class =
        (const void *)((const char *)signature - offsetof(struct replay_class, signature));
    struct trace_source *source = merge_first(&class->replay->trace.due);

    (void)event;
    (void)size;
    source->operations->print(source, out);
}

/* The eldest class of this one's trace that has this one's names, but for the last. */
static int find_eldest(struct replay_class *class, const char *name, bool may_be_first,
                       struct replay_class **out)
{
    struct map *eldest = &class->replay->eldest;
    const struct probe *probe = &class->class->probe;
    struct text key = {0};

    text_printf(&key, "%p\n%s\n%s\n%s\n%s", class->class->family, probe->provider, probe->module,
                probe->function, name);

    int rc = key.failed ? -ENOMEM : 0;
    *out = rc == 0 ? map_get(eldest, key.data, key.length) : NULL;
    if (rc == 0 && !*out && may_be_first)
        rc = map_put(eldest, key.data, key.length, *out = class);
    text_release(&key);
    return rc;
}

static int add_reads(struct replay_class *class)
{
    struct replay_class *rival;

    if (firings_add_class(class) < 0 ||
        find_eldest(class, class->class->probe.name, false, &rival) < 0)
        return -ENOMEM;
    if (rival && class->live && class->live->kind > PROBE_TICK)
        class->replay->has_rivals = class->has_rival = rival->is_rivalled = true;
    return 0;
}

static int add_class(struct replay *replay, struct trace_class *recorded)
{
    struct replay_class *class = arena_alloc(&replay->trace.arena, sizeof(*class));

    if (!class || vector_push(&replay->classes, class) < 0)
        return -ENOMEM;
    *class = (struct replay_class){.replay = replay, .class = recorded, .eldest = class};
    if (recorded->origin == TRACE_FOREIGN)
        return 0;
    if (recorded->origin == TRACE_READS)
        return add_reads(class);
    if (find_eldest(class, recorded->probe.name, true, &class->eldest) < 0)
        return -ENOMEM;
    if (class->eldest != class && !replay->plays_repeats)
        class->has_siblings = class->eldest->has_siblings = true;
    if (recorded->origin == TRACE_OWN_FIELDS && !class->eldest->own_fields)
        class->eldest->own_fields = class;
    return 0;
}

/* BEGIN, END, ERROR and ticks fire afresh. A probe's own fields say more than any body's. */
static bool is_probe(const struct replay_class *class)
{
    const struct probe *probe = &class->class->probe;

    if (class->class->origin == TRACE_FOREIGN)
        return true;
    if (class->class->origin == TRACE_READS)
        return class->live && class->live->kind > PROBE_TICK &&
               !(class->has_rival && class->replay->prefers_events);
    if (class->eldest->is_rivalled && !class->replay->prefers_events)
        return false;
    return strcmp(probe->provider, "dtrace") != 0 &&
           !(strcmp(probe->provider, "profile") == 0 && strncmp(probe->name, "tick-", 5) == 0) &&
           (class->class->origin == TRACE_OWN_FIELDS || !class->eldest->own_fields);
}

static int offer_class(struct replay_class *class)
{
    struct probe model = class->class->probe;
    uint64_t address = (uintptr_t) class;
    struct replay_class *entry = NULL;

    model.kind = PROBE_POINT;
    if (class->live) {
        firings_describe_probe(class, &model);
    } else if (class->class->origin != TRACE_FOREIGN && strcmp(model.name, "return") == 0) {
        model.kind = PROBE_RETURN;
        if (find_eldest(class, "entry", false, &entry) < 0)
            return -ENOMEM;
    }
    class->entry = entry ? entry->own_fields : NULL;
    model.describe = describe;
    model.addresses = arena_copy(&class->replay->trace.arena, &address, sizeof(address));
    model.address_count = 1;
    return model.addresses ? catalog_add_recorded(class->replay->catalog, &model) : -ENOMEM;
}

static int offer_from(struct replay *replay, size_t first, struct error *err)
{
    for (size_t i = first; i < replay->classes.count; i++)
        if (is_probe(replay->classes.items[i]) && offer_class(replay->classes.items[i]) < 0)
            return error_no_memory(err);
    return 0;
}

int replay_offer_afresh(struct replay *replay, bool prefers_events, struct error *err)
{
    replay->prefers_events = prefers_events;
    return offer_from(replay, 0, err);
}

int replay_offer(struct replay *replay, struct error *err)
{
    size_t first = replay->classes.count;

    for (size_t i = first; i < replay->trace.classes.count; i++)
        if (add_class(replay, replay->trace.classes.items[i]) < 0)
            return error_no_memory(err);
    return offer_from(replay, first, err);
}

static bool is_function(const struct replay_class *class)
{
    return class->class->origin == TRACE_OWN_FIELDS &&
           strncmp(class->class->probe.provider, "pid", strlen("pid")) == 0;
}

/* A function's narrow argument lies in a register as 32 bits, and zeros above them. */
static struct replay_argument argument_from(const struct replay_class *class,
                                            const struct type_member *member)
{
    struct replay_argument argument = {.offset = (uint32_t)(member->bit_offset / 8),
                                       .mask = UINT64_MAX};

    if (type_kind(member->type) == TYPE_FLOAT && class->class->origin == TRACE_OWN_FIELDS)
        argument.size = (uint32_t)type_size(member->type); /* its bits, as live */
    if (!type_is_integer(member->type))
        return argument;
    argument.size = (uint32_t)type_size(member->type);
    if (type_is_signed(member->type))
        argument.sign = UINT64_C(1) << (8 * argument.size - 1);
    if (argument.size < sizeof(uint64_t) && is_function(class))
        argument.mask = UINT32_MAX;
    return argument;
}

static bool names_argument(const char *name)
{
    return strncmp(name, "arg", 3) == 0 && name[3] >= '0' && name[3] <= '9' &&
           (!name[4] || strcmp(name + 4, EVENT_ADDRESS_SUFFIX) == 0);
}

/* Whether arg0 to arg5 follow the typed fields. If one of those has the name, it has a suffix. */
static bool ends_with_registers(const struct type_member *members, size_t count)
{
    for (size_t i = 0; count >= ARGUMENT_REGISTERS && i < ARGUMENT_REGISTERS; i++) {
        const char *name = members[count - ARGUMENT_REGISTERS + i].name;

        if (strncmp(name, "arg", 3) != 0 || name[3] != (char)('0' + i))
            return false;
    }
    return count >= ARGUMENT_REGISTERS;
}

/*
 * The fields count off, as registers do, unless some are named argN. Where the program chose the
 * names, they mean nothing.
 */
static void map_arguments(struct replay_class *class)
{
    const struct type_member *members = class->class->payload->members;
    size_t count = class->class->numbered;
    const char *name = class->class->probe.name;
    bool has_programs_names =
        class->class->origin == TRACE_OWN_FIELDS && strcmp(name, "return") != 0;
    size_t next = 0;

    for (size_t i = 0; i < count; i++) {
        if (strcmp(members[i].name, EVENT_ENTRY_TIME) == 0 && type_size(members[i].type) == 8)
            class->entry_time = &members[i];
        if (strcmp(members[i].name, EVENT_ERRNO) == 0 && type_is_integer(members[i].type) &&
            class->class->origin != TRACE_FOREIGN)
            class->errno_field = argument_from(class, &members[i]);
        if (!has_programs_names && names_argument(members[i].name) &&
            type_is_integer(members[i].type)) {
            class->arguments[members[i].name[3] - '0'] = argument_from(class, &members[i]);
            class->names_arguments = true;
        }
    }

    bool has_registers =
        has_programs_names && strcmp(name, "entry") == 0 && ends_with_registers(members, count);
    for (size_t i = has_registers ? count - ARGUMENT_REGISTERS : 0;
         i < count && next < REPLAY_ARGUMENTS && !class->names_arguments; i++)
        if (type_kind(members[i].type) != TYPE_FLOAT || !is_function(class))
            class->arguments[next++] = argument_from(class, &members[i]);
}

static struct argument *add_fields(struct argument *to, const struct type *payload, uint32_t offset)
{
    for (uint64_t i = 0; i < payload->count; i++)
        *to++ = (struct argument){
            .name = payload->members[i].name,
            .type = payload->members[i].type,
            .place = ARGUMENT_IN_EVENT,
            .event_offset = offset + (uint32_t)(payload->members[i].bit_offset / 8),
        };
    return to;
}

/* A field that is also one of arg0 to arg5 is read from there, with no check of an address. */
static void read_from_words(const struct replay_class *class, struct argument *field)
{
    static const struct argument_word words[ARGUMENT_REGISTERS] = {
        {DIF_ARRAY_ARGUMENTS, 0}, {DIF_ARRAY_ARGUMENTS, 1}, {DIF_ARRAY_ARGUMENTS, 2},
        {DIF_ARRAY_ARGUMENTS, 3}, {DIF_ARRAY_ARGUMENTS, 4}, {DIF_ARRAY_ARGUMENTS, 5}};

    for (size_t i = 0; i < ARGUMENT_REGISTERS && class->class->origin != TRACE_BODY; i++) {
        const struct replay_argument *argument = &class->arguments[i];

        if (argument->size && argument->offset == field->event_offset &&
            type_is_integer(field->type)) {
            field->place = ARGUMENT_IN_WORDS;
            field->words = &words[i];
            field->word_count = 1;
        }
    }
}

int replay_prepare(struct replay_class *class, struct error *err)
{
    struct arena *arena = &class->replay->trace.arena;
    struct trace_class *recorded = class->class;

    if (class->is_prepared)
        return 0;

    int rc = class->entry ? replay_prepare(class->entry, err) : 0;
    if (rc < 0)
        return rc;
    if (recorded->lay_out(recorded, arena, (uint32_t) class->replay->options->strsize) < 0)
        return error_no_memory(err);
    if (recorded->payload->size > MOST_PAYLOAD_BYTES)
        return error_set(err, -E2BIG, "the event %s needs over %d MiB; lower -x strsize",
                         recorded->title, MOST_PAYLOAD_BYTES >> 20);

    class->is_prepared = class->live;
    if (class->live)
        return 0;
    while (recorded->numbered && texts_find_pointer(recorded, recorded->numbered - 1))
        recorded->numbered--;

    const struct type *entry = class->entry ? class->entry->class->payload : NULL;
    size_t count = recorded->payload->count + (entry ? entry->count : 0);
    struct argument *all = arena_array(arena, count + 1, sizeof(*all));
    if (!all)
        return error_no_memory(err);
    class->size = (uint32_t)recorded->payload->size;

    struct argument *own = entry ? add_fields(all, entry, class->size) : all;
    add_fields(own, recorded->payload, 0);
    class->signature = (struct signature){
        .numbered = own, .numbered_count = recorded->numbered, .named = all, .named_count = count};
    class->signature.print_event = recorded->has_format ? print_event : NULL;
    map_arguments(class);
    for (size_t i = 0; i < recorded->numbered; i++)
        read_from_words(class, &own[i]);
    if (texts_name_pointers(recorded, own, arena) < 0 ||
        (entry && texts_name_pointers(class->entry->class, all, arena) < 0))
        return error_no_memory(err);
    class->is_prepared = true;
    return 0;
}

void replay_release(struct replay *replay)
{
    for (size_t i = 0; i < replay->reads.count; i++)
        programs_release(&replay->reads.items[i].programs);
    vector_release(&replay->reads);
    recall_release(&replay->recall);
    trace_release(&replay->trace);
    vector_release(&replay->classes);
    map_release(&replay->eldest);
}
