/*
 * unwind_step.h - goes from a frame to its caller's, by a row of an unwind table.
 *
 * The agent and the BPF runtime both walk stacks with this. They differ only in how they find a
 * row and read a word, so it has no loop and is inlined into each.
 */
#ifndef DOWSE_RUNTIME_UNWIND_STEP_H
#define DOWSE_RUNTIME_UNWIND_STEP_H

#include <stdbool.h>

#include "arch/arch.h"
#include "runtime/unwind.h"

#define UNWIND_INLINE static inline __attribute__((always_inline))

enum {
    UNWIND_WORD = sizeof(uint64_t)
};

/* Reads a word of the stack. Returns false if it cannot. */
typedef bool unwind_reader(void *context, uint64_t address, uint64_t *out);

/* The address whose row applies to the frame. */
UNWIND_INLINE uint64_t unwind_address(const struct unwind_frame *frame)
{
    return frame->pc - !frame->pc_is_exact;
}

/* What holds at any function's first instruction and at its returns, whatever a table says. */
UNWIND_INLINE struct unwind_row unwind_row_at_call(void)
{
    return (struct unwind_row){.rule = UNWIND_FROM_STACK_POINTER, .offset = ARCH_CALL_PUSHES};
}

/* A guess for code that has no table. The caller checks that it leads somewhere likely. */
UNWIND_INLINE struct unwind_row unwind_row_by_frame_pointer(void)
{
    return (struct unwind_row){.rule = UNWIND_FROM_FRAME_POINTER,
                               .offset = ARCH_FRAME_POINTER_SLOT * UNWIND_WORD,
                               .frame_pointer_slot = ARCH_FRAME_POINTER_SLOT};
}

UNWIND_INLINE bool unwind_leave_signal_frame(struct unwind_frame *frame, unwind_reader *read,
                                             void *context)
{
    uint64_t saved = frame->stack_pointer;

    frame->pc_is_exact = true;
    return read(context, saved + ARCH_CONTEXT_PC * UNWIND_WORD, &frame->pc) &&
           read(context, saved + ARCH_CONTEXT_STACK_POINTER * UNWIND_WORD, &frame->stack_pointer) &&
           read(context, saved + ARCH_CONTEXT_BASE_POINTER * UNWIND_WORD, &frame->base_pointer) &&
           read(context, saved + ARCH_CONTEXT_FRAME_POINTER * UNWIND_WORD, &frame->frame_pointer);
}

/* Returns the caller's stack pointer, or 0. */
UNWIND_INLINE uint64_t unwind_find_end(struct unwind_frame *frame, const struct unwind_row *row,
                                       unwind_reader *read, void *context)
{
    uint64_t offset = (uint64_t)row->offset;
    uint64_t end;

    switch (row->rule) {
    case UNWIND_FROM_STACK_POINTER:
        return frame->stack_pointer + offset;
    case UNWIND_FROM_FRAME_POINTER:
        return frame->frame_pointer + offset;
    case UNWIND_FROM_BASE_POINTER:
        return frame->base_pointer + offset;
    case UNWIND_REALIGNED:
        return read(context, frame->frame_pointer + offset, &end) &&
                       read(context, frame->frame_pointer, &frame->frame_pointer)
                   ? end
                   : 0;
    case UNWIND_LINKAGE:
        return frame->stack_pointer + arch_linkage_frame_size(frame->pc);
    default:
        return 0;
    }
}

/* Compilers don't say when an epilogue has popped a register, but its slot has left the stack. */
UNWIND_INLINE bool unwind_restore(const struct unwind_frame *frame, uint64_t end, uint64_t slot,
                                  uint64_t *value, unwind_reader *read, void *context)
{
    uint64_t place = end - slot * UNWIND_WORD;

    return place >= end || place < frame->stack_pointer || read(context, place, value);
}

/* Makes the frame its caller's. Returns false if it has none, or the stack cannot be read. */
UNWIND_INLINE bool unwind_step(struct unwind_frame *frame, const struct unwind_row *row,
                               unwind_reader *read, void *context)
{
    if (row->rule == UNWIND_SIGNAL)
        return unwind_leave_signal_frame(frame, read, context);

    uint64_t end = unwind_find_end(frame, row, read, context);

    if (end <= frame->stack_pointer ||
        !read(context, end - ARCH_RETURN_SLOT * UNWIND_WORD, &frame->pc) ||
        !unwind_restore(frame, end, row->frame_pointer_slot, &frame->frame_pointer, read,
                        context) ||
        !unwind_restore(frame, end, row->base_pointer_slot, &frame->base_pointer, read, context))
        return false;
    frame->stack_pointer = end;
    frame->pc_is_exact = false;
    return frame->pc != 0;
}

#endif
