#include "engine/mixed/obstacles.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "codegen/bpf/usage.h"
#include "dif/names.h"
#include "dif/usage.h"
#include "providers/kernel/kernel.h"
#include "runtime/bpf/memory.h"
#include "symbols/object.h"
#include "target/procfs/procfs.h"
#include "target/ptrace/tracee.h"
#include "target/tree.h"

#define REFUSE(why, ...) error_set(why, -ENOTSUP, __VA_ARGS__)

/* Kernel text and data. Small negative numbers lie above them. */
#define LOWEST_KERNEL_ADDRESS UINT64_C(0xff00000000000000)
#define HIGHEST_KERNEL_ADDRESS UINT64_C(0xfffffffffff00000)

/* Processes. */

static bool shares_namespace(int pid, const char *file)
{
    char path[PROCFS_PATH_SIZE];
    struct stat ours;
    struct stat theirs;

    /* A kernel may be built without a kind of namespace. */
    if (stat(procfs_path(path, getpid(), file), &ours) < 0)
        return true;
    return stat(procfs_path(path, pid, file), &theirs) < 0 || ours.st_ino == theirs.st_ino;
}

static bool is_in_first_pid_namespace(void)
{
    struct stat ours;

    return stat("/proc/self/ns/pid", &ours) < 0 || ours.st_ino == EBPF_FIRST_PID_NAMESPACE;
}

static int check_access(struct target *target, struct error *why)
{
    struct tracee *tracee = target_tracee(target);

    if (target_was_spawned(target))
        return 0;

    int rc = tracee_hold_one(tracee, why);

    tracee_release(tracee);
    return rc < 0 && rc != -ESRCH && rc != -ENOMEM ? -ENOTSUP : 0;
}

/* `first` is the status of the first process, or has no name yet. */
static int check_process(struct target *target, struct procfs_status *first, struct error *why)
{
    int pid = target_pid(target);
    struct procfs_status status;

    if (procfs_status(pid, &status) < 0)
        return 0;
    if (!first->name[0])
        *first = status;
    if (memcmp(status.uids, first->uids, sizeof(status.uids)) != 0)
        return REFUSE(why, "pids %d and %d belong to different users, and would share memory",
                      first->process, pid);
    if (status.seccomp_mode)
        return REFUSE(why, "pid %d has a seccomp filter", pid);
    if (!shares_namespace(pid, "ns/time"))
        return REFUSE(why, "pid %d has a clock of its own", pid);
    if (!shares_namespace(pid, "ns/pid") && !is_in_first_pid_namespace())
        return REFUSE(why, "pid %d is in a pid namespace inside dowse's", pid);
    return check_access(target, why);
}

/* Probes. */

/* dowse hides its own calls in a process only from the syscall providers. */
static bool sees_system_calls(const struct probe *probe)
{
    if (probe->in_kernel.source == KERNEL_TRACEPOINT)
        return strstr(probe->module, "syscalls");
    return probe->in_kernel.source == KERNEL_FUNCTION && strstr(probe->function, "sys_");
}

static int check_probe(const struct probe *probe, struct error *why)
{
    if (probe->object && probe->object->is_go)
        return REFUSE(why, "%s is Go code", probe->module);
    if (sees_system_calls(probe))
        return REFUSE(why, "%s:%s:%s:%s would see the system calls that dowse makes in the process",
                      probe->provider, probe->module, probe->function, probe->name);
    return 0;
}

int obstacles_in_setup(const struct engine_setup *setup, struct error *why)
{
    const struct options *options = setup->options;
    struct procfs_status first = {0};
    size_t count;
    const struct enabling *matches = script_matches(setup->script, &count);
    int rc = 0;

    if (options->bufpolicy == BUFFER_FILL || options->bufpolicy == BUFFER_RING)
        return REFUSE(why, "-x bufpolicy=%s needs one buffer for all probes",
                      options->bufpolicy == BUFFER_FILL ? "fill" : "ring");
    if (options->zdefs)
        return REFUSE(why, "with -Z it is not yet known which variables they use");
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = check_probe(matches[i].probe, why);
    for (size_t i = 0; rc == 0 && i < tree_count(setup->tree); i++)
        rc = check_process(tree_member(setup->tree, i), &first, why);
    return rc;
}

/* Clauses. */

bool obstacles_has_opcode(const struct dif_object *object, enum dif_opcode opcode)
{
    for (uint32_t at = 0; at < object->length; at++)
        if (dif_opcode(object->code[at]) == opcode)
            return true;
    return false;
}

static bool reads(const struct dif_object *object, enum variable_id id)
{
    for (uint32_t at = 0; at < object->length; at++)
        if (dif_opcode(object->code[at]) == DIF_LDGS && dif_index(object->code[at]) == id)
            return true;
    return false;
}

static bool names_kernel_symbol(const struct engine_setup *setup, const struct dif_object *object)
{
    for (uint32_t i = 0; i < object->integer_count; i++)
        if (object->integers[i] >= LOWEST_KERNEL_ADDRESS &&
            object->integers[i] < HIGHEST_KERNEL_ADDRESS)
            return catalog_kernel(setup->catalog)->has_lent_symbol;
    return false;
}

static bool runs_commands(const struct dif_object *object)
{
    for (uint32_t i = 0; i < object->action_count; i++)
        if (object->actions[i].kind == DIF_ACTION_SYSTEM ||
            object->actions[i].kind == DIF_ACTION_FREOPEN ||
            object->actions[i].kind == DIF_ACTION_SETOPT)
            return true;
    return false;
}

static bool speculates(const struct dif_object *object)
{
    return ebpf_usage(object) & EBPF_USES_SPECULATION ||
           obstacles_has_opcode(object, DIF_SPECULATE) ||
           obstacles_has_opcode(object, DIF_COMMIT) || obstacles_has_opcode(object, DIF_DISCARD);
}

static int check_clause(const struct engine_setup *setup, const struct flow_clause *clause,
                        struct error *why)
{
    const struct dif_object *object = clause->object;
    uint32_t number = object->clause + 1;

    if (clause->context == FLOW_IN_DOWSE)
        return 0;
    if (clause->context != FLOW_IN_PROCESS)
        return ebpf_usage(object) & EBPF_USES_USER_STACK
                   ? REFUSE(why, "clause %u walks the user stack, which may be in dowse's code",
                            number)
                   : 0;
    if (reads(object, VARIABLE_CURTHREAD) || names_kernel_symbol(setup, object) ||
        ebpf_usage(object) & EBPF_USES_KERNEL_STACK)
        return REFUSE(why, "clause %u reads the kernel's memory", number);
    if (runs_commands(object))
        return REFUSE(why, "the process could forge clause %u's system(), freopen() or setopt()",
                      number);
    return 0;
}

static bool has_other_pid_namespace(const struct engine_setup *setup)
{
    for (size_t i = 0; i < tree_count(setup->tree); i++)
        if (!shares_namespace(target_pid(tree_member(setup->tree, i)), "ns/pid"))
            return true;
    return false;
}

/* A variable that means something a little different in each engine may be read in only one. */
static int check_variable(const struct flow_clause *clauses, size_t count, enum variable_id id,
                          struct error *why)
{
    bool is_read[2] = {false, false};

    for (size_t i = 0; i < count; i++)
        is_read[clauses[i].context == FLOW_IN_PROCESS] |= reads(clauses[i].object, id);
    return is_read[0] && is_read[1]
               ? REFUSE(why, "both user and kernel probes read %s, on which the engines may differ",
                        dif_builtin_variable(id)->name)
               : 0;
}

int obstacles_in_clauses(const struct engine_setup *setup, const struct flow_clause *clauses,
                         size_t count, struct error *why)
{
    bool does_speculate[2] = {false, false};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < count; i++) {
        rc = check_clause(setup, &clauses[i], why);
        does_speculate[clauses[i].context == FLOW_IN_PROCESS] |= speculates(clauses[i].object);
    }
    if (rc == 0 && does_speculate[0] && does_speculate[1])
        return REFUSE(why, "both user and kernel probes use speculations");
    if (rc == 0)
        rc = check_variable(clauses, count, VARIABLE_VTIMESTAMP, why);
    if (rc == 0)
        rc = check_variable(clauses, count, VARIABLE_EXECNAME, why);
    if (rc == 0 && has_other_pid_namespace(setup))
        rc = check_variable(clauses, count, VARIABLE_TID, why);
    return rc;
}
