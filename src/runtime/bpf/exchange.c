/*
 * The kernel's side of a split script: sharing variables through runtime/exchange.h, knowing which
 * processes are traced, and hiding the system calls that dowse makes in them.
 *
 * A process can write anything in the exchange. So whether a thread is traced is looked up in a map
 * that only dowse and these functions write, and an offset never comes from the exchange.
 */
#include "runtime/exchange.h"
#include "runtime/bpf/common.h"

enum {
    INTERRUPTED_CALL = 4, /* EINTR */
    FIRST_RESTART = 512,  /* the kernel's own errors, which ask for a call to be made again */
    LAST_RESTART = 516,
    HIDDEN_CALL = -1,
};

static void *exchange_at(uint64_t offset)
{
    return BOUND(EBPF_EXCHANGE) + MASKED(offset, EBPF_EXCHANGE_MASK);
}

static struct ebpf_member *look_up_member(uint64_t key)
{
    return bpf_map_lookup_elem(BOUND(EBPF_MEMBERS), &key);
}

static void put_member(uint64_t key, struct ebpf_member member)
{
    if (bpf_map_update_elem(BOUND(EBPF_MEMBERS), &key, &member, BPF_ANY) < 0)
        count_drop(DROP_THREAD);
}

static bool remove_member(uint64_t key)
{
    return bpf_map_delete_elem(BOUND(EBPF_MEMBERS), &key) == 0;
}

static uint64_t current_pid(void)
{
    return current_ids() >> 32;
}

/* Rows. */

/* The current thread's name in the exchange, or 0 if its process is not traced. */
ENTRY current_owner(void)
{
    const struct ebpf_member *member = look_up_member(current_pid());
    struct bpf_pidns_info ids = {0};

    if (!member)
        return 0;

    uint64_t inode = member->process.namespace_inode;

    if (inode == EBPF_FIRST_PID_NAMESPACE)
        ids.pid = (uint32_t)bpf_get_current_pid_tgid();
    else
        bpf_get_ns_current_pid_tgid(member->process.namespace_device, inode, &ids, sizeof(ids));
    return ids.pid ? exchange_owner(inode, ids.pid) : 0;
}

static uint64_t *owner_at(uint64_t row)
{
    return exchange_at(ALIGNED(CONTROL->exchange.owners + row * sizeof(uint64_t), uint64_t));
}

static uint64_t row_offset(uint64_t row)
{
    return CONTROL->exchange.rows + row * CONTROL->exchange.row_size;
}

/* Returns the row's number plus one, or 0. */
ENTRY find_thread_row(uint64_t owner, uint64_t claims)
{
    uint64_t first = exchange_bucket(owner, CONTROL->exchange.bucket_count);
    int index =
        claims ? exchange_claim(owner_at(first), owner) : exchange_find(owner_at(first), owner);

    return index == EXCHANGE_NO_ROW ? 0 : first + (uint64_t)index + 1;
}

/* Returns the offset of the thread's row, or 0 if it has none. */
ENTRY enter_row(uint64_t slot)
{
    uint64_t owner = current_owner();
    uint64_t row = owner ? find_thread_row(owner, false) : 0;
    uint64_t offset = row ? row_offset(row - 1) : 0;

    FIRING->exchange_owner = owner;
    FIRING->exchange_row = offset;
    return offset;
}

/* Variables. `place` is the variable's offset << 32 | its size, and `base` is its region's. */

static uint32_t size_in(uint64_t place)
{
    return SIZE(place & EXCHANGE_LARGEST_VARIABLE) & EXCHANGE_LARGEST_VARIABLE;
}

/* `copy` is the offset of a region that the firing works on, and `original` of its first state. */
ENTRY import_variable(uint64_t copy, uint64_t original, uint64_t base, uint64_t place)
{
    uint64_t offset = place >> 32;

    bpf_probe_read_kernel(memory_at(copy + offset), size_in(place), exchange_at(base + offset));
    return (uint64_t)bpf_probe_read_kernel(memory_at(original + offset), size_in(place),
                                           memory_at(copy + offset));
}

/* What follows a string's end may be left from any firing, so it is not shown to the process. */
ENTRY export_variable(uint64_t copy, uint64_t base, uint64_t place, uint64_t is_string)
{
    void *to = exchange_at(base + (place >> 32));
    const uint8_t *from = memory_at(copy + (place >> 32));

    if (!is_string)
        return (uint64_t)bpf_probe_read_kernel(to, size_in(place), from);
    bpf_probe_read_kernel_str(to, size_in(place), from);
    if (from[0] == '\0') /* The next byte tells an empty string from NULL. */
        ((uint8_t *)to)[1] = from[1] != 0;
    return 0;
}

ENTRY has_changed(uint64_t copy, uint64_t original, uint64_t place)
{
    uint64_t offset = place >> 32;

    return order_strings(STRING(copy + offset, (uint32_t)place),
                         STRING(original + offset, (uint32_t)place));
}

/* Between two regions of the kernel's own memory. */
ENTRY copy_variable(uint64_t to, uint64_t from, uint64_t place)
{
    return (uint64_t)bpf_probe_read_kernel(memory_at(to + (place >> 32)), size_in(place),
                                           memory_at(from + (place >> 32)));
}

/* Returns the offset of the thread's row, taking one if need be; or 0. */
ENTRY need_row(uint64_t slot)
{
    if (FIRING->exchange_row || !FIRING->exchange_owner)
        return FIRING->exchange_row;

    uint64_t row = find_thread_row(FIRING->exchange_owner, true);
    uint64_t offset = row ? row_offset(row - 1) : count_drop(DROP_DYNAMIC);

    FIRING->exchange_row = offset;
    return offset;
}

/* A read from NULL gives zeros. */
static void clear_row(uint64_t row)
{
    bpf_probe_read_kernel(
        exchange_at(row_offset(row)),
        MASKED(CONTROL->exchange.row_size, EBPF_EXCHANGE_MASK) & EXCHANGE_LARGEST_VARIABLE, NULL);
}

/* Processes and threads. Each of these four is the program of a tracepoint of the scheduler's. */

static bool is_main_thread(uint64_t task)
{
    return kernel_word(task + CONTROL->offsets.task_leader) == task;
}

/* Under -x follow, a child is traced from its first instruction. */
ENTRY note_fork(uint64_t parent, uint64_t child)
{
    const struct ebpf_member *member = look_up_member(current_pid());

    (void)parent;
    if (!member || !is_main_thread(child))
        return 0;

    struct ebpf_member inherited = *member;

    put_member(pid_of_task(child), inherited);
    return 0;
}

/* A set-uid program is none of the business of the processes that can still see the exchange. */
ENTRY note_exec(uint64_t task, uint64_t old_tid, uint64_t program)
{
    uint64_t owner = current_owner();
    uint64_t row = owner && CONTROL->exchange.bucket_count ? find_thread_row(owner, false) : 0;

    /* Another thread than the main one has taken the main one's id, but not its variables. */
    if (row && (uint32_t)old_tid != (uint32_t)kernel_word(task + CONTROL->offsets.task_tid))
        clear_row(row - 1);
    if (owner && (uint32_t)kernel_word(program + CONTROL->offsets.program_privilege))
        remove_member(current_pid());
    return 0;
}

/* Probes may still fire in the thread, so its row is only noted now, while its ids can be known. */
ENTRY note_exit(uint64_t task)
{
    uint64_t owner = current_owner();

    if (owner)
        put_member(task, (struct ebpf_member){
                             .ending = {owner, is_main_thread(task) ? current_pid() : 0}});
    return 0;
}

static void forget_interruption(uint64_t task)
{
    if (remove_member(task | EBPF_INTERRUPTED))
        __sync_fetch_and_add(&CONTROL->interrupted_calls, UINT64_MAX);
}

ENTRY note_free(uint64_t task)
{
    const struct ebpf_member *member = look_up_member(task);

    if (!member)
        return 0;

    struct ebpf_member ended = *member;

    remove_member(task);
    forget_interruption(task);
    /* A main thread that has ceased to be one has handed its id to the thread that called exec. */
    if (ended.ending.pid && !is_main_thread(task))
        return 0;
    if (ended.ending.pid)
        remove_member(ended.ending.pid);

    uint64_t row = CONTROL->exchange.bucket_count ? find_thread_row(ended.ending.owner, false) : 0;

    if (row) {
        clear_row(row - 1);
        __sync_lock_test_and_set(owner_at(row - 1), 0);
    }
    return 0;
}

/* System calls. Each function gives the number whose probe should fire, or HIDDEN_CALL. */

static bool is_held_by_dowse(uint64_t task)
{
    return (uint32_t)kernel_word(task + CONTROL->offsets.task_ptrace) &&
           pid_of_task(kernel_word(task + CONTROL->offsets.task_tracer)) == CONTROL->dowse_pid;
}

/* Whether dowse has made the thread run a system call of dowse's choosing. */
static bool is_injecting(void)
{
    uint64_t registers = (uint64_t)bpf_task_pt_regs(bpf_get_current_task_btf());
    uint64_t stack = kernel_word(registers + arch_saved_index(ARCH_STACK_POINTER) * sizeof(stack));
    uint64_t word;

    bpf_probe_read_user(&word, sizeof(word), (void *)(stack + ARCH_INJECTION_MARK_OFFSET));
    return word == ARCH_INJECTION_MARK;
}

/* A process can forge the agent's mark, so that hides only the few calls that the agent makes. */
static bool is_agents_call(uint64_t number, uint64_t is_marked)
{
    uint64_t word = offsetof(struct ebpf_control, agent_calls) + number / 64 * sizeof(uint64_t);

    return is_marked && number < EBPF_AGENT_CALLS && WORD_AT(word) >> number % 64 & 1 &&
           look_up_member(current_pid());
}

/* A call that dowse has interrupted is made again, perhaps as restart_syscall. */
ENTRY filter_entry(uint64_t number, uint64_t is_marked)
{
    uint64_t task = bpf_get_current_task();

    if (is_agents_call(number, is_marked) || (is_held_by_dowse(task) && is_injecting()))
        return (uint64_t)HIDDEN_CALL;

    const struct ebpf_member *member = look_up_member(task | EBPF_INTERRUPTED);

    if (!member)
        return number;
    if (number == CONTROL->restart_call)
        return (uint64_t)HIDDEN_CALL;

    bool is_again = number == member->interrupted_call;

    forget_interruption(task);
    return is_again ? (uint64_t)HIDDEN_CALL : number;
}

ENTRY filter_return(uint64_t number, uint64_t is_marked, uint64_t result)
{
    uint64_t task = bpf_get_current_task();
    bool is_held = is_held_by_dowse(task);

    if (is_agents_call(number, is_marked) || (is_held && is_injecting()))
        return (uint64_t)HIDDEN_CALL;

    const struct ebpf_member *member = look_up_member(task | EBPF_INTERRUPTED);

    if (member && number == CONTROL->restart_call)
        number = member->interrupted_call;
    forget_interruption(task);
    if (!is_held ||
        (-result != INTERRUPTED_CALL && (-result < FIRST_RESTART || -result > LAST_RESTART)))
        return number;
    __sync_fetch_and_add(&CONTROL->interrupted_calls, 1);
    put_member(task | EBPF_INTERRUPTED, (struct ebpf_member){.interrupted_call = number});
    return (uint64_t)HIDDEN_CALL;
}
