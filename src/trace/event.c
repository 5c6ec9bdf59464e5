#include "trace/event.h"

#include <string.h>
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

int event_find_pointer(const struct recorded_field *fields, size_t index)
{
    size_t length = strlen(fields[index].name);

    for (size_t i = 0; fields[index].kind == EVENT_STRING && i < index; i++)
        if (fields[i].kind == EVENT_POINTER && fields[i].size == sizeof(uint64_t) &&
            !fields[i].count && strncmp(fields[i].name, fields[index].name, length) == 0 &&
            strcmp(fields[i].name + length, EVENT_ADDRESS_SUFFIX) == 0)
            return (int)i;
    return -1;
}
