/*
 * seccomp.c - decides whether seccomp would let a thread make a system call.
 *
 * A filter is never suspended: it would come back, in the middle of the calls, if dowse died.
 */
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <unistd.h>

#include "target/procfs/procfs.h"
#include "target/ptrace/private.h"

enum {
    MAX_ANCESTORS = 64
};

struct filter_machine {
    uint32_t accumulator;
    uint32_t index;
    uint32_t memory[BPF_MEMWORDS];
};

/* Returns false for a field whose value is not known. */
static bool load_field(const struct syscall_query *call, uint32_t offset, uint32_t *value)
{
    const size_t first_argument = offsetof(struct seccomp_data, args);
    struct seccomp_data data = {
        .nr = (int)call->number,
        .arch = AUDIT_ARCH_X86_64,
        .instruction_pointer = call->pc_after,
    };

    if (offset > sizeof(data) - sizeof(*value))
        return false;
    memcpy(data.args, call->arguments, sizeof(data.args));
    memcpy(value, (const char *)&data + offset, sizeof(*value));
    if (offset >= first_argument)
        return !(call->unknown >> (offset - first_argument) / sizeof(data.args[0]) & 1);
    return offset < offsetof(struct seccomp_data, instruction_pointer) || call->pc_after;
}

static bool load(const struct filter_machine *machine, const struct sock_filter *instruction,
                 const struct syscall_query *call, uint32_t *value)
{
    if (BPF_MODE(instruction->code) == BPF_ABS)
        return load_field(call, instruction->k, value);
    if (BPF_MODE(instruction->code) == BPF_MEM)
        *value = machine->memory[instruction->k % BPF_MEMWORDS];
    else if (BPF_MODE(instruction->code) == BPF_LEN)
        *value = sizeof(struct seccomp_data);
    else
        *value = instruction->k;
    return true;
}

static bool compute(unsigned operation, uint32_t *value, uint32_t operand)
{
    switch (operation) {
    case BPF_ADD:
        *value += operand;
        return true;
    case BPF_SUB:
        *value -= operand;
        return true;
    case BPF_MUL:
        *value *= operand;
        return true;
    case BPF_AND:
        *value &= operand;
        return true;
    case BPF_OR:
        *value |= operand;
        return true;
    case BPF_XOR:
        *value ^= operand;
        return true;
    case BPF_LSH:
        *value <<= operand % 32;
        return true;
    case BPF_RSH:
        *value >>= operand % 32;
        return true;
    case BPF_NEG:
        *value = -*value;
        return true;
    case BPF_DIV:
        *value /= operand ? operand : 1;
        return operand != 0;
    default:
        return false;
    }
}

static uint32_t jump_distance(const struct sock_filter *instruction, uint32_t value,
                              uint32_t operand)
{
    switch (BPF_OP(instruction->code)) {
    case BPF_JEQ:
        return value == operand ? instruction->jt : instruction->jf;
    case BPF_JGT:
        return value > operand ? instruction->jt : instruction->jf;
    case BPF_JGE:
        return value >= operand ? instruction->jt : instruction->jf;
    case BPF_JSET:
        return value & operand ? instruction->jt : instruction->jf;
    default:
        return instruction->k;
    }
}

static bool is_harmless(uint32_t verdict)
{
    verdict &= SECCOMP_RET_ACTION_FULL;
    return verdict == SECCOMP_RET_ALLOW || verdict == SECCOMP_RET_LOG;
}

/* Runs a classic BPF program. A verdict that depends on an unknown value counts as a refusal. */
static bool filter_allows(const struct sock_filter *filter, size_t length,
                          const struct syscall_query *call)
{
    struct filter_machine machine = {0};
    bool known = true;

    for (size_t pc = 0; known && pc < length; pc++) {
        const struct sock_filter *instruction = &filter[pc];
        unsigned code = instruction->code;
        uint32_t operand = BPF_SRC(code) == BPF_X ? machine.index : instruction->k;

        switch (BPF_CLASS(code)) {
        case BPF_LD:
            known = load(&machine, instruction, call, &machine.accumulator);
            break;
        case BPF_LDX:
            known = load(&machine, instruction, call, &machine.index);
            break;
        case BPF_ST:
            machine.memory[instruction->k % BPF_MEMWORDS] = machine.accumulator;
            break;
        case BPF_STX:
            machine.memory[instruction->k % BPF_MEMWORDS] = machine.index;
            break;
        case BPF_ALU:
            known = compute(BPF_OP(code), &machine.accumulator, operand);
            break;
        case BPF_JMP:
            pc += jump_distance(instruction, machine.accumulator, operand);
            break;
        case BPF_RET:
            return is_harmless(BPF_RVAL(code) == BPF_A ? machine.accumulator : instruction->k);
        default:
            if (BPF_MISCOP(code) == BPF_TAX)
                machine.index = machine.accumulator;
            else
                machine.accumulator = machine.index;
        }
    }
    return false;
}

static int refuse(const struct tracee *tracee, const char *call, struct error *err)
{
    return error_set(err, -EPERM,
                     "process %d runs under seccomp, which does not allow the %s system call that "
                     "tracing needs; use -x engine=kernel as root",
                     tracee->pid, call);
}

/* Only a privileged tracer may read the filters, and only those of a held thread. */
static int judge_by_filters(const struct tracee *tracee, int tid, const struct syscall_query *calls,
                            size_t count, struct error *err)
{
    struct sock_filter filter[BPF_MAXINSNS];

    for (uint64_t number = 0;; number++) {
        long length = tracee_request(PTRACE_SECCOMP_GET_FILTER, tid, number, (uintptr_t)filter);

        if (length == -ENOENT && number > 0)
            return 0;
        if (length < 0)
            return error_set(err, -EPERM,
                             "process %d has a seccomp filter, which might kill it for the %s "
                             "system call that tracing needs; run dowse as root, so that it can "
                             "check the filter, or use -x engine=kernel",
                             tracee->pid, calls[0].name);
        for (size_t i = 0; i < count; i++) {
            if (!filter_allows(filter, (size_t)length, &calls[i]))
                return refuse(tracee, calls[i].name, err);
        }
    }
}

/* Lists a process and its ancestors while they have this many filters. Orphans descend from 1. */
static size_t list_heirs(int pid, int filters, int heirs[MAX_ANCESTORS])
{
    struct procfs_status status;
    size_t count = 0;

    while (count < MAX_ANCESTORS && procfs_status(pid, &status) == 0 &&
           status.seccomp_filters == filters) {
        heirs[count++] = pid;
        if (pid == 1)
            break;
        pid = status.parent ? status.parent : 1;
    }
    return count;
}

/*
 * Whether the thread has just the filters that dowse has, from an ancestor of both: a container's
 * or a service manager's. dowse itself makes the calls that it asks of a process, and survives.
 */
static bool shares_own_filters(int tid, int filters)
{
    int ours[MAX_ANCESTORS];
    int theirs[MAX_ANCESTORS];
    size_t our_count = filters > 0 ? list_heirs(getpid(), filters, ours) : 0;
    size_t their_count = our_count > 0 ? list_heirs(tid, filters, theirs) : 0;

    return their_count > 0 && ours[our_count - 1] == theirs[their_count - 1];
}

int tracee_judge(const struct tracee *tracee, int tid, const struct syscall_query *calls,
                 size_t count, struct error *err)
{
    struct procfs_status status;
    int rc = procfs_status(tid, &status);

    if (rc < 0)
        return error_set(err, rc, "cannot read the status of thread %d", tid);
    if (status.seccomp_mode == SECCOMP_MODE_DISABLED)
        return 0;
    if (status.seccomp_mode == SECCOMP_MODE_STRICT)
        return refuse(tracee, calls[0].name, err);
    if (tracee->never_ran || shares_own_filters(tid, status.seccomp_filters))
        return 0;
    return judge_by_filters(tracee, tid, calls, count, err);
}

int tracee_permits(struct tracee *tracee, long number, const char *name, struct error *err)
{
    const struct syscall_query call = {.number = number, .name = name, .unknown = ~0U};
    procfs_tids tids = {0};
    int rc = procfs_threads(tracee->pid, &tids);

    if (rc < 0)
        rc = rc == -ENOMEM ? error_no_memory(err) : tracee_lost(tracee, err);
    for (size_t i = 0; rc == 0 && i < tids.count; i++) {
        rc = tracee_judge(tracee, tids.items[i], &call, 1, err);
        if (rc < 0 && procfs_is_gone(tids.items[i]))
            rc = 0;
    }
    vector_release(&tids);
    return rc;
}
