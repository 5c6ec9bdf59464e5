/*
 * loader_reader LIBRARY FUNCTION
 *
 * Names _r_debug, and so has a copy of it that the loader never updates. A second thread loads the
 * library, and calls the function 10 times.
 */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include "support.h"

static void *load_and_call(void *argument)
{
    char **argv = argument;
    void *library = dlopen(argv[1], RTLD_NOW);

    REQUIRE(library);

    long (*function)(long) = (long (*)(long))dlsym(library, argv[2]);

    for (long i = 0; i < 10; i++)
        function(i);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    REQUIRE(argc == 3 && _r_debug.r_version > 0);
    REQUIRE(pthread_create(&thread, NULL, load_and_call, argv) == 0);
    return pthread_join(thread, NULL);
}
