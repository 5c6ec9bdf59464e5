/* The main thread ends first. */
#include <pthread.h>
#include <unistd.h>

static void *outlive(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    usleep(300000); /* a join returns early in the exit */
    return NULL;
}

int main(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, outlive, (void *)pthread_self());
    pthread_exit(NULL);
}
