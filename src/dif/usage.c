#include "dif/usage.h"

#include "arch/arch.h"
#include "builtins/builtin.h"
#include "dif/compact.h"

static unsigned variable_usage(unsigned id)
{
    if (id >= VARIABLE_ARG0 && id <= VARIABLE_ARG5)
        return (unsigned)DIF_USES_ARGUMENT << (id - VARIABLE_ARG0);
    if (id >= VARIABLE_ARG6 && id <= VARIABLE_ARG9)
        return DIF_USES_ANY_ARGUMENT | DIF_USES_RUNTIME;
    if (id >= VARIABLE_ENTRY_ARG0 && id <= VARIABLE_ENTRY_ARG5)
        return DIF_USES_ENTRY_REGISTERS;
    if (id >= VARIABLE_FIRST_USER || (id >= VARIABLE_PROBEPROV && id <= VARIABLE_EXECNAME))
        return 0;
    if (id >= VARIABLE_REGISTER0)
        return id < VARIABLE_REGISTER0 + ARCH_GENERAL_REGISTERS ? DIF_USES_CPU_REGISTERS
                                                                : DIF_USES_FLOATS;

    switch (id) {
    case VARIABLE_THREAD_POINTER:
    case VARIABLE_OPTIMISED_OUT:
    case VARIABLE_ID:
    case VARIABLE_CPU:
    case VARIABLE_PID:
    case VARIABLE_TID:
        return 0;
    case VARIABLE_TIMESTAMP:
    case VARIABLE_WALLTIMESTAMP:
        return DIF_USES_TIMESTAMP;
    case VARIABLE_ENTRY_TIMESTAMP:
        return DIF_USES_ENTRY_TIMESTAMP;
    case VARIABLE_VTIMESTAMP:
        return DIF_USES_SYSTEM_CALLS;
    case VARIABLE_USTACKDEPTH:
    case VARIABLE_UCALLER:
        return DIF_USES_STACK | DIF_USES_CPU_REGISTERS | DIF_USES_RUNTIME;
    default:
        return DIF_USES_RUNTIME;
    }
}

static unsigned array_usage(unsigned array)
{
    switch (array) {
    case DIF_ARRAY_ARGUMENTS:
        return DIF_USES_ANY_ARGUMENT;
    case DIF_ARRAY_UREGS:
        return DIF_USES_CPU_REGISTERS;
    case DIF_ARRAY_FLOATS:
        return DIF_USES_FLOATS;
    case DIF_ARRAY_ENTRY_ARGUMENTS:
    case DIF_ARRAY_ENTRY_FLOATS:
        return DIF_USES_ENTRY_WORDS;
    default:
        return 0;
    }
}

static unsigned call_usage(unsigned id)
{
    unsigned flags = id < BUILTIN_FIRST_IMPORT ? builtin_get(id)->flags : 0;

    return (flags & BUILTIN_SYSTEM_CALL ? DIF_USES_SYSTEM_CALLS : 0U) |
           (flags & BUILTIN_UNWINDS ? DIF_USES_STACK | DIF_USES_CPU_REGISTERS : 0U) |
           (flags & (BUILTIN_UNWINDS | BUILTIN_DESTRUCTIVE) ? DIF_USES_RUNTIME : 0U);
}

static unsigned instruction_usage(uint32_t word, uint32_t at)
{
    switch (dif_opcode(word)) {
    case DIF_LDGS:
        return variable_usage(dif_index(word));
    case DIF_LDLS:
    case DIF_STLS:
        return DIF_USES_LOCALS;
    case DIF_LDGA:
        return array_usage(dif_r1(word)) | DIF_USES_RUNTIME;
    case DIF_CALL:
        return call_usage(dif_index(word)) | DIF_USES_CALLS;
    case DIF_EXIT:
    case DIF_SPECULATE:
    case DIF_COMMIT:
    case DIF_DISCARD:
        return DIF_USES_RUNTIME;
    default:
        if (dif_form(word) == DIF_FORM_BRANCH && dif_label(word) <= at)
            return DIF_USES_LOOPS;
        return 0;
    }
}

unsigned dif_usage(const struct dif_object *object)
{
    unsigned usage = object->records && dif_compact_size(object) < 0 ? DIF_USES_RUNTIME : 0;

    for (uint32_t at = 0; at < object->length; at++)
        usage |= instruction_usage(object->code[at], at);

    /* A local's address may have been folded into a constant, and an event's always is one. */
    for (uint32_t i = 0; i < object->integer_count; i++) {
        if (!address_is_own(object->integers[i]))
            continue;
        if (address_region(object->integers[i]) == REGION_LOCAL)
            usage |= DIF_USES_LOCALS;
        if (address_region(object->integers[i]) == REGION_EVENT)
            usage |= DIF_USES_EVENT | DIF_USES_RUNTIME;
    }
    return usage;
}

/* Whether the instruction's result is one of D's own addresses, given the registers that are. */
static bool yields_own_address(const struct dif_program *program, const struct dif_object *object,
                               uint32_t word, const bool is_own[DIF_REGISTERS])
{
    unsigned index = dif_index(word);

    switch (dif_form(word)) {
    case DIF_FORM_INTEGER:
        return address_is_own(object->integers[index]);
    case DIF_FORM_STRING:
    case DIF_FORM_CALL: /* One that yields the program's address has counted as a read. */
        return true;
    case DIF_FORM_GET:
    case DIF_FORM_GET_ELEMENT:
        if (index < VARIABLE_FIRST_USER)
            return (index >= VARIABLE_PROBEPROV && index <= VARIABLE_PROBENAME) ||
                   index == VARIABLE_EXECNAME;
        return dif_field_encoding(&program->variables.items[index - VARIABLE_FIRST_USER].value) !=
               ENCODE_INTEGER;
    case DIF_FORM_UNARY:
        return is_own[dif_r1(word)];
    default:
        return dif_opcode(word) == DIF_ADD && (is_own[dif_r1(word)] || is_own[dif_r2(word)]);
    }
}

bool dif_reads_memory(const struct dif_program *program, const struct dif_object *object)
{
    bool is_own[DIF_REGISTERS] = {0};

    for (uint32_t at = 0; at < object->length; at++) {
        uint32_t word = object->code[at];
        bool loads = dif_form(word) == DIF_FORM_LOAD || dif_form(word) == DIF_FORM_COPY;

        if ((loads && !is_own[dif_r1(word)]) ||
            (dif_opcode(word) == DIF_CALL && (dif_index(word) >= BUILTIN_FIRST_IMPORT ||
                                              call_usage(dif_index(word)) & DIF_USES_SYSTEM_CALLS)))
            return true;
        if (dif_writes(word))
            is_own[dif_rd(word)] = yields_own_address(program, object, word, is_own);
    }
    return dif_usage(object) & (DIF_USES_ANY_ARGUMENT | DIF_USES_ENTRY_WORDS);
}

static bool can_be_indexed(const struct dif_variable *variable)
{
    return variable->scope == DIF_SCOPE_GLOBAL && variable->keys.count == 1 &&
           dif_field_encoding(&variable->keys.items[0]) == ENCODE_INTEGER &&
           dif_field_encoding(&variable->value) == ENCODE_INTEGER;
}

uint32_t dif_count_indexed(const struct dif_program *program)
{
    uint32_t count = 0;

    for (size_t i = 0; i < program->variables.count; i++)
        count += can_be_indexed(&program->variables.items[i]);
    return count;
}

uint32_t dif_indexed_row(const struct dif_program *program, uint32_t variable, uint32_t rows)
{
    uint32_t row = 0;

    if (!can_be_indexed(&program->variables.items[variable]))
        return 0;
    for (uint32_t i = 0; i <= variable && row <= rows; i++)
        row += can_be_indexed(&program->variables.items[i]);
    return row <= rows ? row : 0;
}

bool dif_has_addresses_in_keys(const struct dif_program *program)
{
    for (size_t i = 0; i < program->updates.count; i++) {
        const struct dif_fields *keys = &program->updates.items[i].keys;

        for (uint32_t k = 0; k < keys->count; k++)
            if (keys->items[k].kind >= DIF_FIELD_STACK && keys->items[k].kind <= DIF_FIELD_ADDRESS)
                return true;
    }
    return false;
}

bool dif_next_run_to_clear(const struct dif_program *program, size_t *next, struct dif_run *out)
{
    const uint32_t word = sizeof(uint64_t);

    *out = (struct dif_run){0};
    for (; *next < program->variables.count; ++*next) {
        const struct dif_variable *variable = &program->variables.items[*next];
        bool is_only_text = variable->value.kind == DIF_FIELD_STRING && !program->addresses_strings;
        uint32_t start = variable->offset / word * word;
        uint32_t end = variable->offset + (is_only_text ? word : variable->value.size);

        if (variable->scope != DIF_SCOPE_LOCAL)
            continue;
        if (!out->size)
            out->offset = start;
        else if (start > out->offset + out->size)
            break;
        out->size = (end + word - 1) / word * word - out->offset;
    }
    return out->size;
}
