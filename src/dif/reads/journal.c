/*
 * journal.c - surrounds each of a clause's reads with the code that adds it to the journal.
 *
 * The entry is added before the read, marked as faulted, and completed after it. So a fault, which
 * ends the clause, leaves the entry that a replay needs in order to have the same fault.
 */
#include "dif/reads/assembly.h"
#include "dif/reads/survey.h"

enum {
    WORD = sizeof(uint64_t),
    HEAD = sizeof(struct dif_journal_entry)
};

struct rewriter {
    struct assembly assembly;
    const struct dif_object *object;
    struct survey survey;

    /* Registers that the clause does not use. */
    unsigned entry; /* the address of the read's entry, or 0 if it has none */
    unsigned size;
    unsigned value;
    unsigned constant;
};

static void emit(struct rewriter *rewriter, enum dif_opcode opcode, unsigned r1, unsigned r2,
                 unsigned rd)
{
    assemble(&rewriter->assembly, dif_make(opcode, r1, r2, rd));
}

/* Returns the register, which holds the value until the next call. */
static unsigned constant(struct rewriter *rewriter, uint64_t value)
{
    assemble_integer(&rewriter->assembly, rewriter->constant, value);
    return rewriter->constant;
}

/* The same, for an address in the entry. */
static unsigned in_entry(struct rewriter *rewriter, uint64_t offset)
{
    emit(rewriter, DIF_ADD, rewriter->entry, constant(rewriter, offset), rewriter->constant);
    return rewriter->constant;
}

static unsigned operand(const struct rewriter *rewriter, uint32_t at, int index)
{
    return index == DIF_NO_OPERAND
               ? 0
               : survey_operand(rewriter->object, rewriter->survey.steps, at, index);
}

static void jump(struct rewriter *rewriter, uint32_t label)
{
    assemble(&rewriter->assembly, dif_make_labelled(DIF_BA, label));
}

static void add_to(struct rewriter *rewriter, enum journal_variable variable, int64_t amount)
{
    assemble_get(&rewriter->assembly, variable, rewriter->value);
    emit(rewriter, DIF_ADD, rewriter->value, constant(rewriter, (uint64_t)amount), rewriter->value);
    assemble_put(&rewriter->assembly, variable, rewriter->value);
}

static void open_entry(struct rewriter *rewriter, uint32_t at)
{
    struct assembly *assembly = &rewriter->assembly;
    const struct dif_read *read = &rewriter->survey.steps[at].read;
    const uint32_t entries = assembly->keeper->journal + sizeof(struct frames);
    unsigned key = operand(rewriter, at, read->key);
    uint32_t has_room = assembly_label(assembly);
    uint32_t done = assembly_label(assembly);

    emit(rewriter, DIF_MOV, 0, 0, rewriter->entry);
    emit(rewriter, DIF_ADD, operand(rewriter, at, read->extra),
         constant(rewriter, (uint64_t)read->addend), rewriter->size);
    if (read->kind <= DIF_READ_STRING) {
        emit(rewriter, DIF_SUB, key, constant(rewriter, ADDRESS_TAG), rewriter->value);
        assemble_branch(assembly, rewriter->value, DIF_BLU,
                        constant(rewriter, (uint64_t)REGION_COUNT << 32), done);
    }
    assemble_get(assembly, JOURNAL_USED, rewriter->value);
    assemble_branch(assembly, rewriter->value, DIF_BLEU,
                    constant(rewriter, assembly->keeper->journal_size - HEAD), has_room);
    assemble_put(assembly, JOURNAL_OVERFLOWED, constant(rewriter, 1));
    jump(rewriter, done);

    assembly_place(assembly, has_room);
    emit(rewriter, DIF_ADD, rewriter->value,
         constant(rewriter, address_make(REGION_TEMPORARY, entries)), rewriter->entry);
    add_to(rewriter, JOURNAL_USED, HEAD);
    emit(rewriter, DIF_STX, constant(rewriter, dif_read_tag(read) | DIF_READ_FAULTED), 0,
         rewriter->entry);
    emit(rewriter, DIF_STX, key, 0, in_entry(rewriter, offsetof(struct dif_journal_entry, key)));
    emit(rewriter, DIF_STX, rewriter->size, 0,
         in_entry(rewriter, offsetof(struct dif_journal_entry, extra)));
    assembly_place(assembly, done);
}

/* The size register still has the entry's extra word. */
static void measure_data(struct rewriter *rewriter, const struct dif_read *read, unsigned data)
{
    struct assembly *assembly = &rewriter->assembly;
    unsigned size = rewriter->size;
    uint32_t done = assembly_label(assembly);

    if (read->result == BUILTIN_STRING || read->result == BUILTIN_NULLABLE) {
        emit(rewriter, DIF_MOV, 0, 0, size);
        assemble_branch(assembly, data, DIF_BE, 0, done);
        emit(rewriter, DIF_PUSHTR, 0, 0, data);
        assemble(assembly, dif_make_indexed(DIF_CALL, (unsigned)builtin_find("strlen", 1), size));
        emit(rewriter, DIF_ADD, size, constant(rewriter, 1), size);
    } else if (read->result == BUILTIN_FRAMES) {
        emit(rewriter, DIF_LDUW, data, 0, size);
        emit(rewriter, DIF_MUL, size, constant(rewriter, WORD), size);
        emit(rewriter, DIF_ADD, size, constant(rewriter, sizeof(struct frames)), size);
    } else if (read->kind != DIF_READ_MEMORY) {
        assemble_integer(assembly, size, read->result == BUILTIN_VOID ? 0 : WORD);
    }
    assembly_place(assembly, done);
}

static void close_entry(struct rewriter *rewriter, uint32_t at)
{
    struct assembly *assembly = &rewriter->assembly;
    const struct dif_read *read = &rewriter->survey.steps[at].read;
    unsigned data =
        read->data == DIF_NO_OPERAND ? dif_rd(rewriter->object->code[at]) : rewriter->value;
    unsigned size = rewriter->size;
    uint32_t has_room = assembly_label(assembly);
    uint32_t copied = assembly_label(assembly);
    uint32_t done = assembly_label(assembly);

    assemble_branch(assembly, rewriter->entry, DIF_BE, 0, done);
    measure_data(rewriter, read, data);
    assemble_branch(assembly, size, DIF_BE, 0, copied);

    /* The journal has a spare word, so a whole one can be stored for a narrower load. */
    uint64_t end = address_make(REGION_TEMPORARY, assembly->keeper->journal) +
                   sizeof(struct frames) + assembly->keeper->journal_size;
    emit(rewriter, DIF_SUB, constant(rewriter, end - HEAD), rewriter->entry, rewriter->constant);
    assemble_branch(assembly, size, DIF_BLEU, rewriter->constant, has_room);
    add_to(rewriter, JOURNAL_USED, -HEAD);
    assemble_put(assembly, JOURNAL_OVERFLOWED, constant(rewriter, 1));
    jump(rewriter, done);

    assembly_place(assembly, has_room);
    if (read->result == BUILTIN_INTEGER) {
        emit(rewriter, DIF_STX, data, 0, in_entry(rewriter, HEAD));
    } else if (read->result != BUILTIN_VOID) {
        /* The padding is cleared, or the recording would get what earlier firings left there. */
        emit(rewriter, DIF_AND, size, constant(rewriter, -(uint64_t)WORD), rewriter->constant);
        emit(rewriter, DIF_ADD, rewriter->entry, rewriter->constant, rewriter->entry);
        emit(rewriter, DIF_STX, 0, 0, in_entry(rewriter, HEAD));
        emit(rewriter, DIF_AND, size, constant(rewriter, -(uint64_t)WORD), rewriter->constant);
        emit(rewriter, DIF_SUB, rewriter->entry, rewriter->constant, rewriter->entry);
        emit(rewriter, DIF_COPYB, data, size, in_entry(rewriter, HEAD));
    }
    assembly_place(assembly, copied);
    emit(rewriter, DIF_SLL, size, constant(rewriter, 32), rewriter->value);
    emit(rewriter, DIF_OR, rewriter->value, constant(rewriter, dif_read_tag(read)),
         rewriter->value);
    emit(rewriter, DIF_STX, rewriter->value, 0, rewriter->entry);
    emit(rewriter, DIF_ADD, size, constant(rewriter, WORD - 1), size);
    emit(rewriter, DIF_AND, size, constant(rewriter, -(uint64_t)WORD), size);
    assemble_get(assembly, JOURNAL_USED, rewriter->value);
    emit(rewriter, DIF_ADD, rewriter->value, size, rewriter->value);
    assemble_put(assembly, JOURNAL_USED, rewriter->value);
    assembly_place(assembly, done);
}

/* Copies an instruction with its pushes. */
static void rewrite(struct rewriter *rewriter, uint32_t at)
{
    struct assembly *assembly = &rewriter->assembly;
    const struct dif_object *object = rewriter->object;
    const struct surveyed *step = &rewriter->survey.steps[at];
    bool is_journalled = step->read.kind != DIF_READ_NOTHING && step->read.kind != DIF_READ_FIELD;
    uint32_t word = object->code[at];

    if (dif_opcode(word) == DIF_EXIT) {
        assemble_put(assembly, JOURNAL_STATUS, dif_rd(word));
        assemble_put(assembly, JOURNAL_EXITING, constant(rewriter, 1));
        return;
    }
    if (word == dif_make(DIF_RET, 0, 0, 0) && at < object->predicate_length &&
        !rewriter->survey.inputs.is_always_kept)
        add_to(rewriter, JOURNAL_KEPT, -1);
    if (is_journalled)
        open_entry(rewriter, at);
    if (is_journalled && step->read.data != DIF_NO_OPERAND) /* The result may take its register. */
        emit(rewriter, DIF_MOV, operand(rewriter, at, step->read.data), 0, rewriter->value);
    for (uint32_t i = step->first; i <= at; i++)
        assemble(assembly, object->code[i]);
    if (is_journalled)
        close_entry(rewriter, at);
    if (step->read.kind == DIF_READ_FIELD && dif_is_entry_variable(step->read.name))
        assemble_put(assembly, JOURNAL_HAS_ENTRY, constant(rewriter, 1));
}

static bool find_registers(struct rewriter *rewriter)
{
    unsigned *wanted[] = {&rewriter->entry, &rewriter->size, &rewriter->value, &rewriter->constant};
    bool is_used[DIF_REGISTERS] = {true};
    size_t found = 0;

    for (uint32_t at = 0; at < rewriter->object->length; at++)
        if (dif_writes(rewriter->object->code[at]))
            is_used[dif_rd(rewriter->object->code[at])] = true;
    for (unsigned reg = 0; reg < DIF_REGISTERS && found < ARRAY_LENGTH(wanted); reg++)
        if (!is_used[reg])
            *wanted[found++] = reg;
    return found == ARRAY_LENGTH(wanted);
}

/* Label N stands for the clause's instruction N, and so its branches are copied as they are. */
static void rewrite_all(struct rewriter *rewriter, bool obeys_exit)
{
    struct assembly *assembly = &rewriter->assembly;
    const struct dif_object *object = rewriter->object;

    for (uint32_t i = 0; i < object->integer_count; i++)
        assembly->failed |= vector_push(&assembly->integers, object->integers[i]) < 0;
    for (uint32_t at = 0; at <= object->length; at++)
        assembly_label(assembly);
    if (obeys_exit) {
        uint32_t running = assembly_label(assembly);

        assemble_get(assembly, JOURNAL_EXITING, rewriter->value);
        assemble_branch(assembly, rewriter->value, DIF_BE, 0, running);
        emit(rewriter, DIF_RET, 0, 0, 0);
        assembly_place(assembly, running);
    }
    if (!rewriter->survey.inputs.is_always_kept)
        add_to(rewriter, JOURNAL_KEPT, 1);
    for (uint32_t at = 0; at < object->length; at++) {
        assembly_place(assembly, at);
        if (dif_form(object->code[at]) != DIF_FORM_PUSH)
            rewrite(rewriter, at);
    }
    assembly_place(assembly, object->length);
}

static struct dif_object describe_copy(struct rewriter *rewriter)
{
    struct assembly *assembly = &rewriter->assembly;
    struct dif_keeper *keeper = assembly->keeper;
    struct dif_object copy = *rewriter->object;

    copy.lines = arena_copy(keeper->arena, copy.lines, copy.line_count * sizeof(*copy.lines));
    assembly->failed |= !copy.lines;
    if (assembly->failed)
        return copy;
    for (uint32_t i = 0; i < copy.line_count; i++)
        copy.lines[i].instruction = assembly->labels.items[copy.lines[i].instruction];
    if (copy.predicate_length)
        copy.predicate_length = assembly->labels.items[copy.predicate_length];
    if (rewriter->survey.inputs.has_journal)
        copy.temporary_size = journal_end(keeper);
    return copy;
}

int dif_keep_reads(struct dif_keeper *keeper, const struct dif_object *object, bool obeys_exit,
                   const struct dif_object **out, struct error *err)
{
    const uintptr_t key[] = {(uintptr_t)object, obeys_exit && keeper->some_clause_exits};
    struct rewriter rewriter = {.assembly.keeper = keeper, .object = object};

    *out = map_get(&keeper->objects, key, sizeof(key));
    if (*out)
        return 0;
    if (survey_object(keeper->program, object, keeper->time_passes, &rewriter.survey) < 0)
        return error_no_memory(err);
    if (!find_registers(&rewriter) || object->temporary_size > keeper->journal) {
        free(rewriter.survey.steps);
        return error_set(err, -E2BIG, "clause #%u is too complex to be recorded",
                         object->clause + 1);
    }
    rewrite_all(&rewriter, key[1]);

    struct dif_object copy = describe_copy(&rewriter);
    free(rewriter.survey.steps);
    return assembly_finish(&rewriter.assembly, copy, key, sizeof(key), out, err);
}
