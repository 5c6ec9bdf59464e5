/*
 * Works and sleeps by turns, and calls mark() all the while. After each sleep it passes mark() the
 * processor time that the kernel has counted, and then the negated time.
 */
#include <time.h>
#include <unistd.h>

#include "support.h"

PROBED void mark(long nanoseconds)
{
    __asm__ volatile("" : : "r"(nanoseconds));
}

static long own_time(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

int main(void)
{
    for (int sleeps = 0; sleeps < 200; sleeps++) {
        for (int i = 0; i < 2000; i++)
            mark(0);
        usleep(100);
        mark(own_time());
        mark(-own_time());
    }
    return 0;
}
