/*
 * resume.c - where, and how, a held thread carries on.
 */
#include <linux/rseq.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "arch/x86_64/target/completion.h"
#include "arch/x86_64/target/injection.h"
#include "target/ptrace/private.h"

enum {
    STACK_BLOCK_WORDS = 2048,
    STACK_SCAN_LIMIT = 256 * 1024,
    MAX_STACKS = 4,
};

/* These fail with EINTR after any stop, and have then done nothing. See signal(7). */
static const long calls_to_restart[] = {
    SYS_epoll_wait, SYS_epoll_pwait,  SYS_epoll_pwait2,   SYS_rt_sigtimedwait, SYS_semop,
    SYS_semtimedop, SYS_io_getevents, SYS_io_uring_enter, SYS_accept,          SYS_accept4,
    SYS_connect,    SYS_read,         SYS_readv,          SYS_preadv2,         SYS_recvfrom,
    SYS_recvmsg,    SYS_recvmmsg,     SYS_write,          SYS_writev,          SYS_pwritev2,
    SYS_sendto,     SYS_sendmsg,      SYS_sendmmsg,       SYS_sendfile,        SYS_splice,
};

/* The result so far of the system call that the thread is in; 0 if it is in none. */
static int64_t call_result(const struct held_thread *thread)
{
    return (int64_t)thread->registers.orig_rax < 0 ? 0 : (int64_t)thread->registers.rax;
}

static bool will_restart(const struct held_thread *thread)
{
    int64_t result = call_result(thread);

    return result == RESTART_ON_REQUEST || result == RESTART_ALWAYS ||
           result == RESTART_UNLESS_HANDLED || result == RESTART_FROM_BLOCK;
}

static bool must_repeat_call(const struct tracee *tracee, const struct held_thread *thread)
{
    const struct syscall_query restart = {.number = SYS_restart_syscall, .name = "restart_syscall"};
    struct error ignored;

    /* An allow-list seldom names the call with which the kernel resumes a sleep. */
    if (call_result(thread) == RESTART_FROM_BLOCK)
        return tracee_judge(tracee, thread->tid, &restart, 1, &ignored) < 0;
    for (size_t i = 0; call_result(thread) == -EINTR && i < ARRAY_LENGTH(calls_to_restart); i++) {
        if ((long)thread->registers.orig_rax == calls_to_restart[i])
            return true;
    }
    return false;
}

int tracee_arrange_restart(struct tracee *tracee, struct held_thread *thread)
{
    if (completion_arrange(tracee, thread))
        return tracee_store_registers(thread);
    if (!must_repeat_call(tracee, thread))
        return 0;
    thread->registers.rax = (uint64_t)RESTART_UNLESS_HANDLED;
    return tracee_store_registers(thread);
}

struct user_regs_struct tracee_resumed_registers(const struct held_thread *thread)
{
    struct user_regs_struct registers = thread->registers;

    if (will_restart(thread)) {
        bool from_block = call_result(thread) == RESTART_FROM_BLOCK;

        registers.rax = from_block ? SYS_restart_syscall : registers.orig_rax;
        registers.rip -= SYSCALL_INSTRUCTION_SIZE;
    }
    registers.orig_rax = UINT64_MAX;
    return registers;
}

int tracee_abort_sequence(struct tracee *tracee, struct held_thread *thread, struct error *err)
{
    struct __ptrace_rseq_configuration area = {0};
    struct rseq_cs sequence;
    uint64_t current = 0;

    /* Inside execve the kernel still names the old program's area, so a failed read is no error. */
    tracee_request(PTRACE_GET_RSEQ_CONFIGURATION, thread->tid, sizeof(area), (uintptr_t)&area);
    if (!area.rseq_abi_pointer ||
        tracee_read(tracee, area.rseq_abi_pointer + offsetof(struct rseq, rseq_cs), &current,
                    sizeof(current), err) < 0 ||
        !current || tracee_read(tracee, current, &sequence, sizeof(sequence), err) < 0 ||
        thread->registers.rip - sequence.start_ip >= sequence.post_commit_offset)
        return 0;
    thread->registers.rip = sequence.abort_ip;
    return tracee_store_registers(thread) < 0 ? tracee_lost(tracee, err) : 0;
}

struct mover {
    struct tracee *tracee;
    uint64_t (*move)(void *context, uint64_t pc);
    void *context;
    struct error *err;
};

static bool is_syscall_at(const struct mover *mover, uint64_t address)
{
    uint8_t code[SYSCALL_INSTRUCTION_SIZE];

    return tracee_read(mover->tracee, address, code, sizeof(code), mover->err) == 0 &&
           code[0] == 0x0f && code[1] == 0x05;
}

/* An interrupted call goes on from its instruction or, if a handler runs first, from the next. */
static void move_interrupted_call(const struct mover *mover, struct held_thread *thread)
{
    uint64_t next = thread->registers.rip;
    uint64_t call = next - SYSCALL_INSTRUCTION_SIZE;
    uint64_t new_next = mover->move(mover->context, next);
    uint64_t new_call = mover->move(mover->context, call);

    if (new_next == next && new_call == call)
        return;
    if (new_call != call && is_syscall_at(mover, new_call)) {
        thread->registers.rip = new_call + SYSCALL_INSTRUCTION_SIZE;
    } else if (new_next != next && is_syscall_at(mover, new_next - SYSCALL_INSTRUCTION_SIZE)) {
        thread->registers.rip = new_next;
    } else {
        thread->registers = tracee_resumed_registers(thread);
        thread->registers.rip = new_call;
    }
}

static int move_registers(const struct mover *mover, struct held_thread *thread)
{
    uint64_t pc = thread->registers.rip;

    if (will_restart(thread))
        move_interrupted_call(mover, thread);
    else
        thread->registers.rip = mover->move(mover->context, pc);
    if (thread->registers.rip != pc && tracee_store_registers(thread) < 0)
        return tracee_lost(mover->tracee, mover->err);
    return 0;
}

static int move_saved_pc(const struct mover *mover, uint64_t slot)
{
    uint64_t pc;
    uint64_t moved;
    int rc = tracee_read(mover->tracee, slot, &pc, sizeof(pc), mover->err);

    if (rc < 0)
        return rc;
    moved = mover->move(mover->context, pc);
    return moved == pc ? 0 : tracee_write(mover->tracee, slot, &moved, sizeof(moved), mover->err);
}

static uint64_t saved_register_offset(int name)
{
    return offsetof(ucontext_t, uc_mcontext.gregs) + (size_t)name * sizeof(greg_t);
}

/* The kernel puts a signal frame's floating-point state just above it, and points at it. */
static bool read_signal_frame(const struct mover *mover, uint64_t address, ucontext_t *frame)
{
    uint64_t distance;

    if (tracee_read(mover->tracee, address, frame, offsetof(ucontext_t, uc_sigmask), mover->err) <
        0)
        return false;
    distance = (uintptr_t)frame->uc_mcontext.fpregs - address;
    return !frame->uc_link && distance >= offsetof(ucontext_t, uc_sigmask) &&
           distance < sizeof(*frame);
}

struct stack_scan {
    uint64_t start;
    uint64_t end;
    uint64_t other_stack; /* where the thread was before it moved to this stack, or 0 */
};

/* Looks at the word that a signal frame uses for its segments, or an injection for its mark. */
static int move_frame(const struct mover *mover, struct stack_scan *scan, uint64_t address,
                      uint64_t word)
{
    ucontext_t frame;
    uint64_t sp;

    if (word == INJECTION_MARK)
        return move_saved_pc(mover, address + sizeof(word));
    address -= saved_register_offset(REG_CSGSFS);
    if ((uint32_t)word != USER_CODE_SEGMENT || !read_signal_frame(mover, address, &frame))
        return 0;
    sp = (uint64_t)frame.uc_mcontext.gregs[REG_RSP];
    if (!scan->other_stack && (sp < scan->start || sp >= scan->end))
        scan->other_stack = sp;
    return move_saved_pc(mover, address + saved_register_offset(REG_RIP));
}

static int move_frames(const struct mover *mover, int tid, struct stack_scan *scan)
{
    uint64_t words[STACK_BLOCK_WORDS];
    uint64_t address = scan->start;
    int rc = 0;

    while (rc == 0 && address < scan->end) {
        size_t size = scan->end - address < sizeof(words) ? scan->end - address : sizeof(words);
        struct iovec local = {words, size};
        struct iovec remote = {(void *)address, size};
        /* Unlike tracee_read, this ends at a guard page. */
        ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);

        for (ssize_t i = 0; rc == 0 && i < got / (ssize_t)sizeof(*words); i++)
            rc = move_frame(mover, scan, address + (size_t)i * sizeof(*words), words[i]);
        if (got < (ssize_t)size)
            break;
        address += size;
    }
    return rc;
}

static int move_stacks(const struct mover *mover, const struct held_thread *thread)
{
    uint64_t thread_block = thread->registers.fs_base;
    uint64_t sp = thread->registers.rsp;
    int rc = 0;

    for (int i = 0; rc == 0 && sp && i < MAX_STACKS; i++) {
        struct stack_scan scan = {.start = sp & ~(uint64_t)7, .end = sp + STACK_SCAN_LIMIT};

        /* A thread library keeps its block at the top of the stack that it allocates. */
        if (thread_block > scan.start && thread_block < scan.end)
            scan.end = thread_block;
        rc = move_frames(mover, thread->tid, &scan);
        sp = scan.other_stack;
    }
    return rc;
}

int tracee_move_pcs(struct tracee *tracee, uint64_t (*move)(void *context, uint64_t pc),
                    void *context, struct error *err)
{
    const struct mover mover = {tracee, move, context, err};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < tracee->threads.count; i++) {
        rc = move_registers(&mover, &tracee->threads.items[i]);
        if (rc == 0 && !tracee->never_ran)
            rc = move_stacks(&mover, &tracee->threads.items[i]);
    }
    return rc;
}

struct tracee_thread tracee_thread(const struct tracee *tracee, size_t index)
{
    const struct held_thread *thread = &tracee->threads.items[index];

    return (struct tracee_thread){
        .tid = thread->tid,
        .pc = thread->registers.rip,
        .sp = thread->registers.rsp,
        .thread_pointer = thread->registers.fs_base,
    };
}
