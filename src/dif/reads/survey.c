#include "dif/reads/survey.h"

#include <string.h>

#include "dif/arithmetic.h"
#include "dif/names.h"
#include "dif/usage.h"

static enum dif_read_kind kind_of_variable(unsigned id, bool time_passes)
{
    if (id >= VARIABLE_FIRST_USER || (id >= VARIABLE_PROBEPROV && id <= VARIABLE_PROBENAME))
        return DIF_READ_NOTHING;
    if ((id >= VARIABLE_ARG0 && id <= VARIABLE_ARG5) || dif_is_entry_variable(id) ||
        (id >= VARIABLE_REGISTER0 && id <= VARIABLE_REGISTER32))
        return DIF_READ_FIELD;
    switch (id) {
    case VARIABLE_TIMESTAMP:
        return time_passes ? DIF_READ_VALUE : DIF_READ_NOTHING;
    case VARIABLE_WALLTIMESTAMP:
        return time_passes ? DIF_READ_VALUE : DIF_READ_FIELD;
    case VARIABLE_PID:
    case VARIABLE_TID:
    case VARIABLE_CPU:
    case VARIABLE_EPID:
    case VARIABLE_OPTIMISED_OUT:
        return DIF_READ_NOTHING;
    case VARIABLE_ID:
    case VARIABLE_CURTHREAD:
    case VARIABLE_THREAD_POINTER:
    case VARIABLE_EXECNAME:
    case VARIABLE_PPID:
    case VARIABLE_UID:
    case VARIABLE_GID:
    case VARIABLE_ERRNO:
        return DIF_READ_FIELD;
    default:
        return DIF_READ_VALUE;
    }
}

/* FNV-1a. The ids of subroutines change from one release to the next, and their names do not. */
static uint32_t hash_name(const char *name)
{
    uint32_t hash = 0x811c9dc5;

    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * 0x01000193;
    return hash >> 8;
}

static struct dif_read read_of_call(const struct builtin *builtin)
{
    static const struct {
        const char *name;
        uint32_t arity;
        struct dif_read read;
    } copiers[] = {
        {"copyinstr", 1, {DIF_READ_STRING, 0, 1, DIF_NO_OPERAND, INT32_MAX, 0, BUILTIN_STRING}},
        {"copyinstr", 2, {DIF_READ_STRING, 0, 1, 2, 0, 0, BUILTIN_STRING}},
        {"copyin", 2, {DIF_READ_MEMORY, 0, 0, 1, 0, DIF_NO_OPERAND, BUILTIN_POINTER}},
        {"bcopy", 3, {DIF_READ_MEMORY, 0, 0, 2, 0, 1, BUILTIN_POINTER}},
        {"copyinto", 3, {DIF_READ_MEMORY, 0, 0, 1, 0, 2, BUILTIN_POINTER}},
    };
    static const char *const self_contained[] = {"alloca", "strtok", "speculation"};
    int first = builtin_fills_buffer(builtin);

    for (size_t i = 0; !builtin->module && i < ARRAY_LENGTH(copiers); i++)
        if (builtin->arity == copiers[i].arity && strcmp(builtin->name, copiers[i].name) == 0)
            return copiers[i].read;
    for (size_t i = 0; !builtin->module && i < ARRAY_LENGTH(self_contained); i++)
        if (strcmp(builtin->name, self_contained[i]) == 0)
            return (struct dif_read){0};
    if (builtin->flags & BUILTIN_PURE && !builtin->module)
        return (struct dif_read){0};
    return (struct dif_read){
        .kind = DIF_READ_CALL,
        .name = hash_name(builtin->name),
        .key = builtin->arity > 0 ? first : DIF_NO_OPERAND,
        .extra = builtin->arity > 1 ? first + 1 : DIF_NO_OPERAND,
        .data = DIF_NO_OPERAND,
        .result = first || builtin->result == BUILTIN_VOID ? builtin->result : BUILTIN_INTEGER,
    };
}

struct dif_read dif_read_of(const struct dif_program *program, uint32_t word, bool time_passes)
{
    const int none = DIF_NO_OPERAND;

    if (dif_form(word) == DIF_FORM_LOAD)
        return (struct dif_read){
            DIF_READ_MEMORY, 0, 0, none, dif_access_size(dif_opcode(word)), none, BUILTIN_INTEGER};
    switch (dif_opcode(word)) {
    case DIF_COPYB:
        return (struct dif_read){DIF_READ_MEMORY, 0, 0, 1, 0, 2, BUILTIN_POINTER};
    case DIF_COPYS:
        return (struct dif_read){DIF_READ_STRING, 0, 0, 1, -1, 2, BUILTIN_STRING};
    case DIF_LDGA:
        return (struct dif_read){DIF_READ_VALUE, DIF_READ_ARRAY + dif_r1(word), 0, none, 0, none,
                                 BUILTIN_INTEGER};
    case DIF_LDGS:
        return (struct dif_read){kind_of_variable(dif_index(word), time_passes),
                                 dif_index(word),
                                 none,
                                 none,
                                 0,
                                 none,
                                 BUILTIN_INTEGER};
    case DIF_CALL:
        return read_of_call(dif_builtin(program, dif_index(word)));
    default:
        return (struct dif_read){0};
    }
}

bool dif_time_passes(const struct dif_program *program)
{
    uint32_t chill = dif_make_indexed(DIF_CALL, (unsigned)builtin_find("chill", 1), 0);

    for (size_t i = 0; i < program->objects.count; i++)
        for (uint32_t at = 0; at < program->objects.items[i]->length; at++)
            if (program->objects.items[i]->code[at] >> 8 == chill >> 8)
                return true;
    return false;
}

bool dif_inputs_have(const struct dif_inputs *inputs, unsigned variable)
{
    for (uint16_t i = 0; i < inputs->field_count; i++)
        if (inputs->fields[i] == variable)
            return true;
    return false;
}

/* There are fewer variables of this kind than a list has room for. */
static void add_field(struct dif_inputs *inputs, unsigned variable)
{
    uint16_t at = inputs->field_count;

    if (at == DIF_MOST_INPUTS || dif_inputs_have(inputs, variable))
        return;
    for (; at && inputs->fields[at - 1] > variable; at--)
        inputs->fields[at] = inputs->fields[at - 1];
    inputs->fields[at] = (uint16_t)variable;
    inputs->field_count++;
    inputs->has_entry |= dif_is_entry_variable(variable);
}

void dif_inputs_merge(struct dif_inputs *inputs, const struct dif_inputs *more)
{
    for (uint16_t i = 0; i < more->field_count; i++)
        add_field(inputs, more->fields[i]);
    inputs->has_event |= more->has_event;
    inputs->has_journal |= more->has_journal;
    inputs->has_text |= more->has_text;
    inputs->exits |= more->exits;
    inputs->is_always_kept |= more->is_always_kept;
    inputs->predicate_has_effects |= more->predicate_has_effects;
}

unsigned survey_operand(const struct dif_object *object, const struct surveyed *steps, uint32_t at,
                        int operand)
{
    uint32_t pushes = at - steps[at].first;
    unsigned registers[3];

    if ((uint32_t)operand < pushes)
        return dif_rd(object->code[steps[at].first + (uint32_t)operand]);
    dif_reads(object->code[at], registers);
    return registers[(uint32_t)operand - pushes];
}

/* What a register is known to hold, since the last place where paths met. */
struct content {
    bool is_own;       /* an address */
    bool is_transient; /* one that does not outlast the firing */
    bool is_constant;
    uint64_t constant;
};

static struct content content_of(const struct dif_program *program, const struct dif_object *object,
                                 const struct content *registers, uint32_t word)
{
    const struct dif_variable *variable;
    uint64_t value;

    switch (dif_form(word)) {
    case DIF_FORM_INTEGER:
        value = object->integers[dif_index(word)];
        return (struct content){address_is_own(value),
                                address_is_own(value) && address_region(value) <= REGION_LOCAL,
                                true, value};
    case DIF_FORM_STRING:
        return (struct content){.is_own = true};
    case DIF_FORM_GET:
    case DIF_FORM_GET_ELEMENT:
        variable = dif_user_variable(program, dif_index(word));
        if (!variable)
            return (struct content){
                .is_own = strcmp(dif_builtin_variable(dif_index(word))->type, "string") == 0};
        return (struct content){.is_own = dif_field_encoding(&variable->value) != ENCODE_INTEGER,
                                .is_transient =
                                    variable->scope == DIF_SCOPE_LOCAL &&
                                    dif_field_encoding(&variable->value) != ENCODE_INTEGER};
    case DIF_FORM_CALL:
        return (struct content){.is_own =
                                    builtin_fills_buffer(dif_builtin(program, dif_index(word)))};
    default:
        if (dif_opcode(word) == DIF_MOV)
            return registers[dif_r1(word)];
        return (struct content){.is_own = dif_opcode(word) == DIF_ADD &&
                                          registers[dif_r1(word)].is_own &&
                                          registers[dif_r2(word)].is_constant};
    }
}

/* Whether anything that outlasts the firing may be different after the instruction. */
static bool has_effect(const struct dif_program *program, const struct content *registers,
                       uint32_t word)
{
    const struct builtin *builtin;

    switch (dif_form(word)) {
    case DIF_FORM_PUT:
        return dif_opcode(word) != DIF_STLS;
    case DIF_FORM_STORE:
    case DIF_FORM_COPY:
        return !registers[dif_rd(word)].is_transient;
    case DIF_FORM_CALL:
        builtin = dif_builtin(program, dif_index(word));
        return builtin->flags & BUILTIN_DESTRUCTIVE || strcmp(builtin->name, "speculation") == 0;
    case DIF_FORM_READ:
        return dif_opcode(word) != DIF_RET;
    default:
        return dif_form(word) == DIF_FORM_PUT_ELEMENT || dif_form(word) == DIF_FORM_ATOMIC ||
               dif_form(word) == DIF_FORM_AGGREGATE;
    }
}

static uint64_t most_data(const struct dif_program *program, const struct dif_read *read,
                          struct content key, struct content extra)
{
    switch (read->result) {
    case BUILTIN_STRING:
    case BUILTIN_NULLABLE:
        return program->strsize + 1;
    case BUILTIN_POINTER:
        return extra.is_constant && extra.constant < UINT32_MAX ? extra.constant : UINT32_MAX;
    case BUILTIN_FRAMES: /* The key is a limit on the frames, or else it is the only one. */
        return sizeof(uint64_t) *
               (2 + (key.is_constant && key.constant <= UINT16_MAX ? key.constant : 4096));
    default:
        return sizeof(uint64_t);
    }
}

static void survey_read(const struct dif_program *program, const struct dif_object *object,
                        const struct content *registers, uint32_t at, struct survey *out)
{
    struct dif_read *read = &out->steps[at].read;
    struct content key = {0};
    struct content extra = {0};

    if (read->kind == DIF_READ_FIELD)
        add_field(&out->inputs, read->name);
    if (read->kind == DIF_READ_FIELD || read->kind == DIF_READ_NOTHING)
        return;
    if (read->key != DIF_NO_OPERAND)
        key = registers[survey_operand(object, out->steps, at, read->key)];
    if (read->extra != DIF_NO_OPERAND)
        extra = registers[survey_operand(object, out->steps, at, read->extra)];
    if (read->kind <= DIF_READ_STRING && key.is_own) {
        *read = (struct dif_read){0};
        return;
    }
    out->inputs.has_journal = true;
    out->journal_size +=
        sizeof(struct dif_journal_entry) + sizeof(uint64_t) + most_data(program, read, key, extra);
}

int survey_object(const struct dif_program *program, const struct dif_object *object,
                  bool time_passes, struct survey *out)
{
    uint32_t end = object->is_filled ? object->predicate_length : object->length;
    struct content registers[DIF_REGISTERS] = {0};
    unsigned usage = dif_usage(object);

    *out = (struct survey){.steps = calloc(object->length, sizeof(*out->steps))};
    if (!out->steps)
        return -ENOMEM;
    for (uint32_t at = 0; at < object->length; at++) {
        bool is_pushed_to = at && dif_form(object->code[at - 1]) == DIF_FORM_PUSH;

        out->steps[at].first = is_pushed_to ? out->steps[at - 1].first : at;
        if (dif_form(object->code[at]) == DIF_FORM_BRANCH)
            out->steps[dif_label(object->code[at])].is_target = true;
    }
    for (uint32_t at = 0; at < end; at++) {
        uint32_t word = object->code[at];

        if (out->steps[at].is_target)
            memset(registers, 0, sizeof(registers));
        out->steps[at].read = dif_read_of(program, word, time_passes);
        survey_read(program, object, registers, at, out);
        out->inputs.exits |= dif_opcode(word) == DIF_EXIT;
        out->inputs.predicate_has_effects |=
            at < object->predicate_length && has_effect(program, registers, word);
        if (dif_writes(word))
            registers[dif_rd(word)] = content_of(program, object, registers, word);
    }
    out->inputs.has_event = usage & DIF_USES_EVENT;
    out->inputs.is_always_kept = !object->predicate_length || out->inputs.predicate_has_effects;
    if (out->journal_size > UINT32_MAX || (out->journal_size && usage & DIF_USES_LOOPS))
        out->journal_size = UINT32_MAX;
    return 0;
}

int dif_inputs_add(struct dif_inputs *inputs, const struct dif_program *program,
                   const struct dif_object *object, bool time_passes)
{
    struct survey survey;

    if (survey_object(program, object, time_passes, &survey) < 0)
        return -ENOMEM;
    dif_inputs_merge(inputs, &survey.inputs);
    free(survey.steps);
    return 0;
}
