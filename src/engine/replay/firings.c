#include "engine/replay/firings.h"

#include "engine/replay/recall.h"
#include "trace/reads/reads.h"

static int open_one(struct replay *replay, const struct trace_path *folder, struct error *err)
{
    struct trace *trace = &replay->trace;
    struct replay_reads reads = {.first_class = trace->classes.count};
    int rc = programs_read(&reads.programs, folder->path, &trace->arena, err);

    if (rc == 0 || rc == -EBADMSG) {
        if (rc < 0)
            trace_note_damage(trace, rc, err);
        rc = trace_open(trace, folder->path, err);
    }
    if (rc < 0 && rc != -ENOMEM) { /* The recording's own events are still of use. */
        trace_note_damage(trace, rc, err);
        rc = 0;
    }
    for (size_t i = reads.first_class; i < trace->classes.count; i++)
        trace->classes.items[i]->family = folder->family;
    if (rc == 0 && vector_push(&replay->reads, reads) < 0)
        rc = error_no_memory(err);
    if (rc < 0)
        programs_release(&reads.programs);
    return rc;
}

/* They are listed the last first, and there may be too many to recurse. */
int firings_open(struct replay *replay, struct error *err)
{
    struct trace *trace = &replay->trace;
    VECTOR(const struct trace_path *) folders = {0};
    size_t recordings = trace->recordings;
    size_t targets = trace->targets.count;
    int rc = 0;

    for (; rc == 0 && trace->reads; trace->reads = trace->reads->next)
        rc = vector_push(&folders, trace->reads) < 0 ? error_no_memory(err) : 0;
    while (rc == 0 && folders.count)
        rc = open_one(replay, folders.items[--folders.count], err);
    vector_release(&folders);
    trace->reads = NULL;
    trace->recordings = recordings;
    trace->targets.count = targets;
    return rc;
}

static void place_arguments(struct replay_class *class)
{
    uint32_t offset = 0;

    for (size_t i = 0; i < class->inputs->field_count; i++) {
        unsigned id = class->inputs->fields[i];

        if (id >= VARIABLE_ARG0 && id <= VARIABLE_ARG5)
            class->arguments[id - VARIABLE_ARG0] =
                (struct replay_argument){offset, sizeof(uint64_t), 0, UINT64_MAX};
        offset += dif_field_size_of(id);
    }
}

/* A class that cannot be understood is left with no `live`, and is not offered. */
int firings_add_class(struct replay_class *class)
{
    struct replay *replay = class->replay;
    const struct trace_class *recorded = class->class;
    struct dif_inputs *inputs = arena_alloc(&replay->trace.arena, sizeof(*inputs));
    size_t count = replay->reads.count;
    struct error damage;

    if (!inputs)
        return -ENOMEM;
    while (count && replay->reads.items[count - 1].first_class > recorded->index)
        count--;

    const struct replay_reads *reads = count ? &replay->reads.items[count - 1] : NULL;
    if (!reads || recorded->index - reads->first_class >= reads->programs.probes.count ||
        !reads_recognise(recorded->fields, recorded->field_count, inputs)) {
        error_format(&damage,
                     reads ? "the recording's description of %s is damaged"
                           : "the event %s belongs to the recording in the folder above",
                     recorded->title);
        trace_note_damage(&replay->trace, -EBADMSG, &damage);
        return 0;
    }
    class->recording = (uint32_t)count - 1;
    class->live = &reads->programs.probes.items[recorded->index - reads->first_class];
    class->inputs = inputs;
    place_arguments(class);
    return 0;
}

/* A replay holds no record back, so the firing is still the one that made it. */
static void print_text(const struct signature *signature, const void *event, size_t size,
                       struct text *out)
{
    const struct replay_class *class =
        (const void *)((const char *)signature - offsetof(struct replay_class, signature));

    (void)event;
    (void)size;
    text_puts(out, class->replay->recall.text ? class->replay->recall.text : "");
}

static int describe_locals(const struct probe *probe, const struct signature **out,
                           struct error *err)
{
    (void)err;
    *out = replay_class_of(probe)->live->locals;
    return 0;
}

void firings_describe_probe(struct replay_class *class, struct probe *model)
{
    const struct recorded_probe *live = class->live;
    const struct replay_reads *reads = &class->replay->reads.items[class->recording];

    class->signature =
        live->signature
            ? *live->signature
            : (struct signature){.absence = "the script that made the recording did not use them"};
    class->signature.print_event = class->inputs->has_text ? print_text : NULL;
    model->kind = live->kind;
    model->moves_arguments = live->moves_arguments;
    model->describe_locals = live->locals ? describe_locals : NULL;

    /* The sites of one probe follow each other, and share this. */
    while (live > reads->programs.probes.items && live[-1].listed_id == live->listed_id)
        live--;
    model->source = live;
}

static bool is_argument(unsigned id)
{
    return id >= VARIABLE_ARG0 && id <= VARIABLE_ARG5;
}

static int survey(const struct script *script, const struct enabling *enabling,
                  struct dif_inputs *out)
{
    *out = (struct dif_inputs){0};
    return dif_inputs_add(out, script_program(script), enabling->object, false);
}

/* The events may have other arguments, and only they can be printed whole. */
bool firings_are_unsuited(const struct replay *replay, const struct script *script)
{
    size_t count;
    const struct enabling *enablings = script_enablings(script, &count);
    bool only_prints = !script_has_body(script);

    for (size_t i = 0; replay->has_rivals && i < count; i++) {
        const struct replay_class *class = replay_class_of(enablings[i].probe);
        struct dif_inputs inputs;

        if (!class || !class->has_rival || survey(script, &enablings[i], &inputs) < 0)
            continue;
        if (inputs.has_event && !class->inputs->has_event)
            return true;
        for (size_t k = 0; k < inputs.field_count; k++)
            if (!dif_inputs_have(class->inputs, inputs.fields[k]) &&
                (is_argument(inputs.fields[k]) || dif_is_entry_variable(inputs.fields[k]) ||
                 inputs.fields[k] == VARIABLE_ERRNO))
                return true;
        only_prints &= !enablings[i].object->predicate_length;
    }
    return replay->has_rivals && only_prints;
}

int firings_need_recall(const struct replay *replay, const struct script *script)
{
    size_t count;
    const struct enabling *enablings = script_enablings(script, &count);

    for (size_t i = 0; i < count; i++) {
        const struct replay_class *class = replay_class_of(enablings[i].probe);
        const struct dif_inputs *recorded = class ? class->inputs : NULL;
        struct dif_inputs inputs;

        if (class ? !recorded && !class->class->has_texts : !replay->reads.count)
            continue;
        if (survey(script, &enablings[i], &inputs) < 0)
            return -ENOMEM;
        if (inputs.has_journal)
            return true;
        for (size_t k = 0; (recorded || !class) && k < inputs.field_count; k++) {
            unsigned id = inputs.fields[k];
            bool is_set_up = is_argument(id) || dif_is_entry_variable(id);

            if (id != VARIABLE_EXECNAME &&
                (!is_set_up || (recorded && !dif_inputs_have(recorded, id))))
                return true;
        }
    }
    return false;
}

bool firings_find_fact(const struct replay *replay, const struct probe *probe,
                       struct script_fact *fact)
{
    const struct replay_class *class = probe ? replay_class_of(probe) : NULL;

    if (class && class->live)
        return programs_find_answer(&replay->reads.items[class->recording].programs,
                                    class->live->id, fact);
    if (strcmp(fact->question, "errno") == 0)
        return false;
    for (size_t i = 0; i < replay->reads.count; i++)
        if (programs_find_answer(&replay->reads.items[i].programs,
                                 probe && probe->id <= PROBE_ID_ERROR ? probe->id : 0, fact))
            return true;
    return false;
}

bool firings_append_name(const struct replay *replay, struct named_value value, struct text *out)
{
    uint32_t space = value.space;

    for (uint32_t i = 0; i < replay->reads.count; i++) {
        value.space = space == PROGRAMS_TARGET_SPACE ? space : recall_mark_space(space, i);
        if (programs_append_name(&replay->reads.items[i].programs, &value, out))
            return true;
    }
    return false;
}
