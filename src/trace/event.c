#include "trace/event.h"

#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

int64_t event_clock_offset(uint64_t *now)
{
    int64_t monotonic = read_clock(CLOCK_MONOTONIC);

    *now = (uint64_t)monotonic;
    return read_clock(CLOCK_REALTIME) - monotonic;
}
