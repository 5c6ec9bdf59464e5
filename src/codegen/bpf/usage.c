#include "codegen/bpf/usage.h"

#include <string.h>

#include "base/file_base.h"
#include "builtins/builtin.h"
#include "codegen/bpf/site.h"

static unsigned variable_usage(unsigned id)
{
    if (id == VARIABLE_STACKDEPTH || id == VARIABLE_CALLER)
        return EBPF_USES_KERNEL_STACK;
    if (id == VARIABLE_USTACKDEPTH || id == VARIABLE_UCALLER)
        return EBPF_USES_USER_STACK;
    if (id == VARIABLE_EXECNAME)
        return EBPF_USES_NAME;
    if (id == VARIABLE_VTIMESTAMP)
        return EBPF_USES_TASK | EBPF_USES_CLOCK;
    return id == VARIABLE_PPID || id == VARIABLE_THREAD_POINTER ? EBPF_USES_TASK : 0;
}

static unsigned call_usage(const struct builtin *builtin)
{
    static const struct {
        const char *name;
        unsigned usage;
    } calls[] = {
        {"alloca", EBPF_USES_SCRATCH},        {"cgroup_path", EBPF_USES_TASK},
        {"copyin", EBPF_USES_SCRATCH},        {"kernel_stack", EBPF_USES_KERNEL_STACK},
        {"progenyof", EBPF_USES_TASK},        {"speculation", EBPF_USES_SPECULATION},
        {"user_stack", EBPF_USES_USER_STACK}, {"working_directory", EBPF_USES_TASK},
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

bool ebpf_is_file_address(uint64_t value)
{
    return (int64_t)(value - SPACE_FILE_BASE) == (int32_t)(value - SPACE_FILE_BASE);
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
        if (ebpf_is_file_address(object->integers[i]))
            usage |= EBPF_USES_FILE | EBPF_USES_TASK;
    }
    return usage;
}

bool ebpf_may_read_program(uint32_t word)
{
    if (dif_opcode(word) != DIF_CALL)
        return dif_form(word) == DIF_FORM_LOAD || dif_opcode(word) == DIF_COPYS ||
               dif_opcode(word) == DIF_COPYB;
    return dif_index(word) >= BUILTIN_FIRST_IMPORT ||
           (builtin_get(dif_index(word))->flags & (BUILTIN_SYSTEM_CALL | BUILTIN_DESTRUCTIVE)) ==
               BUILTIN_SYSTEM_CALL;
}

/* A plain load or copy is of D's own variables, unless the clause has a pointer to go by. */
bool ebpf_follows_pointers(const struct dif_object *object)
{
    bool has_pointers =
        dif_usage(object) & (EBPF_READS_ARGUMENTS | DIF_USES_EVENT | DIF_USES_LOCALS) ||
        ebpf_usage(object) & EBPF_USES_THREAD;

    for (uint32_t at = 0; at < object->length; at++)
        if (ebpf_may_read_program(object->code[at]) &&
            (has_pointers || dif_opcode(object->code[at]) == DIF_CALL))
            return true;
    return false;
}
