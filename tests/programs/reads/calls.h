/*
 * calls.h - three routes by which a program makes a system call.
 */
#ifndef DOWSE_TESTS_READS_CALLS_H
#define DOWSE_TESTS_READS_CALLS_H

#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support.h"

enum {
    PAGE = 4096,
    READ_WRITE = PROT_READ | PROT_WRITE,
    ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS,
    GUARD_INSTALL = 102, /* MADV_GUARD_INSTALL, of Linux 6.13 */
    UNSUPPORTED = 77,    /* the exit status where the machine lacks what a test needs */
};

static enum {
    THROUGH_LIBC,
    THROUGH_SYSCALL,
    THROUGH_INSTRUCTION
} route;

static inline void choose_route(const char *name)
{
    route = !strcmp(name, "libc")      ? THROUGH_LIBC
            : !strcmp(name, "syscall") ? THROUGH_SYSCALL
                                       : THROUGH_INSTRUCTION;
}

__attribute__((always_inline)) static inline long instruction(long number, long a, long b, long c,
                                                              long d, long e)
{
    register long fourth __asm__("r10") = d;
    register long fifth __asm__("r8") = e;
    register long sixth __asm__("r9") = 0;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number < 0 && number > -PAGE ? -1 : number;
}

/* `libc_call` is the same call, through its own function. */
#define CALL(libc_call, name, a, b, c, d, e)                                              \
    (route == THROUGH_LIBC ? (long)(libc_call)                                            \
     : route == THROUGH_SYSCALL                                                           \
         ? syscall(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), 0L) \
         : instruction(SYS_##name, (long)(a), (long)(b), c, d, (long)(e)))

static inline char *map_pages(size_t count, int protection, int flags)
{
    char *pages = mmap(NULL, count * PAGE, protection, flags, -1, 0);

    REQUIRE(pages != MAP_FAILED);
    return pages;
}

#endif
