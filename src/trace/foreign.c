#include "trace/foreign.h"

#include "symbols/space.h"

/* What tracers call each identity, the most fitting first. perf puts its own in the payload. */
static const char *const identity_names[IDENTITY_COUNT][3] = {
    {"vpid", "pid", "perf_pid"},
    {"vtid", "tid", "perf_tid"},
    {"cpu_id", "cpu", "perf_cpu"},
    {"procname", "execname", "comm"},
};

static size_t find_identity(const struct foreign_description *description, enum identity identity)
{
    for (size_t choice = 0; choice < ARRAY_LENGTH(identity_names[0]); choice++) {
        const char *name = identity_names[identity][choice];
        size_t first = strncmp(name, "perf_", strlen("perf_")) == 0 ? 0 : description->numbered;

        for (size_t i = first; i < description->members.part_count; i++) {
            const struct shape *member = description->members.parts[i];

            if (strcmp(member->name, name) == 0 &&
                (identity == IDENTITY_EXECNAME ? member->kind == SHAPE_STRING
                                               : shape_is_integer(member)))
                return i;
        }
    }
    return FOREIGN_NO_MEMBER;
}

static int lay_out(struct trace_class *class, struct arena *arena, uint32_t strsize)
{
    class->payload = shape_type(&((struct foreign_class *)class)->members, arena, strsize);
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

static struct foreign_class *add_class(struct trace *trace,
                                       const struct foreign_description *description)
{
    struct foreign_class *class = arena_alloc(&trace->arena, sizeof(*class));

    if (!class)
        return NULL;
    class->members = description->members;
    class->base = (struct trace_class){.title = description->title,
                                       .host = description->host,
                                       .family = description->family,
                                       .contexts = description->contexts,
                                       .clock_offset = description->clock_offset,
                                       .lay_out = lay_out,
                                       .numbered = description->numbered};
    for (enum identity identity = 0; identity < IDENTITY_COUNT; identity++) {
        class->identities[identity] = find_identity(description, identity);
        if (class->identities[identity] != FOREIGN_NO_MEMBER)
            class->base.contexts |= identity_context(identity);
    }
    if (name_class(&class->base, &trace->arena) < 0 || trace_add_class(trace, &class->base) < 0)
        return NULL;
    return class;
}

struct foreign_class *foreign_declare(struct trace *trace,
                                      const struct foreign_description *description)
{
    const uint64_t numbers[] = {description->numbered, description->contexts,
                                (uintptr_t)description->family,
                                (uint64_t)description->clock_offset};
    struct foreign_class *class = NULL;
    struct text key = {0};

    text_printf(&key, "%s%c%s%c", description->title, 0, description->host ?: "", 0);
    text_append(&key, numbers, sizeof(numbers));
    shape_write_key(&description->members, &key);
    if (!key.failed && !(class = map_get(&trace->foreign_classes, key.data, key.length))) {
        class = add_class(trace, description);
        if (class && map_put(&trace->foreign_classes, key.data, key.length, class) < 0)
            class = NULL;
    }
    text_release(&key);
    return class;
}
