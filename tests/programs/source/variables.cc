// Variables with a scope, and thread-local ones. With -DLIBRARY, the library that has one too.
#include <pthread.h>

#ifdef LIBRARY
__thread long in_library = 5;

extern "C" void touch_library(long value)
{
    in_library += value;
}
#else
namespace cache
{
int limit = 12;
}

namespace net
{
int limit = 99;
}

struct Pool {
    static int total;
};

int Pool::total = 33;
thread_local long in_program = 1;

extern "C" void touch_library(long value);

extern "C" __attribute__((noipa)) void ready()
{
}

static void *work(void *value)
{
    in_program += (long)value;
    touch_library((long)value);
    ready();
    return nullptr;
}

int main()
{
    pthread_t thread;

    work((void *)10);
    pthread_create(&thread, nullptr, work, (void *)20);
    pthread_join(thread, nullptr);
    return cache::limit + net::limit + Pool::total == 0;
}
#endif
