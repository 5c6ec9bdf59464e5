/*
 * fault.h - the faults that end a clause, discard its record and fire ERROR.
 */
#ifndef DOWSE_FAULT_H
#define DOWSE_FAULT_H

/* FAULT(name, number, message). The numbers below 100 are DTrace's, as ERROR's arg4 shows them. */
#define FAULTS(FAULT)                                                                  \
    FAULT(BAD_ADDRESS, 1, "invalid address")                                           \
    FAULT(ILLEGAL_OPERATION, 3, "illegal operation")                                   \
    FAULT(DIVIDE_BY_ZERO, 4, "divide-by-zero")                                         \
    FAULT(NO_SCRATCH, 5, "out of scratch space (raise -x scratchsize)")                \
    FAULT(BAD_SIZE, 10, "invalid size")                                                \
    FAULT(BAD_INDEX, 11, "index out of bounds")                                        \
    FAULT(LOOP_LIMIT, 100, "too many loop iterations (raise -x loopmax)")              \
    FAULT(NO_ENTRY, 101, "the call's entry was not seen")                              \
    FAULT(NOT_RECORDED, 103, "needs memory, a stack or a value that was not recorded") \
    FAULT(OVERFLOW, 104, "the result does not fit its type")                           \
    FAULT(OPTIMISED_OUT, 110, "the value is optimised out at this site")               \
    FAULT(NO_RESULT, 111, "the result is not known after an indirect tail call")       \
    FAULT(NO_SYSTEM_CALLS, 102,                                                        \
          "needs a system call, which the program's seccomp filter may forbid")

enum fault {
    FAULT_NONE,
#define FAULT(name, number, message) FAULT_##name = (number),
    FAULTS(FAULT)
#undef FAULT
};

#endif
