#include "lang/recording.h"

enum {
    LARGEST_JOURNAL = 504 << 10,       /* A recording counts its words in 16 bits. */
    LARGEST_KERNEL_JOURNAL = 128 << 10 /* Each CPU has several, and they cannot be paged out. */
};

/* One probe, by its id. */
struct reader {
    struct enabling first; /* has no probe if the probe is not one of the new */
    struct dif_inputs inputs;
    bool has_body;
    bool needs_epilogue;
};

struct plan {
    struct dif_keeper *keeper;
    VECTOR(struct reader) readers;
    struct map surveyed; /* from an object to its inputs */
};

/* Returns NULL without memory. */
static const struct dif_inputs *inputs_of(struct plan *plan, const struct dif_object *object)
{
    const uintptr_t key = (uintptr_t)object;
    struct dif_inputs *inputs = map_get(&plan->surveyed, &key, sizeof(key));

    if (inputs)
        return inputs;
    inputs = arena_alloc(&plan->surveyed.keys, sizeof(*inputs));
    if (!inputs ||
        dif_inputs_add(inputs, plan->keeper->program, object, plan->keeper->time_passes) < 0 ||
        map_put(&plan->surveyed, &key, sizeof(key), inputs) < 0)
        return NULL;
    return inputs;
}

static bool is_argument(unsigned variable)
{
    return variable >= VARIABLE_ARG0 && variable <= VARIABLE_ARG5;
}

/* Whether an event of the probe's own fields would do for a replay of such a predicate. */
static bool reads_own_fields(const struct dif_inputs *inputs, const struct probe *probe)
{
    for (uint16_t i = 0; i < inputs->field_count; i++)
        if (!is_argument(inputs->fields[i]) && inputs->fields[i] != VARIABLE_ENTRY_TIMESTAMP &&
            inputs->fields[i] < VARIABLE_REGISTER0)
            return false;
    return !inputs->has_journal && !inputs->predicate_has_effects && probe->kind != PROBE_ERROR;
}

static int note_enabling(struct plan *plan, const struct enabling *enabling)
{
    const struct probe *probe = enabling->probe;
    const struct dif_inputs *inputs = inputs_of(plan, enabling->object);

    while (inputs && plan->readers.count <= probe->id)
        if (vector_push(&plan->readers, (struct reader){0}) < 0)
            return -ENOMEM;
    if (!inputs)
        return -ENOMEM;

    struct reader *reader = &plan->readers.items[probe->id];
    if (!reader->first.probe)
        reader->first = *enabling;
    dif_inputs_merge(&reader->inputs, inputs);
    reader->needs_epilogue |= !enabling->object->is_filled || !reads_own_fields(inputs, probe);
    reader->has_body |= !enabling->object->is_filled;
    /* A replay fires BEGIN, END and ticks as they were recorded, whatever its predicates are. */
    reader->inputs.is_always_kept |= probe->kind <= PROBE_TICK;
    /* The empty clause prints its event in a replay, as it would have live. */
    if (enabling->object->is_filled &&
        (probe->is_event || probe->in_kernel.source == KERNEL_TRACEPOINT))
        reader->inputs.has_event = reader->inputs.has_text = true;
    return 0;
}

/* ERROR fires inside another probe's firing, with arguments of its own. */
static struct dif_inputs inputs_of_error(const struct reader *error)
{
    struct dif_inputs inputs = {.has_journal = error->inputs.has_journal,
                                .exits = error->inputs.exits};

    for (uint16_t i = 0; i < error->inputs.field_count; i++)
        if (!is_argument(error->inputs.fields[i]) && error->inputs.fields[i] != VARIABLE_ID)
            inputs.fields[inputs.field_count++] = error->inputs.fields[i];
    return inputs;
}

/* After an indirect tail call a function's result is not known, and its arg3 tells a replay so. */
static void keep_whether_result_is_known(struct reader *reader)
{
    static const struct dif_inputs flag = {.fields = {VARIABLE_ARG3}, .field_count = 1};
    const struct probe *probe = reader->first.probe;
    struct dif_inputs *inputs = &reader->inputs;

    if (probe->kind == PROBE_RETURN && probe->space &&
        (dif_inputs_have(inputs, VARIABLE_ARG1) || dif_inputs_have(inputs, VARIABLE_ARG2) ||
         inputs->has_journal))
        dif_inputs_merge(inputs, &flag);
}

static int add_epilogues(struct plan *plan, enabling_list *enablings, struct error *err)
{
    struct dif_keeper *keeper = plan->keeper;
    int rc = 0;

    if (plan->readers.count > PROBE_ID_ERROR && plan->readers.items[PROBE_ID_ERROR].has_body) {
        keeper->has_error_clauses = true;
        keeper->error_inputs = inputs_of_error(&plan->readers.items[PROBE_ID_ERROR]);
    }
    for (size_t id = 0; rc == 0 && id < plan->readers.count; id++) {
        struct reader *reader = &plan->readers.items[id];

        reader->needs_epilogue |= keeper->has_error_clauses;
        if (!reader->first.probe || !reader->needs_epilogue || id == PROBE_ID_ERROR)
            continue;
        dif_inputs_merge(&reader->inputs, &keeper->error_inputs);
        keep_whether_result_is_known(reader);
        reader->inputs.predicate_has_effects = false; /* so that more probes share an object */
        rc = dif_make_epilogue(keeper, &reader->inputs, &reader->first.object, err);
        if (rc == 0 && vector_push(enablings, reader->first) < 0)
            rc = error_no_memory(err);
    }
    return rc;
}

static uint32_t largest_journal(const enabling_list *enablings)
{
    for (size_t i = 0; i < enablings->count; i++)
        if (enablings->items[i].probe->in_kernel.source != KERNEL_NONE)
            return LARGEST_KERNEL_JOURNAL;
    return LARGEST_JOURNAL;
}

int recording_keep_reads(struct dif_keeper *keeper, enabling_list *enablings, size_t first,
                         bool expects_more, struct error *err)
{
    struct plan plan = {.keeper = keeper};
    size_t end = enablings->count;
    int rc = keeper->is_started
                 ? 0
                 : dif_keeper_start(keeper, largest_journal(enablings), expects_more, err);

    for (size_t i = first; rc == 0 && i < end; i++)
        if (note_enabling(&plan, &enablings->items[i]) < 0)
            rc = error_no_memory(err);
    if (rc == 0)
        rc = add_epilogues(&plan, enablings, err);
    for (size_t i = first; rc == 0 && i < end; i++) {
        struct enabling *enabling = &enablings->items[i];
        enum probe_kind kind = enabling->probe->kind;

        if (kind == PROBE_ERROR ? keeper->has_error_clauses
                                : plan.readers.items[enabling->probe->id].needs_epilogue)
            rc = dif_keep_reads(keeper, enabling->object, kind != PROBE_END && kind != PROBE_ERROR,
                                &enabling->object, err);
    }
    vector_release(&plan.readers);
    map_release(&plan.surveyed);
    return rc;
}
