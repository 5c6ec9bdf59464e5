/* Does a known amount of the work that kernel probes see. The arguments say which kinds. */
#include <fcntl.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

enum {
    ROUNDS = 100,
    FILE_DESCRIPTOR = 40,
    LEGACY_GETPID = 20,  /* which is writev's number in a 64-bit call */
    LEGACY_SETPGID = 57, /* and this is fork's */
    CROWD = 600,
    PAUSERS = 32,
    PAGE = 4096,
};

volatile short marked = -7;

KEPT long request(long number)
{
    DTRACE_PROBE2(work, step, number, marked);
    return syscall(SYS_getppid) * 0 + number * 2;
}

KEPT long forward(long number)
{
    return request(number);
}

KEPT void *make_requests(void *unused)
{
    for (long i = 0; i < ROUNDS; i++) {
        forward(i);
        syscall(SYS_getppid);
    }
    return unused;
}

static void run_threads(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, make_requests, NULL);
    make_requests(NULL);
    pthread_join(thread, NULL);
}

static void use_files(void)
{
    int ends[2];

    if (openat(AT_FDCWD, "/no/such/file", O_RDONLY) >= 0)
        abort();
    dup2(open("/proc/sys/kernel/ostype", O_RDONLY), FILE_DESCRIPTOR);
    lseek(FILE_DESCRIPTOR, 3, SEEK_SET);
    fsync(FILE_DESCRIPTOR);
    if (pipe(ends) == 0)
        fsync(ends[0]);
    fsync(FILE_DESCRIPTOR + 1);
    prctl(PR_SET_NAME, "renamed");
}

static void ignore(int number)
{
    (void)number;
}

static void live(void)
{
    if (fork() == 0) {
        execl("/no/such/program", "none", NULL);
        execl("/bin/true", "true", NULL);
    }
    wait(NULL);
    signal(SIGUSR1, ignore);
    raise(SIGUSR1);
    signal(SIGUSR2, SIG_IGN);
    raise(SIGUSR2);
    run_threads();
}

static void nap(void)
{
    for (int i = 0; i < 10; i++)
        usleep(5000);
}

KEPT void spin(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

static void spin_forever(void)
{
    for (;;)
        spin();
}

static void *call_twice(void *unused)
{
    syscall(SYS_getppid);
    syscall(SYS_getppid);
    return unused;
}

static void run_crowd(void)
{
    for (int i = 0; i < CROWD; i++) {
        pthread_t thread;

        pthread_create(&thread, NULL, call_twice, NULL);
        pthread_join(thread, NULL);
        /* The kernel frees a thread only after a grace period, and this waits for one. */
        if (i % 50 == 0 && syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) < 0)
            usleep(200000);
    }
}

/* The kernel maps a file's pages in runs, so this one lies far from any that is used. */
struct {
    char before[64 * PAGE];
    int value;
    char after[64 * PAGE];
} cold = {.value = 42};
__thread int own = 9;

static void use_cold_operands(void)
{
    void *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    /* clang-format off */
    __asm__ volatile(STAP_PROBE_ASM(work, cold, -4@cold+262144(%%rip) -4@(%0) -4@%%fs:own@tpoff)
                     : : "r"(page) : "memory");
    /* clang-format on */
}

/* Returns the text in a mapping that nothing has touched. Its third byte starts a page. */
static const char *untouched(const char *text)
{
    int file = (int)syscall(SYS_memfd_create, "untouched", 0);

    if (pwrite(file, text, strlen(text) + 1, PAGE - 2) < 0)
        abort();

    char *pages = mmap(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE, file, 0);

    /* As two mappings, so that the kernel does not bring in the second page with the first. */
    madvise(pages, PAGE, MADV_DONTDUMP);
    return pages + PAGE - 2;
}

KEPT long take_text(const char *text)
{
    return syscall(SYS_getppid, text);
}

static void pass_untouched_strings(void)
{
    syscall(SYS_rename, untouched("/no/old"), untouched("/no/new"));
    syscall(SYS_rmdir, (char *)1);
    syscall(SYS_getpgrp, untouched("never read"));
    take_text(untouched("for a function"));
    syscall(SYS_execve, untouched("/bin/true"), (const char *[]){untouched("truly"), NULL}, NULL);
}

static void *wait_for_signal(void *tid)
{
    __atomic_store_n((int *)tid, (int)syscall(SYS_gettid), __ATOMIC_RELEASE);
    syscall(SYS_pause);
    return NULL;
}

static int is_paused(int tid)
{
    char text[64];

    snprintf(text, sizeof(text), "/proc/self/task/%d/syscall", tid);

    int file = open(text, O_RDONLY);
    int paused = read(file, text, sizeof(text)) > 0 && strtol(text, NULL, 10) == SYS_pause;

    close(file);
    return paused;
}

/* Has all the threads inside pause() at one time. */
static void pause_together(void)
{
    pthread_t threads[PAUSERS];
    int tids[PAUSERS] = {0};

    signal(SIGUSR1, ignore);
    for (int i = 0; i < PAUSERS; i++) {
        pthread_create(&threads[i], NULL, wait_for_signal, &tids[i]);
        while (!is_paused(__atomic_load_n(&tids[i], __ATOMIC_ACQUIRE)))
            usleep(1000);
    }
    for (int i = 0; i < PAUSERS; i++) {
        pthread_kill(threads[i], SIGUSR1);
        pthread_join(threads[i], NULL);
    }
}

static void yield(void)
{
    for (int i = 0; i < 10; i++)
        sched_yield();
}

static char message[] = "original";

/* A tracer may change the message, or send a signal, at the system call. */
static void be_changed(void)
{
    message[0] = 'O';
    syscall(SYS_getppid, message);
    puts(message);
}

static void call_32(long number)
{
    __asm__ volatile("int $0x80"
                     : "+a"(number)
                     : "b"(0), "c"(0)
                     : "r8", "r9", "r10", "r11", "memory");
}

static void call_as_32_bits(void)
{
    call_32(LEGACY_GETPID);
    call_32(LEGACY_SETPGID);
    syscall(SYS_writev, -1, NULL, 0);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"threads", run_threads},
                 {"files", use_files},
                 {"life", live},
                 {"nap", nap},
                 {"spin", spin},
                 {"legacy", call_as_32_bits},
                 {"crowd", run_crowd},
                 {"cold", use_cold_operands},
                 {"yield", yield},
                 {"pause", pause_together},
                 {"change", be_changed},
                 {"forever", spin_forever},
                 {"untouched", pass_untouched_strings}};

    for (int word = 1; word < count; word++)
        for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++)
            if (strcmp(arguments[word], kinds[i].name) == 0)
                kinds[i].run();
    return 0;
}
