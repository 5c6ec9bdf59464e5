/*
 * Usage: locked LIMIT [wait]
 * Locks all its memory, with a limit of that many bytes on doing so.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct rlimit limit = {0};

    if (argc > 1)
        limit.rlim_cur = limit.rlim_max = strtoul(argv[1], NULL, 10);
    setrlimit(RLIMIT_MEMLOCK, &limit);
    puts(mlockall(MCL_CURRENT | MCL_FUTURE) == 0 ? "locked" : "refused");
    fflush(stdout);
    if (argc > 2)
        pause();
}
