/*
 * unwind.h - the tables by which a probe walks the stack. dowse prepares them from .eh_frame.
 *
 * They lie in the traced process's read-only memory. Offsets count from the struct unwind_set.
 */
#ifndef DOWSE_RUNTIME_UNWIND_H
#define DOWSE_RUNTIME_UNWIND_H

#include <stdint.h>

/* How to find a frame's end: the stack pointer of its caller. */
enum unwind_rule {
    UNWIND_UNKNOWN,
    UNWIND_FROM_STACK_POINTER, /* the register plus `offset` */
    UNWIND_FROM_FRAME_POINTER,
    UNWIND_FROM_BASE_POINTER,
    UNWIND_REALIGNED, /* the word at the frame pointer plus `offset` */
    UNWIND_LINKAGE,   /* a stub of the procedure linkage table */
    UNWIND_SIGNAL,    /* the stack pointer points at the context of what was interrupted */
    UNWIND_OUTERMOST,
};

enum {
    UNWIND_BLOCK_SIZE = 64
};

/* Holds until the next row's start. */
struct unwind_row {
    uint32_t start; /* from the object's */
    int32_t offset;
    uint8_t rule;
    /* How many words below the frame's end the caller's value is saved; 0 if it is not. */
    uint8_t frame_pointer_slot;
    uint8_t base_pointer_slot;
};

/* The registers by which a frame's caller is found; arch/arch.h says which they are. */
struct unwind_frame {
    uint64_t pc;
    uint64_t stack_pointer;
    uint64_t frame_pointer;
    uint64_t base_pointer;
    uint64_t pc_is_exact; /* and not a return address, which may lie past its function's end */
};

struct unwind_object {
    uint64_t start;
    uint64_t end;
    uint64_t rows;   /* the first starts at 0, and the last at UINT32_MAX */
    uint64_t blocks; /* for each block of code, the uint32_t index of the row at its start */
};

/* All of a process's objects. A new set replaces it when one is loaded. */
struct unwind_set {
    uint64_t count;
    struct unwind_object objects[]; /* by address */
};

#endif
