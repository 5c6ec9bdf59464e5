#include "arch/x86_64/target/injection.h"

#include <assert.h>
#include <elf.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "target/procfs/procfs.h"

enum {
    MAX_PROGRAM_HEADERS = 32,
    CALL_TIMEOUT_MILLISECONDS = 1000,
};

/* Entered with rsp at the frame, rbx at the first call and rbp just after the last. */
extern const uint8_t injection_stub[INJECTION_STUB_SIZE];
extern const uint8_t injection_stub_after_syscall[];

__asm__(".pushsection .rodata\n"
        ".globl injection_stub, injection_stub_after_syscall\n"
        ".hidden injection_stub, injection_stub_after_syscall\n"
        "injection_stub:\n"
        "1:  mov 64(%rbx), %rax\n"
        "    test %rax, %rax\n"
        "    jz 2f\n"
        "    movslq (%rax), %rax\n"
        "    mov 72(%rbx), %rcx\n"
        "    mov %rax, (%rcx)\n"
        "2:  mov (%rbx), %rax\n"
        "    mov 8(%rbx), %rdi\n"
        "    mov 16(%rbx), %rsi\n"
        "    mov 24(%rbx), %rdx\n"
        "    mov 32(%rbx), %r10\n"
        "    mov 40(%rbx), %r8\n"
        "    mov 48(%rbx), %r9\n"
        "    syscall\n"
        "injection_stub_after_syscall:\n"
        "    mov %rax, 56(%rbx)\n"
        "    add $80, %rbx\n"
        "    cmp %rbp, %rbx\n"
        "    jne 1b\n"
        "    add $1176, %rsp\n"
        "    pop %rax; pop %rbx; pop %rcx; pop %rdx; pop %rsi; pop %rdi; pop %rbp\n"
        "    pop %r8; pop %r9; pop %r10; pop %r11\n"
        "    popfq\n"
        "    lea 8(%rsp), %rsp\n"
        "    ret $128\n"
        ".org injection_stub + 112\n"
        ".popsection\n");

static_assert(sizeof(struct injected_call) == 80, "the stub's stride");
static_assert(offsetof(struct injection_frame, saved) == 1176, "the stub's step to the registers");
static_assert(offsetof(struct injection_frame, saved.mark) == ARCH_INJECTION_MARK_OFFSET,
              "where the kernel's probes look for the mark");

/*
 * The unused bytes at the end of the last page of code of the ELF file mapped at `base`, or 0.
 * `whole` says that the file is mapped as one piece, section headers and all.
 */
static uint64_t find_spare_code(struct tracee *tracee, uint64_t base, bool whole)
{
    Elf64_Phdr segments[MAX_PROGRAM_HEADERS];
    Elf64_Ehdr header;
    struct error ignored;
    uint64_t bias = 0;

    if (!base || tracee_read(tracee, base, &header, sizeof(header), &ignored) < 0 ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MAX_PROGRAM_HEADERS ||
        tracee_read(tracee, base + header.e_phoff, segments, header.e_phnum * sizeof(*segments),
                    &ignored) < 0)
        return 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        uint64_t used;
        uint64_t spare;

        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            bias = base - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        used = whole ? base + header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)
                     : bias + segment->p_vaddr + segment->p_memsz;
        spare = -used % TRACEE_PAGE_SIZE;
        if (spare >= INJECTION_STUB_SIZE + COMPLETION_STUB_SIZE)
            return used + spare - INJECTION_STUB_SIZE;
    }
    return 0;
}

/* Only SIGKILL takes a held thread out of its stop, and /proc shows that only some time later. */
static bool was_killed(int tid)
{
    uint64_t mask;

    return tracee_request(PTRACE_GETSIGMASK, tid, sizeof(mask), (uintptr_t)&mask) == -ESRCH;
}

int injection_find_room(struct tracee *tracee, int tid, struct error *err)
{
    static const uint64_t images[] = {AT_SYSINFO_EHDR, AT_BASE, AT_PHDR};

    for (size_t i = 0; !tracee->stub && i < ARRAY_LENGTH(images); i++) {
        uint64_t base = procfs_auxiliary(tid, images[i]) & -(uint64_t)TRACEE_PAGE_SIZE;

        tracee->stub = find_spare_code(tracee, base, images[i] == AT_SYSINFO_EHDR);
    }
    if (tracee->stub)
        return 0;
    if (was_killed(tid))
        return tracee_lost(tracee, err);
    return error_set(err, -ENOSPC, "process %d has no spare bytes of code for dowse to start from",
                     tracee->pid);
}

int injection_begin(struct injection *injection, struct tracee *tracee, struct error *err)
{
    const struct held_thread *thread = tracee->threads.items;

    assert(tracee->threads.count > 0 && thread->stopped);
    *injection = (struct injection){
        .tracee = tracee,
        .address = thread->registers.rsp - ARCH_RED_ZONE - sizeof(injection->frame),
    };
    return injection_find_room(tracee, thread->tid, err);
}

size_t injection_add(struct injection *injection, long number, const char *name,
                     const uint64_t arguments[6])
{
    struct injected_call *call = &injection->frame.calls[injection->count];
    struct syscall_query *query = &injection->queries[injection->count];

    assert(injection->count < ARRAY_LENGTH(injection->queries));
    call->number = (uint64_t)number;
    call->result = -ECANCELED;
    memcpy(call->arguments, arguments, sizeof(call->arguments));
    query->number = number;
    query->name = name;
    query->pc_after = injection->tracee->stub +
                      ((uintptr_t)injection_stub_after_syscall - (uintptr_t)injection_stub);
    memcpy(query->arguments, arguments, sizeof(query->arguments));
    return injection->count++;
}

uint64_t injection_address(const struct injection *injection, const void *part)
{
    return injection->address + ((uintptr_t)part - (uintptr_t)&injection->frame);
}

void injection_pass(struct injection *injection, unsigned argument, const void *source)
{
    struct injected_call *call = &injection->frame.calls[injection->count - 1];

    call->source = injection_address(injection, source);
    call->destination = injection_address(injection, &call->arguments[argument]);
    injection->queries[injection->count - 1].unknown |= 1U << argument;
}

/* This respects page protection, because the stub must be able to use what is written. */
static int write_frame(struct injection *injection, const struct held_thread *thread,
                       struct error *err)
{
    struct user_regs_struct r = tracee_resumed_registers(thread);
    struct iovec local = {&injection->frame, sizeof(injection->frame)};
    struct iovec remote = {(void *)injection->address, sizeof(injection->frame)};
    char byte;

    injection->frame.saved = (struct saved_registers){
        r.rax, r.rbx, r.rcx, r.rdx, r.rsi,    r.rdi,          r.rbp,
        r.r8,  r.r9,  r.r10, r.r11, r.eflags, INJECTION_MARK, r.rip,
    };
    /* Reading makes the main stack grow, if it has to. */
    if (tracee_read(injection->tracee, injection->address, &byte, 1, err) == 0 &&
        process_vm_writev(thread->tid, &local, 1, &remote, 1, 0) == sizeof(injection->frame))
        return 0;
    if (was_killed(thread->tid))
        return tracee_lost(injection->tracee, err);
    return error_set(err, -ENOSPC, "thread %d of process %d has no room on its stack; try again",
                     thread->tid, injection->tracee->pid);
}

/* Runs to the next entry to or exit from a system call. Only SIGSTOP can get in the way. */
static int step(const struct tracee *tracee, int tid)
{
    int stop = 0;

    do {
        tracee_request(PTRACE_SYSCALL, tid, 0, (uint64_t)stop_signal(stop));
        do
            stop = tracee_wait(tracee, tid, CALL_TIMEOUT_MILLISECONDS);
        while (stop == -ETIMEDOUT);
    } while (stop > 0 && stop != SYSCALL_STOP);
    return stop < 0 ? stop : 0;
}

static int follow_calls(struct injection *injection, int tid, size_t count)
{
    struct __ptrace_syscall_info info = {0};
    bool entered = false;

    for (size_t done = 0; done < count;) {
        long rc = step(injection->tracee, tid);

        if (rc == 0)
            rc = tracee_request(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), (uintptr_t)&info);
        if (rc < 0)
            return (int)rc;
        /* A thread that is held at exec has yet to leave execve. */
        if (entered && info.op == PTRACE_SYSCALL_INFO_EXIT) {
            injection->frame.calls[done].result = info.exit.rval;
            if (injection->after_call)
                injection->after_call(injection, done, injection->context);
            done++;
        }
        entered = info.op == PTRACE_SYSCALL_INFO_ENTRY;
    }
    return 0;
}

static int set_signal_mask(int tid, uint64_t mask)
{
    return (int)tracee_request(PTRACE_SETSIGMASK, tid, sizeof(mask), (uintptr_t)&mask);
}

/* Signals are blocked only while the stub, which can unblock them, has the thread. */
static int divert(struct injection *injection, const struct held_thread *thread)
{
    const struct injected_call *calls = injection->frame.calls;
    struct held_thread diverted = *thread;
    int rc;

    diverted.registers.rip = injection->tracee->stub;
    diverted.registers.rsp = injection->address;
    diverted.registers.rbx = injection_address(injection, calls);
    diverted.registers.rbp = injection_address(injection, calls + injection->count);
    diverted.registers.orig_rax = UINT64_MAX;
    rc = tracee_store_registers(&diverted);
    if (rc == 0)
        rc = set_signal_mask(thread->tid, UINT64_MAX);
    if (rc == 0)
        rc = follow_calls(injection, thread->tid, injection->count - 1);
    if (rc == 0)
        rc = set_signal_mask(thread->tid, injection->frame.signal_mask);
    return rc < 0 ? rc : tracee_store_registers(thread);
}

/* Ends the list with the call that only a stub on its own will reach. */
static int finish_list(struct injection *injection, int tid, struct error *err)
{
    uint64_t *mask = &injection->frame.signal_mask;

    if (tracee_request(PTRACE_GETSIGMASK, tid, sizeof(*mask), (uintptr_t)mask) < 0)
        return tracee_lost(injection->tracee, err);
    INJECT(injection, rt_sigprocmask, SIG_SETMASK, injection_address(injection, mask), 0,
           sizeof(*mask));
    return tracee_judge(injection->tracee, tid, injection->queries, injection->count, err);
}

int injection_run(struct injection *injection, struct error *err)
{
    struct tracee *tracee = injection->tracee;
    struct held_thread *thread = tracee->threads.items;
    uint8_t original[INJECTION_STUB_SIZE];
    const uint64_t no_mark = 0;
    int rc = finish_list(injection, thread->tid, err);

    if (rc == 0)
        rc = tracee_abort_sequence(tracee, thread, err);
    if (rc == 0)
        rc = write_frame(injection, thread, err);
    /* A stub that a killed dowse left is thus kept, and a thread may still be in it. */
    if (rc == 0)
        rc = tracee_read(tracee, tracee->stub, original, sizeof(original), err);
    if (rc == 0)
        rc = tracee_write(tracee, tracee->stub, injection_stub, sizeof(original), err);
    if (rc < 0)
        return rc;
    if (divert(injection, thread) < 0)
        return tracee_lost(tracee, err);
    rc = tracee_write(tracee, injection_address(injection, &injection->frame.saved.mark), &no_mark,
                      sizeof(no_mark), err);
    return rc < 0 ? rc : tracee_write(tracee, tracee->stub, original, sizeof(original), err);
}

int tracee_syscall(struct tracee *tracee, long number, const char *name,
                   const uint64_t arguments[6], int64_t *result, struct error *err)
{
    struct injection injection;
    int rc = injection_begin(&injection, tracee, err);

    if (rc < 0)
        return rc;
    injection_add(&injection, number, name, arguments);
    rc = injection_run(&injection, err);
    *result = injection.frame.calls[0].result;
    return rc;
}
