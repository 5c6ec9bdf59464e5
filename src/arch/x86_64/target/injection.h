/*
 * injection.h - runs a list of system calls in a held thread.
 *
 * The list goes on the thread's stack, below the red zone, with the registers and signal mask to
 * restore. A fixed stub, in spare bytes at the end of the vDSO, runs the list and then restores
 * them. dowse follows it from call to call, and puts the thread back itself after the last one; but
 * if dowse dies on the way the stub finishes alone. So a list closes whatever it opens, and must be
 * harmless when any of its calls fails.
 */
#ifndef DOWSE_ARCH_X86_64_TARGET_INJECTION_H
#define DOWSE_ARCH_X86_64_TARGET_INJECTION_H

#include "arch/arch.h"
#include "target/ptrace/private.h"

enum {
    SYSCALL_INSTRUCTION_SIZE = 2,
    USER_CODE_SEGMENT = 0x33,
    INJECTION_MAX_CALLS = 12,
    INJECTION_DATA_SIZE = 128,
    INJECTION_STUB_SIZE = 112,
    COMPLETION_STUB_SIZE = 48, /* it lies just before */
};

/* On a stack, the word before the pc to which an unfinished injection will return. */
#define INJECTION_MARK ARCH_INJECTION_MARK

/* The stub depends on the layout of these three. */
struct injected_call {
    uint64_t number;
    uint64_t arguments[6];
    int64_t result;
    /* Unless `source` is 0, the int there is first copied to `destination`, as a long. */
    uint64_t source;
    uint64_t destination;
};

struct saved_registers {
    uint64_t rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, flags, mark, pc;
};

struct injection_frame {
    uint8_t data[INJECTION_DATA_SIZE]; /* for what the calls' arguments point at */
    uint64_t signal_mask;
    struct injected_call calls[INJECTION_MAX_CALLS + 1];
    struct saved_registers saved;
};

struct injection {
    struct tracee *tracee;
    uint64_t address; /* of the frame, in the process */
    struct injection_frame frame;
    struct syscall_query queries[INJECTION_MAX_CALLS + 1];
    size_t count;
    /* Optional. Called when a call has finished, and before the next starts. */
    void (*after_call)(struct injection *injection, size_t index, void *context);
    void *context;
};

/* Finds the spare bytes for the stubs, unless the tracee's `stub` is known already. */
int injection_find_room(struct tracee *tracee, int tid, struct error *err);

/* Starts an empty list. */
int injection_begin(struct injection *injection, struct tracee *tracee, struct error *err);

/* Appends a call, and returns its index. */
size_t injection_add(struct injection *injection, long number, const char *name,
                     const uint64_t arguments[6]);

#define INJECT(injection, name, ...) \
    injection_add(injection, SYS_##name, #name, (const uint64_t[6]){__VA_ARGS__})

/* The process's address for a part of `injection->frame`. */
uint64_t injection_address(const struct injection *injection, const void *part);

/* Takes an argument of the last call added from an int in the frame, as an earlier call left it. */
void injection_pass(struct injection *injection, unsigned argument, const void *source);

/* Runs every call, whatever the earlier ones return, and stores the results in the frame. */
int injection_run(struct injection *injection, struct error *err);

#endif
