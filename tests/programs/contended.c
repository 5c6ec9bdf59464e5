/*
 * contended THREADS CALLS - calls work(thread, call) from several threads at once.
 */
#include "workers.h"

static long calls;

PROBED void work(long thread, long call)
{
    __asm__ volatile("" : : "r"(thread), "r"(call) : "memory");
}

static void *worker(void *number)
{
    for (long i = 0; i < calls; i++)
        work((long)number, i);
    return NULL;
}

int main(int argc, char **argv)
{
    calls = number_argument(argc, argv, 2);
    run_workers(number_argument(argc, argv, 1), worker);
}
