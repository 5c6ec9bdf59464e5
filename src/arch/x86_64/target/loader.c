/*
 * loader.c - recognises an x86-64 program, and runs its dynamic loader.
 */
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target/procfs/procfs.h"
#include "target/ptrace/private.h"

int tracee_check_machine(const char *path, struct error *err)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    Elf32_Ehdr header; /* the fields that matter lie at the same offsets in both classes */
    bool is_elf;

    if (descriptor < 0)
        return 0;
    is_elf = read(descriptor, &header, sizeof(header)) == sizeof(header) &&
             memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    close(descriptor);
    if (!is_elf || (header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_X86_64))
        return 0;
    return error_set(err, -ENOEXEC, "it is %s, and dowse can trace only x86-64 programs",
                     header.e_ident[EI_CLASS] == ELFCLASS32 ? "a 32-bit program"
                                                            : "built for another processor");
}

/*
 * The first instruction that runs after relocation. glibc's loader starts with "mov %rsp, %rdi;
 * call _dl_start", and runs the libraries' constructors when that returns. Other loaders leave
 * them to the program's start-up code.
 */
static uint64_t find_end_of_loading(struct tracee *tracee)
{
    static const uint8_t call_start[] = {0x48, 0x89, 0xe7, 0xe8};
    uint64_t loader_entry = tracee->threads.items[0].registers.rip;
    const uint8_t *found = NULL;
    struct error ignored;
    uint8_t code[16];

    if (tracee_read(tracee, loader_entry, code, sizeof(code), &ignored) == 0)
        found = memmem(code, sizeof(code), call_start, sizeof(call_start));
    if (!found)
        return procfs_auxiliary(tracee->pid, AT_ENTRY);
    return loader_entry + (uint64_t)(found - code) + sizeof(call_start) + sizeof(int32_t);
}

/* A breakpoint's SIGTRAP would reset an ignored or blocked SIGTRAP; this leaves no trace. */
static int stop_after_loading(struct tracee *tracee, struct error *err)
{
    static const uint8_t stop_self[] = {
        0x49, 0x89,       0xc0, /* mov %rax, %r8 */
        0x6a, SYS_getpid, 0x58, /* push $SYS_getpid; pop %rax */
        0x0f, 0x05,             /* syscall */
        0x89, 0xc7,             /* mov %eax, %edi */
        0x6a, SIGSTOP,    0x5e, /* push $SIGSTOP; pop %rsi */
        0x6a, SYS_kill,   0x58, /* push $SYS_kill; pop %rax */
        0x0f, 0x05,             /* syscall */
    };
    struct held_thread *thread = tracee->threads.items;
    uint64_t place = find_end_of_loading(tracee);
    uint8_t original[sizeof(stop_self)];
    int rc = tracee_read(tracee, place, original, sizeof(original), err);

    if (rc == 0)
        rc = tracee_write(tracee, place, stop_self, sizeof(stop_self), err);
    if (rc < 0)
        return rc;
    /* A SIGSTOP that comes from elsewhere is passed on. */
    for (uint64_t pending = 0; thread->registers.rip != place + sizeof(stop_self);
         pending = SIGSTOP) {
        tracee_request(PTRACE_CONT, thread->tid, 0, pending);
        if (tracee_run_until(tracee, SIGSTOP) < 0)
            return tracee_lost(tracee, err);
    }
    /* The other registers that it used carry nothing at either place. */
    thread->registers.rip = place;
    thread->registers.rax = thread->registers.r8;
    thread->registers.orig_rax = UINT64_MAX;
    if (tracee_store_registers(thread) < 0)
        return tracee_lost(tracee, err);
    return tracee_write(tracee, place, original, sizeof(original), err);
}

int tracee_run_loader(struct tracee *tracee, struct error *err)
{
    /* The thread is still inside execve, which will return 0. */
    tracee->threads.items[0].registers.rax = 0;
    return procfs_auxiliary(tracee->pid, AT_BASE) ? stop_after_loading(tracee, err) : 0;
}
