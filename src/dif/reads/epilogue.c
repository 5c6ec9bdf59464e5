/*
 * epilogue.c - the clause that records what a firing has read, and the room that it needs.
 */
#include "dif/reads/assembly.h"
#include "dif/reads/survey.h"
#include "types/signature.h"

enum {
    WORD = sizeof(uint64_t),
    LATER_TEMPORARIES =
        16 << 10, /* for clauses that are compiled for a library that arrives later */
    MOST_ACTIONS = DIF_MOST_INPUTS + 4,

    /* Registers. */
    VALUE = 1,
    HAS_ENTRY,
    ADDRESS,
};

struct epilogue {
    struct assembly assembly;
    struct dif_field *fields;
    struct dif_action *actions;
    uint32_t count;
};

static void record(struct epilogue *epilogue, struct dif_field field, unsigned reg)
{
    enum dif_opcode push = field.kind == DIF_FIELD_INTEGER ? DIF_PUSHTV : DIF_PUSHTR;

    epilogue->fields[epilogue->count] = field;
    epilogue->actions[epilogue->count] = (struct dif_action){
        .kind = DIF_ACTION_TRACE, .fields = {&epilogue->fields[epilogue->count], 1}};
    assemble(&epilogue->assembly, dif_make(push, 0, 0, reg));
    assemble(&epilogue->assembly, dif_make_labelled(DIF_REC, epilogue->count++));
}

static void record_variable(struct epilogue *epilogue, unsigned id)
{
    const struct dif_field word = {.kind = DIF_FIELD_INTEGER, .size = WORD};
    struct assembly *assembly = &epilogue->assembly;
    uint32_t unknown = assembly_label(assembly);

    if (dif_is_entry_variable(id)) {
        assemble(assembly, dif_make(DIF_MOV, 0, 0, VALUE));
        assemble_branch(assembly, HAS_ENTRY, DIF_BE, 0, unknown);
    }
    assemble(assembly, dif_make_indexed(DIF_LDGS, id, VALUE));
    assembly_place(assembly, unknown);
    if (id == VARIABLE_EXECNAME) { /* As two words, it leaves the record compact. */
        assemble_integer(assembly, ADDRESS, WORD);
        assemble(assembly, dif_make(DIF_ADD, VALUE, ADDRESS, ADDRESS));
        assemble(assembly, dif_make(DIF_LDX, VALUE, 0, VALUE));
        record(epilogue, word, VALUE);
        assemble(assembly, dif_make(DIF_LDX, ADDRESS, 0, VALUE));
    }
    record(epilogue, word, VALUE);
}

static void record_journal(struct epilogue *epilogue)
{
    struct assembly *assembly = &epilogue->assembly;
    uint64_t journal = address_make(REGION_TEMPORARY, assembly->keeper->journal);

    assemble_get(assembly, JOURNAL_OVERFLOWED, VALUE);
    assemble_integer(assembly, ADDRESS, journal + offsetof(struct frames, space));
    assemble(assembly, dif_make(DIF_STW, VALUE, 0, ADDRESS));
    assemble_get(assembly, JOURNAL_USED, VALUE);
    assemble_integer(assembly, ADDRESS, WORD);
    assemble(assembly, dif_make(DIF_UDIV, VALUE, ADDRESS, VALUE));
    assemble_integer(assembly, ADDRESS, journal);
    assemble(assembly, dif_make(DIF_STW, VALUE, 0, ADDRESS));
    record(epilogue,
           (struct dif_field){.kind = DIF_FIELD_STACK,
                              .size = sizeof(struct frames) + assembly->keeper->journal_size},
           ADDRESS);
}

static void write_epilogue(struct epilogue *epilogue, const struct dif_inputs *inputs)
{
    static const struct signature unprinted;
    struct assembly *assembly = &epilogue->assembly;
    uint32_t kept = assembly_label(assembly);
    uint32_t done = assembly_label(assembly);

    if (!inputs->is_always_kept) {
        assemble_get(assembly, JOURNAL_KEPT, VALUE);
        assemble_branch(assembly, VALUE, DIF_BNE, 0, kept);
        assemble(assembly, dif_make(DIF_RET, 0, 0, 0));
    }
    assembly_place(assembly, kept);
    if (inputs->has_entry)
        assemble_get(assembly, JOURNAL_HAS_ENTRY, HAS_ENTRY);
    for (uint16_t i = 0; i < inputs->field_count; i++)
        record_variable(epilogue, inputs->fields[i]);
    if (inputs->has_entry)
        record(epilogue, (struct dif_field){.kind = DIF_FIELD_INTEGER, .size = 1}, HAS_ENTRY);
    if (inputs->has_event) {
        assemble_integer(assembly, ADDRESS, address_make(REGION_EVENT, 0));
        record(epilogue, (struct dif_field){.kind = DIF_FIELD_EVENT, .printer = &unprinted},
               ADDRESS);
    }
    if (inputs->has_journal)
        record_journal(epilogue);
    if (inputs->exits) {
        assemble_get(assembly, JOURNAL_EXITING, VALUE);
        assemble_branch(assembly, VALUE, DIF_BE, 0, done);
        assemble_get(assembly, JOURNAL_STATUS, VALUE);
        assemble(assembly, dif_make(DIF_EXIT, 0, 0, VALUE));
    }
    assembly_place(assembly, done);
    assemble_integer(assembly, VALUE, 1);
    assemble(assembly, dif_make(DIF_RET, 0, 0, VALUE));
}

int dif_make_epilogue(struct dif_keeper *keeper, const struct dif_inputs *inputs,
                      const struct dif_object **out, struct error *err)
{
    *out = map_get(&keeper->objects, inputs, sizeof(*inputs));
    if (*out)
        return 0;

    struct epilogue epilogue = {
        .assembly.keeper = keeper,
        .fields = arena_array(keeper->arena, MOST_ACTIONS, sizeof(*epilogue.fields)),
        .actions = arena_array(keeper->arena, MOST_ACTIONS, sizeof(*epilogue.actions)),
    };
    struct dif_object model = {
        .clause = INT32_MAX,
        .actions = epilogue.actions,
        .records = true,
        .kept_inputs = arena_copy(keeper->arena, inputs, sizeof(*inputs)),
    };

    if (!epilogue.fields || !epilogue.actions || !model.kept_inputs)
        return error_no_memory(err);
    write_epilogue(&epilogue, inputs);
    model.action_count = epilogue.count;
    if (inputs->has_journal)
        model.temporary_size = journal_end(keeper);
    return assembly_finish(&epilogue.assembly, model, inputs, sizeof(*inputs), out, err);
}

static int declare_variables(struct dif_keeper *keeper)
{
    static const char *const names[JOURNAL_VARIABLE_COUNT] = {
        "%kept", "%used", "%overflowed", "%has_entry", "%exiting", "%status"};
    struct dif_program *program = keeper->program;
    const uint32_t size = sizeof(int32_t);

    keeper->first_variable = VARIABLE_FIRST_USER + (uint32_t)program->variables.count;
    program->local_size = (program->local_size + size - 1) / size * size;
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++, program->local_size += size) {
        struct dif_variable variable = {
            .name = names[i],
            .scope = DIF_SCOPE_LOCAL,
            .value = {.kind = DIF_FIELD_INTEGER, .size = size, .is_signed = true},
            .offset = program->local_size,
        };

        if (vector_push(&program->variables, variable) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* One firing may run every clause, but only one of the objects that each was compiled to. */
static int64_t measure_journal(struct dif_keeper *keeper)
{
    const struct dif_program *program = keeper->program;
    VECTOR(uint64_t) by_clause = {0};
    int64_t total = 0;

    for (size_t i = 0; total >= 0 && i < program->objects.count; i++) {
        const struct dif_object *object = program->objects.items[i];
        struct survey survey;

        while (total >= 0 && by_clause.count <= object->clause)
            total = vector_push(&by_clause, 0) < 0 ? -ENOMEM : total;
        if (total < 0 || survey_object(program, object, keeper->time_passes, &survey) < 0) {
            total = -ENOMEM;
            break;
        }
        free(survey.steps);
        keeper->some_clause_exits |= survey.inputs.exits;
        if (keeper->journal < object->temporary_size)
            keeper->journal = object->temporary_size;
        if (by_clause.items[object->clause] < survey.journal_size) {
            total += (int64_t)(survey.journal_size - by_clause.items[object->clause]);
            by_clause.items[object->clause] = survey.journal_size;
        }
    }
    vector_release(&by_clause);
    return total;
}

int dif_keeper_start(struct dif_keeper *keeper, uint32_t most, bool expects_more, struct error *err)
{
    const struct dif_object *largest;

    keeper->is_started = true;
    keeper->time_passes = dif_time_passes(keeper->program);

    int64_t size = measure_journal(keeper);
    if (size < 0 || declare_variables(keeper) < 0)
        return error_no_memory(err);
    keeper->some_clause_exits |= expects_more;
    /* ERROR may run once for each clause, and a later site may keep more of its values in memory.
     */
    size = expects_more || size > most / 2 ? most : 2 * size + LATER_TEMPORARIES / 4;
    keeper->journal = (keeper->journal + LATER_TEMPORARIES) / WORD * WORD;
    keeper->journal_size = (uint32_t)size / WORD * WORD;
    return dif_make_epilogue(keeper, &(struct dif_inputs){.has_journal = true}, &largest, err);
}

void dif_keeper_release(struct dif_keeper *keeper)
{
    map_release(&keeper->objects);
}
