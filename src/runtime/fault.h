/*
 * fault.h - what can go wrong in a firing.
 *
 * A fault ends the clause, discards its record and fires ERROR. A drop loses one item, and is
 * counted.
 */
#ifndef DOWSE_RUNTIME_FAULT_H
#define DOWSE_RUNTIME_FAULT_H

#include <dowse/fault.h>

/* DROP(name, what was lost, cure) */
#define DROPS(DROP)                                                                            \
    DROP(RECORD, "drop", "raise -x bufsize or bufbudget, or use -x bufpolicy=block")           \
    DROP(AGGREGATION, "aggregation drop", "raise -x aggsize or bufbudget")                     \
    DROP(DYNAMIC, "dynamic variable drop",                                                     \
         "raise -x dynvarsize, or assign 0 to finished elements")                              \
    DROP(SPECULATION, "speculative drop", "raise -x specsize")                                 \
    DROP(SPECULATION_UNAVAILABLE, "failed speculation", "no buffer was free; raise -x nspec")  \
    DROP(NESTED, "nested firing drop", "a signal handler fired a probe inside another")        \
    DROP(THREAD, "firing drop", "too many threads at once; raise -x maxthreads, or ulimit -v") \
    DROP(CALL, "return drop", "too many calls in progress; raise -x calldepth")                \
    DROP(UNPAIRED, "unpaired return", "its call began before tracing, or in another thread")   \
    DROP(REQUEST, "missed library or child arrival",                                           \
         "dowse was stopped or its output was blocked")                                        \
    DROP(MISSED, "missed firing", "the kernel runs no probe inside another")                   \
    DROP(FRAMES, "short user stack", "dowse had not yet read a new file's unwind table")       \
    DROP(PARKED, "unfinished firing", "tracing ended while it waited for a page")              \
    DROP(CUT, "cut string", "raise -x strsize")                                                \
    DROP(CORRUPT, "corrupt buffer", "the program wrote over dowse's memory")

enum drop {
#define DROP(name, what, cure) DROP_##name,
    DROPS(DROP)
#undef DROP
    DROP_COUNT
};

#endif
