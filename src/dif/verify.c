/*
 * The checks on each instruction. Each fault_in_ function returns what is wrong, or NULL.
 */
#include "dif/verify.h"

#include "builtins/builtin.h"
#include "dif/names.h"
#include "dif/verify_parts.h"

enum {
    MAX_LENGTH = 1 << 24 /* what a label can reach */
};

/* The run of pushes before an instruction, less those that have been matched. */
struct operands {
    const uint32_t *next;
    const uint32_t *end;
    const char *fault;
};

enum push {
    PUSH_VALUE,
    PUSH_ADDRESS,
    PUSH_EITHER
};

static void expect(struct operands *operands, enum push push)
{
    bool is_address;

    if (operands->next == operands->end) {
        operands->fault = "it has too few operands";
        return;
    }
    is_address = dif_opcode(*operands->next++) == DIF_PUSHTR;
    if (push == PUSH_VALUE && is_address)
        operands->fault = "an operand is an address, and should be a value";
    else if (push == PUSH_ADDRESS && !is_address)
        operands->fault = "an operand is a value, and should be an address";
}

static void expect_fields(struct operands *operands, const struct dif_fields *fields)
{
    for (uint32_t i = 0; i < fields->count; i++) {
        enum encoding encoding = dif_field_encoding(&fields->items[i]);

        if (encoding != ENCODE_NOTHING)
            expect(operands, encoding == ENCODE_INTEGER ? PUSH_VALUE : PUSH_ADDRESS);
    }
}

static const char *fault_in_call(const struct builtin *builtin, struct operands *operands)
{
    if (!builtin)
        return "it names no built-in";
    if (builtin_fills_buffer(builtin))
        expect(operands, PUSH_ADDRESS);
    for (uint32_t i = 0; i < builtin->arity; i++) {
        enum builtin_kind kind = builtin->parameters[i];

        if (kind == BUILTIN_STRING || kind == BUILTIN_NULLABLE)
            expect(operands, PUSH_ADDRESS);
        else if (kind == BUILTIN_POINTER || kind == BUILTIN_SCRATCH)
            expect(operands, PUSH_EITHER);
        else
            expect(operands, PUSH_VALUE);
    }
    return NULL;
}

static const char *fault_in_aggregate(const struct dif_program *program, uint32_t word,
                                      struct operands *operands)
{
    const struct dif_update *update;
    const struct aggregating *how;

    if (dif_label(word) >= program->updates.count)
        return "it names no update";
    update = &program->updates.items[dif_label(word)];
    how = &program->aggregations.items[update->aggregation].how;
    expect_fields(operands, &update->keys);
    for (unsigned i = 0; i < aggregating_operands(how); i++)
        expect(operands, PUSH_VALUE);
    return NULL;
}

static const char *fault_in_record(const struct dif_object *object, uint32_t word,
                                   struct operands *operands)
{
    if (!object->records)
        return "the clause makes no record";
    if (dif_label(word) >= object->action_count)
        return "it names no action";
    expect_fields(operands, &object->actions[dif_label(word)].fields);
    return NULL;
}

static enum dif_scope scope_of(uint32_t word)
{
    switch (dif_opcode(word)) {
    case DIF_LDTS:
    case DIF_STTS:
    case DIF_LDTAA:
    case DIF_STTAA:
        return DIF_SCOPE_THREAD;
    case DIF_LDLS:
    case DIF_STLS:
        return DIF_SCOPE_LOCAL;
    default:
        return DIF_SCOPE_GLOBAL;
    }
}

static const char *fault_in_access(const struct dif_program *program, uint32_t word,
                                   struct operands *operands)
{
    enum dif_form form = dif_form(word);
    bool takes_keys = form == DIF_FORM_GET_ELEMENT || form == DIF_FORM_PUT_ELEMENT;
    const struct dif_variable *variable = dif_user_variable(program, dif_index(word));
    bool is_integer;

    if (!variable) {
        if (!dif_builtin_variable(dif_index(word)))
            return "it names no variable";
        return dif_opcode(word) == DIF_LDGS ? NULL : "only ldgs can name a built-in variable";
    }
    if (variable->scope != scope_of(word))
        return "the variable is in another scope";
    if (takes_keys != (variable->keys.count > 0))
        return takes_keys ? "the variable is no array" : "the variable is an array";
    is_integer = dif_field_encoding(&variable->value) == ENCODE_INTEGER;
    if (form == DIF_FORM_PUT && !is_integer)
        return "the variable is no integer";
    expect_fields(operands, &variable->keys);
    if (form == DIF_FORM_GET_ELEMENT && !is_integer)
        expect(operands, PUSH_ADDRESS);
    return NULL;
}

static const char *fault_in_atomic(const struct dif_program *program, uint32_t word,
                                   struct operands *operands)
{
    const struct dif_variable *variable = dif_user_variable(program, dif_index(word));

    if (!variable || variable->scope != DIF_SCOPE_GLOBAL)
        return "it names no global variable";

    bool is_integer = dif_field_encoding(&variable->value) == ENCODE_INTEGER;
    if (is_integer ? variable->value.size < sizeof(uint32_t)
                   : variable->value.kind != DIF_FIELD_BYTES || variable->offset % sizeof(uint64_t))
        return "the variable cannot be updated atomically";
    if (!is_integer && !variable->keys.count &&
        variable->offset + (variable->value.size + UINT64_C(7)) / 8 * 8 > program->global_size)
        return "the variable's last word is outside its region";
    expect_fields(operands, &variable->keys);
    for (int i = 1 + !is_integer + (dif_opcode(word) == DIF_CASG); i > 0; i--)
        expect(operands, PUSH_VALUE);
    return NULL;
}

static bool follows_comparison(const struct dif_object *object, uint32_t at)
{
    enum dif_form form = at > 0 ? dif_form(object->code[at - 1]) : DIF_FORM_INVALID;

    return form == DIF_FORM_COMPARE || form == DIF_FORM_TEST;
}

static const char *fault_in_branch(const struct dif_object *object, uint32_t at)
{
    uint32_t target = dif_label(object->code[at]);

    if (dif_is_conditional(object->code[at]) && !follows_comparison(object, at))
        return "it does not follow a comparison";
    if (target >= object->length)
        return "it branches out of the clause";
    if (dif_is_conditional(object->code[target]))
        return "it lands on a conditional branch";
    if (target > 0 && dif_form(object->code[target - 1]) == DIF_FORM_PUSH)
        return "it lands inside a run of operands";
    return NULL;
}

static const char *fault_in_form(const struct dif_program *program, const struct dif_object *object,
                                 uint32_t at, struct operands *operands)
{
    uint32_t word = object->code[at];

    switch (dif_form(word)) {
    case DIF_FORM_INVALID:
        return "it has no known opcode";
    case DIF_FORM_BRANCH:
        return fault_in_branch(object, at);
    case DIF_FORM_INTEGER:
        return dif_index(word) < object->integer_count ? NULL : "it names no integer";
    case DIF_FORM_STRING:
        return dif_index(word) < object->string_count ? NULL : "it names no string";
    case DIF_FORM_ARRAY:
        return dif_array_name(dif_r1(word)) ? NULL : "it names no built-in array";
    case DIF_FORM_GET:
    case DIF_FORM_PUT:
    case DIF_FORM_GET_ELEMENT:
    case DIF_FORM_PUT_ELEMENT:
        return fault_in_access(program, word, operands);
    case DIF_FORM_ATOMIC:
        return fault_in_atomic(program, word, operands);
    case DIF_FORM_CALL:
        return fault_in_call(dif_builtin(program, dif_index(word)), operands);
    case DIF_FORM_RECORD:
        return fault_in_record(object, word, operands);
    case DIF_FORM_AGGREGATE:
        return fault_in_aggregate(program, word, operands);
    default:
        return NULL;
    }
}

static const char *fault_in_instruction(const struct dif_program *program,
                                        const struct dif_object *object, uint32_t at,
                                        uint32_t pushes)
{
    uint32_t word = object->code[at];
    struct operands operands = {.next = object->code + at - pushes, .end = object->code + at};
    const char *fault = fault_in_form(program, object, at, &operands);

    if (fault || operands.fault)
        return fault ? fault : operands.fault;
    if (operands.next != operands.end || pushes > DIF_MAX_OPERANDS)
        return "it has too many operands";
    if (dif_writes(word) && dif_rd(word) == 0)
        return "it writes %r0";
    return NULL;
}

static int verify_code(const struct dif_program *program, const struct dif_object *object,
                       struct error *err)
{
    uint32_t pushes = 0;

    if (object->length > MAX_LENGTH)
        return error_set(err, -EINVAL, "it has more than %d instructions", MAX_LENGTH);
    if (object->length == 0 || dif_falls_through(object->code[object->length - 1]))
        return error_set(err, -EINVAL, "it runs off its end");
    if (object->predicate_length > object->length)
        return error_set(err, -EINVAL, "its predicate is longer than it is");
    for (uint32_t at = 0; at < object->length; at++) {
        const char *fault;

        if (dif_form(object->code[at]) == DIF_FORM_PUSH) {
            pushes++;
            continue;
        }
        fault = fault_in_instruction(program, object, at, pushes);
        if (fault)
            return error_set(err, -EINVAL, "instruction %u: %s", at, fault);
        pushes = 0;
    }
    return dif_verify_registers(object, err);
}

int dif_verify_object(const struct dif_program *program, const struct dif_object *object,
                      struct error *err)
{
    int rc = dif_verify_tables(program, object, err);

    if (rc == 0)
        rc = verify_code(program, object, err);
    if (rc == -EINVAL)
        error_prefix(err, "invalid DIF in clause %u", object->clause);
    return rc;
}
