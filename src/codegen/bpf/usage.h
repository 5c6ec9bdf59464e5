/*
 * usage.h - what a verified clause uses, where only the kernel has to prepare for it.
 */
#ifndef DOWSE_CODEGEN_BPF_USAGE_H
#define DOWSE_CODEGEN_BPF_USAGE_H

#include "dif/program.h"

enum ebpf_usage {
    EBPF_USES_KERNEL_STACK = 1 << 0, /* these two are 1 << an enum ebpf_stack_kind */
    EBPF_USES_USER_STACK = 1 << 1,
    EBPF_USES_THREAD = 1 << 2, /* self-> variables that are no arrays */
    EBPF_USES_SCRATCH = 1 << 3,
    EBPF_USES_SPECULATION = 1 << 4,
    EBPF_USES_TASK = 1 << 5, /* the kernel's struct task_struct */

    EBPF_USES_CLOCK = 1 << 6, /* vtimestamp */
    EBPF_USES_NAME = 1 << 8,  /* execname */
    EBPF_USES_FILE = 1 << 7,  /* an address in a space_of_file */
    EBPF_USES_STACKS = EBPF_USES_KERNEL_STACK | EBPF_USES_USER_STACK,
};

unsigned ebpf_instruction_usage(uint32_t word);
unsigned ebpf_usage(const struct dif_object *object);

/* Whether a constant is an address in a space_of_file, which a firing has to move. */
bool ebpf_is_file_address(uint64_t value);

/* Whether an instruction may read the program's memory, and can be run again if it fails. */
bool ebpf_may_read_program(uint32_t word);

/* Whether a clause may follow a pointer into the program's memory. */
bool ebpf_follows_pointers(const struct dif_object *object);

#endif
