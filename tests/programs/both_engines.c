/*
 * both_engines MODE [ARGUMENT]: makes known system calls inside and outside handle().
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum {
    THREADS = 4,
    REQUESTS = 100,
    SHORT_THREADS = 1000,
    SECRET = 0x5ec2e7,
};

PROBED long handle(long number, const char *name)
{
    syscall(SYS_getppid, number);
    syscall(SYS_getppid, number);
    syscall(SYS_getpgid, 0);
    return number + (name != NULL);
}

static void *serve(void *unused)
{
    char *name = strdup("even");

    REQUIRE(name);
    for (long i = 0; i < REQUESTS; i++) {
        syscall(SYS_getsid, 0);
        handle(i, i % 2 ? "odd" : name);
    }
    free(name);
    return unused;
}

static void run_threads(int count, void *(*body)(void *))
{
    pthread_t threads[THREADS];

    for (int i = 0; i < count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, body, NULL) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *serve_once(void *unused)
{
    syscall(SYS_getsid, 0);
    handle(0, "once");
    return unused;
}

static void serve_in_children(char *self)
{
    for (int i = 0; i < 2; i++) {
        pid_t child = fork();

        if (child == 0 && i == 1)
            execl(self, self, "one", NULL);
        if (child == 0) {
            serve(NULL);
            _exit(0);
        }
        REQUIRE(waitpid(child, NULL, 0) == child);
    }
}

static int ends[2];
static _Atomic pid_t waiter;

static void *wait_for_byte(void *unused)
{
    char byte;

    waiter = gettid();
    REQUIRE(readv(ends[0], &(struct iovec){&byte, 1}, 1) == 1);
    return unused;
}

static int is_in_readv(pid_t tid)
{
    char text[64];

    snprintf(text, sizeof(text), "/proc/self/task/%d/syscall", tid);

    FILE *file = fopen(text, "r");
    int is_there = file && fgets(text, sizeof(text), file) && strtol(text, NULL, 10) == SYS_readv;

    if (file)
        fclose(file);
    return is_there;
}

/* Another thread is blocked in one call of readv while the library is loaded. */
static void load_library(const char *path)
{
    pthread_t thread;

    REQUIRE(pipe(ends) == 0 && pthread_create(&thread, NULL, wait_for_byte, NULL) == 0);
    while (!waiter || !is_in_readv(waiter))
        usleep(1000);

    void *library = dlopen(path, RTLD_NOW);
    long (*late)(long, const char *) = library ? dlsym(library, "handle") : NULL;

    REQUIRE(late && late(1, NULL) == 1 && write(ends[1], "", 1) == 1);
    pthread_join(thread, NULL);
}

/* Looks for the secret in the BPF map that dowse has mapped here, and then overwrites the map. */
static void tamper(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    const uint32_t secret = SECRET;
    char line[512];

    syscall(SYS_getsid, SECRET);
    handle(0, NULL);
    while (maps && fgets(line, sizeof(line), maps)) {
        char *after;
        uintptr_t start = strtoul(line, &after, 16);
        size_t size = strtoul(after + 1, NULL, 16) - start;

        if (!strstr(line, "bpf-map"))
            continue;
        puts(memmem((void *)start, size, &secret, sizeof(secret)) ? "found" : "not found");
        memset((void *)start, 0x7f, size);
    }
    REQUIRE(maps && fclose(maps) == 0);
    syscall(SYS_getsid, 0);
}

static void obey(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
        run_threads(THREADS, serve);
        puts("done");
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";

    if (strcmp(mode, "one") == 0)
        serve(NULL);
    else if (strcmp(mode, "threads") == 0)
        run_threads(THREADS, serve);
    else if (strcmp(mode, "children") == 0)
        serve_in_children(argv[0]);
    else if (strcmp(mode, "library") == 0)
        load_library(argv[2]);
    else if (strcmp(mode, "tamper") == 0)
        tamper();
    else if (strcmp(mode, "obey") == 0)
        obey();
    for (int i = 0; strcmp(mode, "churn") == 0 && i < SHORT_THREADS; i++)
        run_threads(1, serve_once);
    return 0;
}
