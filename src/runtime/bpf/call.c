/*
 * builtins/call.h in the kernel, and a function to call for each built-in.
 *
 * A `call` is the slot, and a string is a STRING word.
 */
#include "builtins/glue.h"
#include "runtime/bpf/common.h"

#define SLOT_OF(call) ((uint64_t)(call))
#define FIRING_OF(call) ((struct ebpf_firing *)memory_at(SLOT_OF(call)))

uint32_t dowse_length(const struct dowse_string *string)
{
    return (uint32_t)STRING_LENGTH(string);
}

char dowse_byte(const struct dowse_string *string, uint32_t index)
{
    return (char)(index < dowse_length(string) ? BYTE_AT(STRING_OFFSET(string) + index) : 0);
}

/* Out of line, as every branch that is inlined into a loop is more for the verifier to follow. */
ENTRY add_byte(uint64_t slot, uint64_t byte)
{
    struct ebpf_span *result = &FIRING->result;

    if (result->size <= CONTROL->strsize)
        BYTE_AT(result->offset + result->size++) = (uint8_t)byte;
    return 0;
}

void dowse_put(struct dowse_call *call, char byte)
{
    add_byte(SLOT_OF(call), (uint8_t)byte);
}

ENTRY add_part(uint64_t slot, uint64_t string, uint64_t from, uint64_t to)
{
    struct ebpf_span result = FIRING->result;
    uint64_t count = smaller(to, STRING_LENGTH(string)) - from;

    if ((int64_t)count <= 0)
        return 0;
    count = smaller(count, CONTROL->strsize + 1 - result.size);
    FIRING->result.size = (uint32_t)(result.size + count);
    /* By way of the key's buffer, as they may overlap and there is no frame to spare for a loop. */
    copy_apart(FIRING->key, STRING_OFFSET(string) + from, count);
    return copy_apart(result.offset + result.size, FIRING->key, count);
}

void dowse_append(struct dowse_call *call, const struct dowse_string *string, uint32_t from,
                  uint32_t to)
{
    add_part(SLOT_OF(call), (uint64_t)string, from, to);
}

const struct dowse_string *dowse_result(struct dowse_call *call)
{
    struct ebpf_span result = FIRING_OF(call)->result;

    return (const struct dowse_string *)STRING(result.offset, result.size);
}

void dowse_truncate(struct dowse_call *call, uint32_t length)
{
    struct ebpf_span *result = &FIRING_OF(call)->result;

    result->size = (uint32_t)smaller(result->size, length);
}

uint64_t dowse_load(struct dowse_call *call, uint64_t address, uint32_t size)
{
    return load_integer(SLOT_OF(call), address, smaller(size, sizeof(uint64_t)));
}

uint64_t dowse_kept_word(struct dowse_call *call)
{
    return FIRING_OF(call)->kept_word;
}

void dowse_keep_word(struct dowse_call *call, uint64_t word)
{
    FIRING_OF(call)->kept_word = word;
}

const struct dowse_string *dowse_keep_string(struct dowse_call *call,
                                             const struct dowse_string *fresh)
{
    uint64_t kept = FIRING_OF(call)->kept_string;

    if (fresh) {
        FIRING_OF(call)->kept_length = STRING_LENGTH(fresh);
        copy_apart(kept, STRING_OFFSET(fresh), STRING_LENGTH(fresh));
    }
    return (const struct dowse_string *)STRING(kept, FIRING_OF(call)->kept_length);
}

uint32_t dowse_clause(struct dowse_call *call)
{
    return FIRING_OF(call)->progress.enabling.epid;
}

bool dowse_fault(struct dowse_call *call, enum fault fault, uint64_t value)
{
    return raise_fault(SLOT_OF(call), fault, value);
}

/* The built-in takes the buffer from its first operand. */
static void start_frames(struct dowse_call *call, uint64_t buffer)
{
    (void)call;
    (void)buffer;
}

static void start_string(struct dowse_call *call, uint64_t buffer)
{
    uint64_t offset = borrow(SLOT_OF(call), buffer, CONTROL->strsize + 1, true);

    FIRING_OF(call)->result = (struct ebpf_span){(uint32_t)offset, 0};
}

/* A result that has taken the NUL's byte is too long. */
static bool finish_string(struct dowse_call *call, bool found)
{
    struct ebpf_span result = FIRING_OF(call)->result;

    if (found && result.size > CONTROL->strsize) {
        result.size--;
        count_drop(DROP_CUT);
    }
    BYTE_AT(result.offset + (found ? result.size : 0)) = 0;
    return found;
}

#define OPERAND(index) (FIRING->operands[index])
#define HAS_FAULTED (FIRING->fault != FAULT_NONE)
#define BORROW_STRING(address) \
    (const struct dowse_string *)borrow_string(slot, address, CONTROL->strsize)

/* Readies the operands of a module's function, in place. */
ENTRY start_import(uint64_t slot, uint64_t shape)
{
    uint64_t first = (shape & BUILTIN_SHAPE_BUFFER) != 0;

    if (first)
        start_string((struct dowse_call *)slot, OPERAND(0));
#pragma unroll
    for (unsigned i = 0; i < BUILTIN_MAX_ARITY; i++) {
        uint64_t place =
            slot + offsetof(struct ebpf_firing, operands) + (first + i) * sizeof(place);

        if (shape_has_string((unsigned)shape, i, WORD_AT(place))) {
            uint64_t string = (uint64_t)BORROW_STRING(WORD_AT(place));

            WORD_AT(place) = string;
        }
    }
    return 0;
}

ENTRY finish_import(uint64_t slot, uint64_t found)
{
    return finish_string((struct dowse_call *)slot, found) ? OPERAND(0) : 0;
}

#define FAMILY(title)
#define DECLARE_PARAMETER(position, type) \
    , BUILTIN_TYPE_##type(BUILTIN_C_PARAMETER) argument_##position

/* Two functions, so that the frames of the built-in's loops and of its strings' are not stacked. */
#define BUILTIN(name, arity, result, parameters, flags, help)                       \
    ENTRY run_##name##_##arity(                                                     \
        struct dowse_call *call BUILTIN_EACH(DECLARE_PARAMETER, arity, parameters)) \
    {                                                                               \
        return (uint64_t)builtin_##name##_##arity(                                  \
            call BUILTIN_EACH(PASS_ARGUMENT, arity, parameters));                   \
    }                                                                               \
    ENTRY call_##name##_##arity(uint64_t slot)                                      \
    {                                                                               \
        struct dowse_call *call = (struct dowse_call *)slot;                        \
        BUILTIN_GLUE(run_##name##_##arity, arity, result, parameters);              \
    }
#include "builtins/builtins.def"
