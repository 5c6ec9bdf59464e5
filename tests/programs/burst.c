/*
 * Usage: burst THREADS CALLS [DEPTH]
 * Each thread in turn calls work() with numbers that no other call has, DEPTH calls down. Then,
 * with all the threads still alive, it prints how many KiB the process has mapped.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support.h"

static pthread_barrier_t has_worked, may_end;
static long calls, depth;

PROBED long work(long number)
{
    return number * 3 + 1;
}

PROBED long descend(long levels, long first)
{
    long total = levels ? descend(levels - 1, first) : 0;

    for (long i = 0; !levels && i < calls; i++)
        total += work(first + i);
    KEEP_FRAME();
    return total;
}

static void *run(void *index)
{
    descend(depth, (long)index * calls);
    pthread_barrier_wait(&has_worked);
    pthread_barrier_wait(&may_end);
    return NULL;
}

int main(int argc, char **argv)
{
    long count = strtol(argv[1], NULL, 10);
    pthread_t threads[count];
    char sizes[128];

    calls = strtol(argv[2], NULL, 10);
    depth = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    pthread_barrier_init(&has_worked, NULL, 2);
    pthread_barrier_init(&may_end, NULL, count + 1);
    for (long i = 0; i < count; i++) {
        pthread_create(&threads[i], NULL, run, (void *)i);
        pthread_barrier_wait(&has_worked);
    }

    FILE *statm = fopen("/proc/self/statm", "r");
    if (!statm || !fgets(sizes, sizeof(sizes), statm))
        return 1;
    printf("%ld\n", strtol(sizes, NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024));
    pthread_barrier_wait(&may_end);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}
