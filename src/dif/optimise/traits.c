#include "dif/optimise/traits.h"

#include "builtins/builtin.h"
#include "dif/arithmetic.h"
#include "dif/names.h"

static const struct traits invariable = {.effect = EFFECT_NONE, .repeats = true};
static const struct traits checked_load = {.repeats = true, .costly = true, .reads = SOURCE_MEMORY};
static const struct traits store = {.writes = SOURCE_MEMORY};

static struct traits of_builtin_variable(enum variable_id id)
{
    if ((id >= VARIABLE_ARG0 && id < VARIABLE_ARG0 + ARGUMENT_REGISTERS) ||
        (id >= VARIABLE_PROBEPROV && id <= VARIABLE_EXECNAME) || id == VARIABLE_CURTHREAD ||
        id == VARIABLE_EPID || id == VARIABLE_ID || id == VARIABLE_THREAD_POINTER ||
        id >= VARIABLE_REGISTER0)
        return invariable;
    if (id == VARIABLE_VTIMESTAMP || id == VARIABLE_CPU)
        return (struct traits){0};
    /* The rest may fault, and copyout() or chill() may change them. */
    return checked_load;
}

static struct traits of_element(const struct dif_variable *array)
{
    struct traits traits = checked_load;

    if (dif_field_encoding(&array->value) != ENCODE_INTEGER)
        return store;
    traits.reads = SOURCE_ELEMENTS;
    for (uint32_t i = 0; i < array->keys.count; i++) {
        if (dif_field_encoding(&array->keys.items[i]) != ENCODE_INTEGER)
            traits.reads |= SOURCE_MEMORY;
    }
    return traits;
}

static struct traits of_call(const struct builtin *builtin)
{
    return builtin->flags & BUILTIN_PURE && !builtin_fills_buffer(builtin) ? checked_load : store;
}

struct traits traits_of(const struct dif_program *program, uint32_t word)
{
    switch (dif_form(word)) {
    case DIF_FORM_BINARY:
        return dif_divides(dif_opcode(word)) ? (struct traits){.repeats = true} : invariable;
    case DIF_FORM_UNARY:
    case DIF_FORM_INTEGER:
    case DIF_FORM_STRING:
        return invariable;
    case DIF_FORM_COMPARE:
    case DIF_FORM_TEST:
        return (struct traits){.effect = dif_opcode(word) == DIF_SCMP ? EFFECT_ANY : EFFECT_NONE};
    case DIF_FORM_LOAD:
    case DIF_FORM_ARRAY:
        return checked_load;
    case DIF_FORM_GET:
        if (dif_index(word) < VARIABLE_FIRST_USER)
            return of_builtin_variable((enum variable_id)dif_index(word));
        return (struct traits){.effect = EFFECT_NONE, .repeats = true, .reads = SOURCE_MEMORY};
    case DIF_FORM_GET_ELEMENT:
        return of_element(dif_user_variable(program, dif_index(word)));
    case DIF_FORM_CALL:
        return of_call(dif_builtin(program, dif_index(word)));
    case DIF_FORM_STORE:
    case DIF_FORM_COPY:
    case DIF_FORM_PUT:
        return store;
    case DIF_FORM_PUT_ELEMENT:
        return (struct traits){.writes = SOURCE_ELEMENTS};
    case DIF_FORM_ATOMIC:
        return (struct traits){.writes = SOURCE_MEMORY | SOURCE_ELEMENTS};
    default:
        return (struct traits){0};
    }
}
