/*
 * The built-in variables and arrays.
 */
#include "arch/arch.h"
#include "runtime/bpf/common.h"

enum {
    UPID_SIZE = 16,
};

#define FIRING_WORD(member, index) \
    WORD_AT(slot + offsetof(struct ebpf_firing, member) + (index) * sizeof(uint64_t))

uint64_t kernel_word(uint64_t address)
{
    uint64_t word;

    bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
    return word;
}

/* These two are for dowse. */

ENTRY answer_word(uint64_t address)
{
    uint64_t word = kernel_word(address);

    CONTROL->answer = word;
    return 0;
}

ENTRY answer_task(void)
{
    uint64_t task = bpf_get_current_task();

    CONTROL->answer = task;
    return 0;
}

ENTRY firing_time(uint64_t slot)
{
    if (!FIRING->timestamp) {
        uint64_t now = bpf_ktime_get_ns();

        FIRING->timestamp = now;
    }
    return FIRING->timestamp;
}

uint64_t current_ids(void)
{
    struct bpf_pidns_info ids = {0};

    if (!CONTROL->pid_namespace_inode)
        return bpf_get_current_pid_tgid();
    bpf_get_ns_current_pid_tgid(CONTROL->pid_namespace_device, CONTROL->pid_namespace_inode, &ids,
                                sizeof(ids));
    return (uint64_t)ids.tgid << 32 | ids.pid;
}

static uint64_t pid_structure(uint64_t task)
{
    return kernel_word(kernel_word(task + CONTROL->offsets.task_leader) +
                       CONTROL->offsets.task_pid);
}

ENTRY pid_of_task(uint64_t task)
{
    uint64_t pid = pid_structure(task);
    uint32_t level = 0;

    if (CONTROL->pid_namespace_inode) {
        level = (uint32_t)kernel_word(pid_structure(bpf_get_current_task()) +
                                      CONTROL->offsets.pid_level);
        if (!current_ids() || (uint32_t)kernel_word(pid + CONTROL->offsets.pid_level) < level)
            return 0;
    }
    return (uint32_t)kernel_word(pid + CONTROL->offsets.pid_numbers + (uint64_t)level * UPID_SIZE);
}

uint64_t parent_of_task(uint64_t task)
{
    return kernel_word(task + CONTROL->offsets.task_parent);
}

uint64_t stack_offset(uint64_t slot, enum ebpf_stack_kind kind)
{
    return slot + offsetof(struct ebpf_firing, stacks) + kind * sizeof(struct ebpf_stack);
}

uint64_t stack_depth(uint64_t slot, enum ebpf_stack_kind kind)
{
    int64_t size = (int64_t)WORD_AT(stack_offset(slot, kind));

    return size > 0 ? (uint64_t)size / sizeof(uint64_t) : 0;
}

static uint64_t caller_in(uint64_t slot, enum ebpf_stack_kind kind)
{
    uint64_t second = stack_offset(slot, kind) + offsetof(struct ebpf_stack, addresses[1]);

    if (FIRING->callers[kind])
        return FIRING->callers[kind];
    return stack_depth(slot, kind) >= 2 ? WORD_AT(second) : 0;
}

static uint64_t argument_word(uint64_t slot, uint64_t index)
{
    uint64_t stack = FIRING->stack_arguments;

    if (index >= ARGUMENT_REGISTERS && stack)
        return load_integer(slot, stack + (index - ARGUMENT_REGISTERS) * sizeof(uint64_t),
                            sizeof(uint64_t));
    return index < EBPF_ARGUMENTS ? FIRING_WORD(arguments, index) : 0;
}

static uint64_t entry_word(uint64_t slot, uint64_t index)
{
    if (!FIRING->has_entry)
        return raise_fault(slot, FAULT_NO_ENTRY, 0);
    if (index >= EBPF_ARGUMENTS)
        return raise_fault(slot, FAULT_BAD_INDEX, index);
    return FIRING_WORD(entry.arguments, index);
}

static uint64_t user_register(uint64_t slot, uint64_t index)
{
    if (index >= ARCH_UREGS)
        return raise_fault(slot, FAULT_BAD_INDEX, index);
    if (index >= ARCH_SAVED_WORDS || PROBE->is_own)
        return 0;
    return kernel_word((uint64_t)bpf_task_pt_regs(bpf_get_current_task_btf()) +
                       index * sizeof(uint64_t));
}

ENTRY get_array(uint64_t slot, uint64_t index, uint64_t array)
{
    bool floats = array == DIF_ARRAY_FLOATS || array == DIF_ARRAY_ENTRY_FLOATS;

    if (array == DIF_ARRAY_UREGS)
        return user_register(slot, index);
    if (index >= (floats ? FLOAT_WORDS : ARGUMENT_WORDS))
        return raise_fault(slot, FAULT_BAD_INDEX, index);
    if (array == DIF_ARRAY_ARGUMENTS)
        return argument_word(slot, index);
    if (array == DIF_ARRAY_ENTRY_ARGUMENTS ||
        (array == DIF_ARRAY_ENTRY_FLOATS && !FIRING->has_entry))
        return entry_word(slot, index);
    /* BPF cannot reach the vector registers. */
    return PROBE->is_own ? 0 : raise_fault(slot, FAULT_ILLEGAL_OPERATION, index);
}

static uint64_t name_address(uint64_t slot, uint64_t part)
{
    uint64_t at = FIRING->progress.probe + offsetof(struct ebpf_probe, name_offsets);

    return address_make(REGION_NAMES, *(uint32_t *)memory_at(at + part * sizeof(uint32_t)));
}

static uint64_t variable_value(uint64_t slot, enum variable_id id)
{
    if (id >= VARIABLE_ARG0 && id <= VARIABLE_ARG9)
        return argument_word(slot, id - VARIABLE_ARG0);
    if (id >= VARIABLE_ENTRY_ARG0 && id <= VARIABLE_ENTRY_ARG5)
        return entry_word(slot, id - VARIABLE_ENTRY_ARG0);
    if (id >= VARIABLE_PROBEPROV && id <= VARIABLE_PROBENAME)
        return name_address(slot, id - VARIABLE_PROBEPROV);
    if (id >= VARIABLE_REGISTER0 + ARCH_FIRST_VECTOR) /* which BPF cannot reach */
        return raise_fault(slot, FAULT_ILLEGAL_OPERATION, 0);
    if (id >= VARIABLE_REGISTER0)
        return user_register(slot, arch_saved_index(id - VARIABLE_REGISTER0));

    switch (id) {
    case VARIABLE_TIMESTAMP:
        return firing_time(slot);
    case VARIABLE_ENTRY_TIMESTAMP:
        return FIRING->has_entry ? FIRING->entry.timestamp : raise_fault(slot, FAULT_NO_ENTRY, 0);
    case VARIABLE_WALLTIMESTAMP:
        return firing_time(slot) + (uint64_t)CONTROL->wall_offset;
    case VARIABLE_VTIMESTAMP:
        return thread_clock();
    case VARIABLE_CURTHREAD:
        return bpf_get_current_task();
    case VARIABLE_THREAD_POINTER:
        return kernel_word(bpf_get_current_task() + CONTROL->offsets.task_thread_pointer);
    case VARIABLE_OPTIMISED_OUT:
        return raise_fault(slot, FAULT_OPTIMISED_OUT, 0);
    case VARIABLE_EPID:
        return FIRING->progress.enabling.epid;
    case VARIABLE_ID:
        return PROBE->id;
    case VARIABLE_PID:
        return current_ids() >> 32;
    case VARIABLE_TID:
        return (uint32_t)current_ids();
    case VARIABLE_PPID:
        return pid_of_task(parent_of_task(bpf_get_current_task()));
    case VARIABLE_UID:
        return (uint32_t)bpf_get_current_uid_gid();
    case VARIABLE_GID:
        return bpf_get_current_uid_gid() >> 32;
    case VARIABLE_EXECNAME:
        bpf_get_current_comm(FIRING->execname, EBPF_NAME_SIZE);
        return address_make(REGION_CONTEXT, 0);
    case VARIABLE_ERRNO:
        return (uint64_t)FIRING->error_number;
    case VARIABLE_CPU:
        return bpf_get_smp_processor_id();
    case VARIABLE_STACKDEPTH:
        return stack_depth(slot, EBPF_KERNEL_STACK);
    case VARIABLE_USTACKDEPTH:
        return stack_depth(slot, EBPF_USER_STACK);
    case VARIABLE_CALLER:
        return caller_in(slot, EBPF_KERNEL_STACK);
    case VARIABLE_UCALLER:
        return caller_in(slot, EBPF_USER_STACK);
    default: /* Linux has no interrupt priority level. */
        return 0;
    }
}

/* A function for each, so that a program holds only those that it reads. */
#define VARIABLE(NAME, name, id, type)                \
    ENTRY get_##NAME(uint64_t slot)                   \
    {                                                 \
        return variable_value(slot, VARIABLE_##NAME); \
    }
#include "runtime/variables.def"
#undef VARIABLE
