/*
 * Calls a built-in by its id. It is all generated from the table, with no pointers to relocate.
 */
#include "builtins/builtin.h"
#include "builtins/glue.h"
#include "runtime/firing.h"

static void start_frames(struct dowse_call *call, uint64_t buffer)
{
    call->buffer = buffer;
}

/* The result may take the NUL's byte too, which is how finish_string sees that it is too long. */
static void start_string(struct dowse_call *call, uint64_t buffer)
{
    call->room = firing_layout(call->firing)->strsize + 1;
    call->result = firing_borrow(call->firing, buffer, call->room, ACCESS_WRITE);
}

static const struct dowse_string *borrow_string(struct firing *firing, struct dowse_string *string,
                                                uint64_t address)
{
    string->bytes = firing_borrow_string(firing, address, &string->length);
    return string;
}

static bool finish_string(struct dowse_call *call, bool found)
{
    if (call->length == call->room) {
        call->length--;
        if (found)
            firing_drop(call->firing, DROP_CUT);
    }
    call->result[found ? call->length : 0] = '\0';
    return found;
}

#define OPERAND(index) operands[index]
#define HAS_FAULTED (firing->fault != FAULT_NONE)
#define BORROW_STRING(address) borrow_string(firing, &(struct dowse_string){0}, address)
#define FAMILY(title)

/* Not inlined, so that a call's stack frame is only as large as its own built-in needs. */
#define BUILTIN(name, arity, result, parameters, flags, help)                    \
    __attribute__((noinline)) static uint64_t run_##name##_##arity(              \
        struct firing *firing, __attribute__((unused)) const uint64_t *operands) \
    {                                                                            \
        struct dowse_call *call = &(struct dowse_call){.firing = firing};        \
        BUILTIN_GLUE(builtin_##name##_##arity, arity, result, parameters);       \
    }
#include "builtins/builtins.def"
#undef BUILTIN

enum builtin_id {
#define BUILTIN(name, arity, result, parameters, flags, help) ID_##name##_##arity,
#include "builtins/builtins.def"
#undef BUILTIN
};

/* Four operands are always read. That is safe however few there are, as they lie in the firing. */
static inline uint64_t enter(struct firing *firing, const uint64_t *operands,
                             const struct image_import *import, uint64_t buffer)
{
    bool has_buffer = import->shape & BUILTIN_SHAPE_BUFFER;
    struct dowse_module_call call;

    /* Only what a module may read is set. */
    call.call.firing = firing;
    call.call.result = NULL;
    call.call.length = call.call.room = 0;
    call.load = dowse_load;
    call.fault = dowse_fault;
    if (has_buffer)
        start_string(&call.call, buffer);
    if (HAS_FAULTED)
        return 0;

    uint64_t result = import->entry(&call.call, operands[0], operands[1], operands[2], operands[3]);
    if (!has_buffer)
        return result;
    return finish_string(&call.call, result) ? buffer : 0;
}

__attribute__((noinline)) static uint64_t enter_with_strings(struct firing *firing,
                                                             const uint64_t *operands,
                                                             const struct image_import *import,
                                                             uint64_t buffer)
{
    struct dowse_string strings[BUILTIN_MAX_ARITY];
    uint64_t words[BUILTIN_MAX_ARITY];

    for (unsigned i = 0; i < BUILTIN_MAX_ARITY; i++)
        words[i] = shape_has_string(import->shape, i, operands[i])
                       ? (uintptr_t)borrow_string(firing, &strings[i], operands[i])
                       : operands[i];
    return enter(firing, words, import, buffer);
}

__attribute__((noinline)) static uint64_t run_import(struct firing *firing,
                                                     const uint64_t *operands, uint32_t index)
{
    const struct image_import *import = &firing->probe->image->imports[index];
    uint64_t buffer = import->shape & BUILTIN_SHAPE_BUFFER ? *operands++ : 0;

    if (import->shape & ~(unsigned)BUILTIN_SHAPE_BUFFER)
        return enter_with_strings(firing, operands, import, buffer);
    return enter(firing, operands, import, buffer);
}

uint64_t builtin_call(struct firing *firing, const uint64_t *operands, uint32_t id)
{
    if (id >= BUILTIN_FIRST_IMPORT)
        return run_import(firing, operands, id - BUILTIN_FIRST_IMPORT);
    switch ((enum builtin_id)id) {
#define BUILTIN(name, arity, result, parameters, flags, help) \
    case ID_##name##_##arity:                                 \
        return run_##name##_##arity(firing, operands);
#include "builtins/builtins.def"
    }
    return 0;
}
