/*
 * handing_over HOW
 *
 * Calls work(1), and then from a thread that is not the main one either forks a child ("fork") or
 * executes itself ("exec"). The child, or the new program, calls work(2) twice.
 */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

PROBED long work(long value)
{
    return value;
}

static void *hand_over(void *argument)
{
    char **argv = argument;

    if (strcmp(argv[1], "exec") == 0)
        execl(argv[0], argv[0], "again", NULL);
    if (fork() == 0)
        _exit(work(2) + work(2) != 4);
    wait(NULL);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    REQUIRE(argc == 2);
    if (strcmp(argv[1], "again") == 0)
        return work(2) + work(2) != 4;
    work(1);
    REQUIRE(pthread_create(&thread, NULL, hand_over, argv) == 0);
    return pthread_join(thread, NULL);
}
