#include "engine/replay/needs.h"

#include "dif/usage.h"

/* Beside the bits of enum trace_context. */
enum {
    LACKS_ARGUMENT = TRACE_ALL_CONTEXTS + 1,
    LACKS_PROBE_ARGUMENTS = LACKS_ARGUMENT << 1
};

static unsigned context_of(unsigned variable)
{
    switch (variable) {
    case VARIABLE_TIMESTAMP:
    case VARIABLE_WALLTIMESTAMP:
        return TRACE_TIME;
    case VARIABLE_PID:
        return TRACE_PID;
    case VARIABLE_TID:
        return TRACE_TID;
    case VARIABLE_CPU:
        return TRACE_CPU;
    case VARIABLE_EXECNAME:
        return TRACE_EXECNAME;
    default:
        return 0;
    }
}

/* With the members beside it, as a constant index may have been added to an array's address. */
static void note_read(struct replay_class *class, uint64_t offset, bool is_exact)
{
    const struct type *payload = class->class->payload;
    uint64_t index = 0;

    while (index + 1 < payload->count && payload->members[index + 1].bit_offset / 8 <= offset)
        index++;
    for (uint64_t i = index - (index && !is_exact); i <= index + !is_exact && i < 64; i++)
        class->members_read |= UINT64_C(1) << i;
}

static void survey_members(struct replay_class *class, const struct dif_object *object)
{
    for (uint32_t i = 0; i < object->integer_count; i++)
        if (address_is_own(object->integers[i]) &&
            address_region(object->integers[i]) == REGION_EVENT)
            note_read(class, (uint32_t)object->integers[i], false);
    for (unsigned i = 0; i < REPLAY_ARGUMENTS; i++)
        if (class->argument_mask & 1U << i && class->arguments[i].mask)
            note_read(class, class->arguments[i].offset, true);
}

/* Returns what the clause reads that the class does not have. */
static unsigned survey(struct replay_class *class, const struct dif_object *object)
{
    unsigned lacks = 0;

    for (uint32_t i = 0; i < object->length; i++) {
        unsigned variable = dif_index(object->code[i]);

        if (dif_opcode(object->code[i]) == DIF_LDGA) /* which may take any argument by number */
            class->argument_mask = (1U << REPLAY_ARGUMENTS) - 1;
        if (dif_opcode(object->code[i]) != DIF_LDGS)
            continue;
        class->contexts |= context_of(variable);
        if (variable < VARIABLE_ARG0 || variable > VARIABLE_ARG9)
            continue;
        class->argument_mask |= 1U << (variable - VARIABLE_ARG0);
        if (!class->arguments[variable - VARIABLE_ARG0].mask)
            lacks |= LACKS_ARGUMENT;
        else if (class->class->origin == TRACE_BODY && !class->names_arguments)
            lacks |= LACKS_PROBE_ARGUMENTS;
    }
    return lacks | (class->contexts & ~class->class->contexts);
}

static void give_notice(const struct engine_setup *setup, const struct trace_class *class,
                        unsigned lacks)
{
    static const char *const consequences[] = {
        "has no clock, so timestamp is 0 and no tick fires",
        "does not record the process, so pid is 0",
        "does not record the thread, so tid is 0 and self-> variables are shared",
        "does not record the CPU, so cpu is 0",
        "does not record the process's name, so execname is empty",
        "has fewer fields than the script has argN, so the rest are 0",
        "holds what a clause's body recorded, so argN counts those values, not the probe's",
    };
    struct error message;

    for (unsigned i = 0; i < ARRAY_LENGTH(consequences); i++) {
        if (!(lacks & 1U << i))
            continue;
        error_format(&message, "the event %s %s", class->title,
                     1U << i == TRACE_PID && class->gives_tid_as_pid
                         ? "does not record the process, so pid is the thread's id"
                         : consequences[i]);
        setup->sink.notice(setup->sink.context, message.message);
    }
}

static bool reads_entry_event(const struct replay_class *class)
{
    return class->usage & (DIF_USES_ENTRY_REGISTERS | DIF_USES_ENTRY_WORDS | DIF_USES_EVENT) ||
           (class->usage & DIF_USES_ENTRY_TIMESTAMP && !class->entry_time);
}

bool needs_whole_event(const struct enabling *enabling)
{
    const struct replay_class *class = replay_class_of(enabling->probe);
    const struct dif_object *object = enabling->object;

    if (!class || class->class->origin == TRACE_READS)
        return false;
    if (!object->action_count)
        return object->records;
    return object->actions->fields.count && object->actions->fields.items->printer;
}

int needs_note(const struct engine_setup *setup, const struct enabling *enabling, unsigned *noticed,
               struct error *err)
{
    const struct trace *trace = &setup->replay->trace;
    struct replay_class *class = replay_class_of(enabling->probe);

    if (!class) {
        if (enabling->probe->kind == PROBE_TICK && trace->classes.count) {
            unsigned lacks = TRACE_TIME & ~trace->classes.items[0]->contexts & ~*noticed;

            give_notice(setup, trace->classes.items[0], lacks);
            *noticed |= lacks;
        }
        return 0;
    }

    int rc = replay_prepare(class, err);
    if (rc < 0)
        return rc;
    class->probe = enabling->probe;
    class->usage |= dif_usage(enabling->object);
    class->is_printed |= needs_whole_event(enabling);
    if (script_program(setup->script)->thread_size)
        class->contexts |= TRACE_TID;
    class->needs_call = class->entry && reads_entry_event(class);
    if (class->needs_call)
        class->entry->eldest->is_awaited = true;

    unsigned lacks = survey(class, enabling->object) & ~*noticed;
    if (class->live) { /* What it lacks is a fault. */
        class->contexts |= enabling->object->records ? TRACE_EXECNAME : 0;
        return 0;
    }
    survey_members(class, enabling->object);
    give_notice(setup, class->class, lacks);
    *noticed |= lacks;
    return 0;
}

bool needs_order(const struct script *script)
{
    const struct dif_program *program = script_program(script);
    size_t count;
    const struct enabling *enablings = script_enablings(script, &count);

    for (size_t i = 0; i < program->variables.count; i++)
        if (program->variables.items[i].scope != DIF_SCOPE_LOCAL)
            return true;
    for (size_t i = 0; i < count; i++) {
        const struct probe *probe = enablings[i].probe;

        if (enablings[i].object->records && (replay_class_of(probe) || probe->id == PROBE_ID_ERROR))
            return true;
    }
    return false;
}
