#include "codegen/bpf/usage.h"

#include <string.h>

#include "builtins/builtin.h"

static unsigned variable_usage(unsigned id)
{
    if (id == VARIABLE_STACKDEPTH || id == VARIABLE_CALLER)
        return EBPF_USES_KERNEL_STACK;
    if (id == VARIABLE_USTACKDEPTH || id == VARIABLE_UCALLER)
        return EBPF_USES_USER_STACK;
    return id == VARIABLE_PPID || id == VARIABLE_VTIMESTAMP || id == VARIABLE_THREAD_POINTER
               ? EBPF_USES_TASK
               : 0;
}

static unsigned call_usage(const struct builtin *builtin)
{
    static const struct {
        const char *name;
        unsigned usage;
    } calls[] = {
        {"alloca", EBPF_USES_SCRATCH},
        {"copyin", EBPF_USES_SCRATCH},
        {"kernel_stack", EBPF_USES_KERNEL_STACK},
        {"progenyof", EBPF_USES_TASK},
        {"speculation", EBPF_USES_SPECULATION},
        {"user_stack", EBPF_USES_USER_STACK},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
        if (strcmp(calls[i].name, builtin->name) == 0)
            return calls[i].usage;
    }
    return 0;
}

unsigned ebpf_instruction_usage(uint32_t word)
{
    switch (dif_opcode(word)) {
    case DIF_LDGS:
        return variable_usage(dif_index(word));
    case DIF_LDTS:
    case DIF_STTS:
        return EBPF_USES_THREAD;
    case DIF_LDTAA:
    case DIF_STTAA:
        return EBPF_USES_TASK;
    case DIF_CALL:
        return dif_index(word) < BUILTIN_FIRST_IMPORT ? call_usage(builtin_get(dif_index(word)))
                                                      : 0;
    default:
        return 0;
    }
}

unsigned ebpf_usage(const struct dif_object *object)
{
    unsigned usage = 0;

    for (uint32_t at = 0; at < object->length; at++)
        usage |= ebpf_instruction_usage(object->code[at]);
    /* A variable's address may have been folded into a constant. */
    for (uint32_t i = 0; i < object->integer_count; i++) {
        if (address_is_own(object->integers[i]) &&
            address_region(object->integers[i]) == REGION_THREAD)
            usage |= EBPF_USES_THREAD;
    }
    return usage;
}
