/*
 * window.h - how a thread loads from the program's memory without a system call or a fault.
 *
 * A window is a range of the memory map that a thread has copied. A load checks its address against
 * one window and goes ahead, with no fence. Each load instruction has a window of its own, as far
 * as they go round, so it usually finds the range that it read last time.
 *
 * A thread that is about to take memory away empties every window onto it, issues a barrier, and
 * waits for the threads that had such a window to leave their loads (agent/windows.c).
 *
 * The check and the load form a restartable sequence. If a signal interrupts them, the kernel
 * resumes the thread at an address that checks again, so a handler may unmap, block or never
 * return. The wait is still needed: the kernel does not restart a load that sleeps in a page fault.
 */
#ifndef DOWSE_RUNTIME_WINDOW_H
#define DOWSE_RUNTIME_WINDOW_H

#include <linux/rseq.h>

#include "runtime/memory_map.h"

struct firing;

enum {
    WINDOWS = 16,
    WINDOW_SLACK = sizeof(uint64_t) - 1
};

/* A load of up to a word is safe if `address - start < size`. The range is WINDOW_SLACK longer. */
struct window {
    uint64_t start;
    uint64_t size; /* 0 if it is empty; other threads store nothing else */
};

struct windows {
    struct rseq_cs sequence; /* for window_copy; machine code has its own */
    /* The word by which the kernel knows the thread's current sequence, or else `no_sequence`. */
    uint64_t *current_sequence;
    uint64_t no_sequence;
    uint32_t chosen; /* the window of the instruction that is running */
    struct window items[WINDOWS];
};

/* Empties them, for a new thread. */
void windows_reset(struct windows *windows);

/*
 * Copies `size` bytes, a multiple of the word, that lie within one page. For a string, it stops
 * after the word that holds a NUL. Returns the number of bytes before that word, or `size`; or -1
 * if the page cannot be read directly.
 */
int64_t window_copy(struct firing *firing, void *to, uint64_t address, uint64_t size,
                    bool is_string);

#endif
