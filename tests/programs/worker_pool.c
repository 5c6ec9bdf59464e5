/*
 * worker_pool WORKERS [forking]
 *
 * A tree of processes to attach to. Each worker starts one helper of its own, from a second thread.
 * The program says "ready" and the workers' pids, and then "done" for each letter on its input:
 *
 *   w   every worker and helper calls work() once, and the parent does too
 *   f   the parent forks 20 children, one after another, and each calls work()
 *   p   the parent calls work() 100,000 times
 *   x   the parent executes itself again, with no workers
 *
 * With "forking", the parent also keeps forking children that live on, and that count as workers.
 */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum {
    MOST_MEMBERS = 150,
    SHORT_LIVED = 20,
    FLOOD = 100000
};

long tag; /* each process stores its pid here */
static int orders[MOST_MEMBERS];
static int answers[2];
static int members;

PROBED long work(long value)
{
    return value + tag;
}

static _Noreturn void obey(int input)
{
    char byte = 0;

    for (int i = 0; i < members; i++)
        close(orders[i]);
    tag = getpid();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    while (write(answers[1], &byte, 1) == 1 && read(input, &byte, 1) == 1)
        work(1);
    _exit(0);
}

static void await_answers(int count)
{
    char byte;

    while (count--)
        REQUIRE(read(answers[0], &byte, 1) == 1);
}

static int open_orders(void)
{
    int ends[2];

    REQUIRE(pipe(ends) == 0);
    orders[members++] = ends[1];
    return ends[0];
}

static void *start_helper(void *input)
{
    if (fork() == 0)
        obey((int)(long)input);
    for (int i = 0; i < members; i++)
        close(orders[i]);
    members = 0;
    REQUIRE(write(answers[1], "", 1) == 1);
    pause();
    return NULL;
}

static pid_t start_worker(int has_helper)
{
    int input = open_orders();
    int helper_input = has_helper ? open_orders() : -1;
    pid_t child = fork();
    pthread_t thread;

    if (child == 0 && has_helper) {
        REQUIRE(pthread_create(&thread, NULL, start_helper, (void *)(long)helper_input) == 0);
        while (__atomic_load_n(&members, __ATOMIC_ACQUIRE))
            usleep(100);
    }
    if (child == 0)
        obey(input);
    close(input);
    close(helper_input);
    await_answers(has_helper ? 3 : 1);
    return child;
}

static void carry_out(int letter)
{
    for (int i = 0; letter == 'w' && i < members; i++)
        REQUIRE(write(orders[i], "", 1) == 1);
    if (letter == 'w') {
        await_answers(members);
        work(1);
    }
    for (int i = 0; letter == 'f' && i < SHORT_LIVED; i++) {
        pid_t child = fork();

        if (child == 0)
            _exit(work(2) == 0);
        REQUIRE(waitpid(child, NULL, 0) == child);
    }
    for (int i = 0; letter == 'p' && i < FLOOD; i++)
        work(3);
    printf("done %d\n", members);
}

int main(int argc, char **argv)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    char letter;

    setvbuf(stdout, NULL, _IOLBF, 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    tag = getpid();
    REQUIRE(pipe(answers) == 0);
    for (long i = number_argument(argc, argv, 1); i > 0; i--)
        printf("worker %d\n", start_worker(1));
    puts("ready");
    while (argc > 2 && members < MOST_MEMBERS && poll(&input, 1, 3) == 0)
        start_worker(0);
    while (read(STDIN_FILENO, &letter, 1) == 1)
        if (letter == 'x')
            execl(argv[0], argv[0], "0", NULL);
        else
            carry_out(letter);
    return 0;
}
