/*
 * workers COUNT fork|exec
 *
 * Starts workers, which wait, and prints its pid and theirs on one line. With "exec" each executes
 * the program again, and so has addresses of its own. Then signals give it orders:
 *
 *   SIGUSR1   every worker calls work() once
 *   SIGUSR2   it calls noise() 100,000 times
 *   SIGHUP    it forks 200 children that each call work(), and prints the longest that one took to
 *             start, or held up its parent
 *
 * It answers each order with a line.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_WORKERS = 1000,
    FORKS = 200,
    NOISE = 100000,
    ANSWERS = 9 /* the descriptor on which a worker says that it is waiting */
};

__attribute__((noipa)) long work(long value)
{
    return value * 3 + 1;
}

__attribute__((noipa)) long noise(long value)
{
    return value * 5 + 1;
}

static double milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static _Noreturn void be_worker(const sigset_t *orders)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    while (write(ANSWERS, "", 1) == 1 && sigwaitinfo(orders, NULL) == SIGUSR1)
        work(1);
    _exit(0);
}

static void await_answers(int descriptor, int count)
{
    char byte;

    while (count-- > 0)
        if (read(descriptor, &byte, 1) != 1)
            exit(1);
}

static double longest_fork(void)
{
    double *started =
        mmap(NULL, sizeof(*started), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    double longest = 0;

    for (int i = 0; i < FORKS; i++) {
        double before = milliseconds();

        if (fork() == 0) {
            *started = milliseconds();
            _exit(work(1) == 0);
        }

        double after = milliseconds();

        wait(NULL);
        if (*started > after)
            after = *started;
        if (after - before > longest)
            longest = after - before;
    }
    return longest;
}

int main(int argc, char **argv)
{
    static pid_t workers[MOST_WORKERS];
    int count = argc > 2 ? (int)strtol(argv[1], NULL, 10) % MOST_WORKERS : 0;
    int answers[2];
    sigset_t orders;

    sigemptyset(&orders);
    sigaddset(&orders, SIGUSR1);
    sigaddset(&orders, SIGUSR2);
    sigaddset(&orders, SIGHUP);
    sigprocmask(SIG_BLOCK, &orders, NULL);
    if (argc < 3)
        be_worker(&orders);
    setvbuf(stdout, NULL, _IOLBF, 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (pipe(answers) < 0 || dup2(answers[1], ANSWERS) < 0)
        return 1;
    for (int i = 0; i < count; i++) {
        workers[i] = fork();
        if (workers[i] == 0 && strcmp(argv[2], "exec") == 0)
            execl(argv[0], argv[0], NULL);
        if (workers[i] == 0)
            be_worker(&orders);
    }
    await_answers(answers[0], count);
    printf("%d", getpid());
    for (int i = 0; i < count; i++)
        printf(",%d", workers[i]);
    putchar('\n');
    for (int order; (order = sigwaitinfo(&orders, NULL)) > 0;) {
        for (int i = 0; order == SIGUSR1 && i < count; i++)
            kill(workers[i], SIGUSR1);
        await_answers(answers[0], order == SIGUSR1 ? count : 0);
        for (int i = 0; order == SIGUSR2 && i < NOISE; i++)
            noise(i);
        printf("%.3f ms\n", order == SIGHUP ? longest_fork() : 0);
    }
    return 0;
}
