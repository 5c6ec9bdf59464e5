#include "trace/ctf/foreign_decoder.h"

#include "symbols/space.h"
#include "trace/ctf/foreign_fields.h"

struct foreign_class {
    struct trace_class base;
    struct shape shape;
};

static int lay_out(struct trace_class *class, struct arena *arena, uint32_t strsize)
{
    class->payload = foreign_type(&((struct foreign_class *)class)->shape, arena, strsize);
    return class->payload ? 0 : -ENOMEM;
}

static char *cut_at_colon(char *text, char *colon)
{
    *colon = '\0';
    return text;
}

/* dowse's own events, come by way of Babeltrace, have four parts. A function may hold colons. */
static bool name_as_dowse(struct trace_class *class, char *name, struct arena *arena)
{
    char *first = strchr(name, ':');
    char *second = first ? strchr(first + 1, ':') : NULL;
    char *last = strrchr(name, ':');
    struct probe *probe = &class->probe;

    if (!second || second == last || !class->family)
        return false;
    probe->provider = cut_at_colon(name, first);
    probe->module = cut_at_colon(first + 1, second);
    probe->function = cut_at_colon(second + 1, last);
    probe->name = last + 1;

    const struct object object = {.name = probe->module,
                                  .path = probe->module,
                                  .is_executable = *probe->module && !strstr(probe->module, ".so")};
    probe->object = arena_copy(arena, &object, sizeof(object));
    class->origin = TRACE_OWN_FIELDS;
    return true;
}

/* An event a:b is the probe a:::b, and one with no colon is ctf:::NAME. */
static int name_class(struct trace_class *class, struct arena *arena)
{
    char *name = arena_strdup(arena, class->title);

    if (!name)
        return -ENOMEM;
    if (name_as_dowse(class, name, arena))
        return class->probe.object ? 0 : -ENOMEM;

    char *colon = strchr(name, ':');
    class->probe = (struct probe){.provider = colon ? cut_at_colon(name, colon) : "ctf",
                                  .module = "",
                                  .function = "",
                                  .name = colon ? colon + 1 : name};
    return 0;
}

static int read_class(struct trace_class *class, struct wire_cursor body, struct arena *arena)
{
    struct shape *shape = &((struct foreign_class *)class)->shape;

    class->lay_out = lay_out;
    class->title = wire_string(&body, NULL);
    class->family = (const void *)(uintptr_t)wire_number(&body);
    class->clock_offset = (int64_t)wire_number(&body);
    class->contexts = wire_number(&body) & TRACE_ALL_CONTEXTS;
    class->numbered = wire_number(&body);

    int rc = wire_shape(&body, arena, shape);
    if (rc == 0 && (shape->kind != SHAPE_STRUCT || class->numbered > shape->part_count))
        return -EBADMSG;
    return rc < 0 ? rc : name_class(class, arena);
}

static int declare(struct foreign_decoder *decoder, struct wire_cursor body, struct error *err)
{
    struct arena *arena = &decoder->trace->arena;
    size_t size = (size_t)(body.end - body.at);
    struct trace_class *class = map_get(&decoder->declared, body.at, size);

    if (!class) {
        const char *kept = arena_copy(arena, body.at, size);

        class = arena_alloc(arena, sizeof(struct foreign_class));
        if (!kept || !class)
            return error_no_memory(err);

        int rc = read_class(class, (struct wire_cursor){kept, kept + size}, arena);
        if (rc == -EBADMSG)
            return error_set(err, rc, "the event %s has a field that cannot be read", class->title);
        if (rc < 0 || map_put(&decoder->declared, kept, size, class) < 0 ||
            trace_add_class(decoder->trace, class) < 0)
            return error_no_memory(err);
    }
    return vector_push(&decoder->numbered, class) < 0 ? error_no_memory(err) : 0;
}

static int enter_event(struct foreign_decoder *decoder, struct wire_cursor body, struct error *err)
{
    size_t size = (size_t)(body.end - body.at);
    struct wire_event event = {.class = UINT32_MAX};

    if (size >= sizeof(event))
        memcpy(&event, body.at, sizeof(event));
    if (event.class >= decoder->numbered.count || event.identities[IDENTITY_EXECNAME] > size)
        return error_set(err, -EBADMSG, "libbabeltrace2 gave an event of no known class");

    struct wire_cursor name = {body.at + event.identities[IDENTITY_EXECNAME], body.end};
    decoder->base.event = (struct trace_event){
        .class = decoder->numbered.items[event.class],
        .time = event.time,
        .pid = event.identities[IDENTITY_PID],
        .tid = event.identities[IDENTITY_TID],
        .cpu = event.identities[IDENTITY_CPU],
        .execname = name.at == body.at ? "" : wire_string(&name, NULL),
    };
    decoder->values = (struct wire_cursor){body.at + sizeof(event), body.end};
    decoder->omitted = event.omitted;
    if (event.file < decoder->tally_count)
        decoder->tallies[event.file].events++;
    return 1;
}

static void note_loss(struct foreign_decoder *decoder, struct wire_cursor body)
{
    struct trace_losses *losses = &decoder->trace->losses;
    uint64_t file = wire_number(&body);

    if (file < decoder->tally_count)
        decoder->tallies[file].losses++;
    losses->events += wire_number(&body);
    losses->packets += wire_number(&body);
    losses->is_inexact |= wire_number(&body) != 0;
}

int foreign_decode(struct foreign_decoder *decoder, struct wire_cursor *records, struct error *err)
{
    struct trace *trace = decoder->trace;
    struct wire_cursor body;
    enum wire_kind kind;
    int rc = 0;

    while (rc == 0 && wire_record(records, &kind, &body)) {
        if (kind == WIRE_EVENT)
            rc = enter_event(decoder, body, err);
        else if (kind == WIRE_CLASS)
            rc = declare(decoder, body, err);
        else if (kind == WIRE_LOSS)
            note_loss(decoder, body);
        else if (kind == WIRE_TARGET && !trace->target)
            trace->target = (int)(wire_number(&body) & INT32_MAX);
        else if (kind == WIRE_DAMAGE)
            trace_note_damage(trace, error_set(err, -EBADMSG, "%s", wire_string(&body, NULL)), err);
        else if (kind == WIRE_END)
            decoder->has_ended = true;
    }
    return rc;
}

/* Any record that a clause makes says where it came from. */
static uint64_t omissible(const struct foreign_class *class)
{
    uint64_t omitted = class->base.unread;

    for (uint64_t i = 0; i < class->shape.part_count && i < 64; i++) {
        enum identity identity = class->shape.parts[i].identity;

        if (identity == IDENTITY_EXECNAME ? !class->base.is_execname_unread
                                          : identity != IDENTITY_NONE)
            omitted &= ~(UINT64_C(1) << i);
    }
    return omitted;
}

void foreign_decoder_wish(const struct foreign_decoder *decoder, struct wire_wishes *wishes)
{
    for (size_t i = 0; i < decoder->numbered.count && i < WIRE_WISHES; i++) {
        const struct foreign_class *class =
            (const struct foreign_class *)decoder->numbered.items[i];

        if (class->base.unread && !wishes->omitted[i])
            wishes->omitted[i] = class->base.is_ignored ? UINT64_MAX : omissible(class);
    }
}

const uint8_t *foreign_decoder_load(struct trace_source *source, uint8_t *buffer)
{
    const struct foreign_class *class = (const struct foreign_class *)source->event.class;
    const struct foreign_decoder *decoder = (const struct foreign_decoder *)source;
    struct wire_cursor values = decoder->values;

    foreign_load_members(&values, &class->shape, class->base.payload, decoder->omitted, buffer);
    return buffer;
}

/* A context that says who fired the event is shown with the others of its kind. */
void foreign_decoder_visit(struct trace_source *source, trace_visitor *visit, void *context)
{
    const struct foreign_class *class = (const struct foreign_class *)source->event.class;
    struct wire_cursor values = ((struct foreign_decoder *)source)->values;

    for (uint64_t i = 0; i < class->shape.part_count; i++) {
        const struct shape *member = &class->shape.parts[i];

        if (member->identity != IDENTITY_NONE && i >= class->base.numbered)
            foreign_skip(&values, member);
        else
            foreign_visit(&values, member, member->name, visit, context);
    }
}

void foreign_decoder_release(struct foreign_decoder *decoder)
{
    vector_release(&decoder->numbered);
    map_release(&decoder->declared);
}
