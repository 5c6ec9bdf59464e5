/* Holding a process, and making it run system calls, leaves it as it was. */
#include "victim.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/rseq.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/procfs/procfs.h"

static struct board *handler_board;

static void visit(struct victim *victim)
{
    int64_t pid = 0;

    assert_works(tracee_hold(victim->tracee, &err));
    assert_works(
        tracee_syscall(victim->tracee, SYS_getpid, "getpid", (uint64_t[6]){0}, &pid, &err));
    assert_int_equal(pid, victim->pid);
    tracee_release(victim->tracee);
}

static void test_registers_survive(void **state)
{
    struct victim victim = victim_start(body_checks_registers);

    (void)state;
    for (int i = 0; i < 50; i++) {
        visit(&victim);
        victim_await_progress(&victim);
    }
    victim_finish(&victim);
}

static bool body_epolls(struct board *board)
{
    struct epoll_event event = {.events = EPOLLIN};
    int set = epoll_create1(0);

    epoll_ctl(set, EPOLL_CTL_ADD, board->pipe[0], &event);
    board->ready = true;
    return epoll_wait(set, &event, 1, -1) == 1;
}

static bool body_polls(struct board *board)
{
    board->ready = true;
    return poll(&(struct pollfd){.fd = board->pipe[0], .events = POLLIN}, 1, 100000) == 1;
}

static bool body_polls_with_mask(struct board *board)
{
    sigset_t mask;

    sigfillset(&mask);
    board->ready = true;
    return ppoll(&(struct pollfd){.fd = board->pipe[0], .events = POLLIN}, 1, NULL, &mask) == 1 &&
           sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGUSR1);
}

static bool body_receives_with_timeout(struct board *board)
{
    const struct timeval timeout = {.tv_usec = 20000};
    int sockets[2];
    char byte;

    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    board->ready = true;
    while (recv(sockets[0], &byte, 1, 0) < 0 && errno == EAGAIN) {
        if (board->finish)
            return true;
    }
    return false;
}

static void test_blocked_calls_resume(void **state)
{
    bool (*const bodies[])(struct board *) = {body_reads, body_epolls, body_polls,
                                              body_polls_with_mask, body_receives_with_timeout};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(bodies); i++) {
        struct victim victim = victim_start(bodies[i]);

        for (int round = 0; round < 4; round++) {
            victim_await_state(&victim, 'S');
            assert_works(tracee_hold(victim.tracee, &err));
            if (round % 2)
                visit(&victim);
            tracee_release(victim.tracee);
        }
        victim_finish(&victim);
    }
}

static void count_signal(int number)
{
    (void)number;
    handler_board->signals++;
}

static void count_signals(struct board *board, int flags)
{
    handler_board = board;
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = count_signal, .sa_flags = flags}, NULL);
}

static bool body_expects_interruption(struct board *board)
{
    count_signals(board, 0);
    return !body_epolls(board) && errno == EINTR && board->signals == 1;
}

static void test_a_signal_during_a_hold_still_interrupts(void **state)
{
    struct victim victim = victim_start(body_expects_interruption);

    (void)state;
    victim_await_state(&victim, 'S');
    assert_works(tracee_hold(victim.tracee, &err));
    kill(victim.pid, SIGRTMIN);
    visit(&victim);
    victim_await_state(&victim, 'Z');
    victim_finish(&victim);
}

static bool body_counts_signals(struct board *board)
{
    count_signals(board, SA_RESTART);
    return body_checks_registers(board);
}

static void test_no_signal_is_lost(void **state)
{
    struct victim victim = victim_start(body_counts_signals);

    (void)state;
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 20; i++)
            kill(victim.pid, SIGRTMIN);
        visit(&victim);
    }
    victim_await_progress(&victim);
    assert_int_equal(victim.board->signals, 2000);
    victim_finish(&victim);
}

static void test_a_stopped_process_stays_stopped(void **state)
{
    struct victim victim = victim_start(body_checks_registers);
    unsigned long progress;

    (void)state;
    kill(victim.pid, SIGSTOP);
    victim_await_state(&victim, 'T');
    progress = victim.board->progress;
    visit(&victim);
    victim_await_state(&victim, 'T');
    assert_int_equal(victim.board->progress, progress);
    kill(victim.pid, SIGCONT);
    victim_await_progress(&victim);

    assert_works(tracee_hold(victim.tracee, &err));
    kill(victim.pid, SIGSTOP);
    visit(&victim);
    victim_await_state(&victim, 'T');
    kill(victim.pid, SIGCONT);
    victim_finish(&victim);
}

static void *step_once(void *argument)
{
    ((struct board *)argument)->progress++;
    return NULL;
}

static void *start_threads(void *argument)
{
    struct board *board = argument;
    pthread_t thread;

    while (!board->finish) {
        if (pthread_create(&thread, NULL, step_once, board) == 0)
            pthread_join(thread, NULL);
    }
    _exit(0);
}

static bool body_churns_without_main_thread(struct board *board)
{
    pthread_t thread;

    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, start_threads, board);
    board->ready = true;
    while (!board->signals)
        usleep(100);
    return syscall(SYS_exit, 0);
}

static void test_every_thread_stops_while_threads_come_and_go(void **state)
{
    struct victim victim = victim_start(body_churns_without_main_thread);
    procfs_tids tids = {0};

    (void)state;
    for (int round = 0; round < 100; round++) {
        victim.board->signals = round >= 50;
        assert_works(tracee_hold(victim.tracee, &err));
        assert_int_equal(procfs_threads(victim.pid, &tids), 0);
        for (size_t i = 0; i < tids.count; i++) {
            struct procfs_status status;

            assert_int_equal(procfs_status(tids.items[i], &status), 0);
            assert_true(status.state == 't' || (i == 0 && status.state == 'Z'));
        }
        visit(&victim);
        victim_await_progress(&victim);
    }
    vector_release(&tids);
    victim_finish(&victim);
}

static void *execute_when_told(void *argument)
{
    const struct board *board = argument;

    while (!board->signals) {
    }
    execlp("sleep", "sleep", "100", NULL);
    return NULL;
}

static void *sleep_for_ever(void *argument)
{
    pause();
    return argument;
}

static bool body_executes_from_a_thread(struct board *board)
{
    pthread_t thread;

    for (int i = 0; i < 20; i++)
        pthread_create(&thread, NULL, sleep_for_ever, NULL);
    pthread_create(&thread, NULL, execute_when_told, board);
    return body_reads(board);
}

static void kill_victim(struct victim *victim)
{
    int status;

    kill(victim->pid, SIGKILL);
    target_destroy(victim->target);
    assert_int_equal(waitpid(victim->pid, &status, 0), victim->pid);
    assert_int_equal(status, SIGKILL);
}

static void test_an_exec_during_a_hold_is_noticed(void **state)
{
    (void)state;
    for (int round = 0; round < 20; round++) {
        struct victim victim = victim_start(body_executes_from_a_thread);
        struct error err;
        int rc;

        victim.board->signals = 1;
        do {
            usleep(round * 20);
            rc = tracee_hold(victim.tracee, &err);
            tracee_release(victim.tracee);
        } while (rc == 0);
        assert_int_equal(rc, -ESTALE);
        assert_int_equal(tracee_write(victim.tracee, (uintptr_t)&round, "", 1, &err), -ESTALE);
        victim_await_state(&victim, 'S');
        kill_victim(&victim);
    }
}

static void test_a_process_killed_while_held_can_be_reaped(void **state)
{
    struct victim victim = victim_start(body_executes_from_a_thread);

    (void)state;
    assert_works(tracee_hold(victim.tracee, &err));
    assert_int_equal(tracee_thread_count(victim.tracee), 22);
    kill(victim.pid, SIGKILL);
    assert_fails(share_page(victim.tracee, &err), -ESRCH, "has ended");
    kill_victim(&victim);
}

static int wait_for_other_thread(void *argument)
{
    struct board *board = argument;
    unsigned long before;

    board->ready = true;
    usleep(100000);
    for (before = board->progress; board->progress == before;)
        usleep(100);
    return 0;
}

static bool body_is_stuck_in_vfork(struct board *board)
{
    static char stack[64 << 10] __attribute__((aligned(16)));

    return clone(wait_for_other_thread, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, board) > 0 &&
           body_reads(board);
}

static void *run_stuck_in_vfork(void *board)
{
    _exit(!body_is_stuck_in_vfork(board));
}

static bool body_is_needed_by_a_vfork_child(struct board *board)
{
    pthread_t thread;

    pthread_create(&thread, NULL, run_stuck_in_vfork, board);
    for (; !board->finish; board->progress++)
        usleep(100);
    return pthread_join(thread, NULL) == 0;
}

static void test_others_run_while_one_thread_cannot_stop(void **state)
{
    struct victim victim = victim_start(body_is_needed_by_a_vfork_child);

    (void)state;
    assert_works(tracee_hold(victim.tracee, &err));
    assert_int_equal(tracee_thread_count(victim.tracee), 2);
    victim_finish(&victim);
}

/* Spins in a restartable sequence, until the kernel or a tracer aborts it. */
void spin_in_sequence(__u64 *current, atomic_ulong *inside);

__asm__(".pushsection .data\n"
        ".balign 32\n"
        "3:  .long 0, 0; .quad 1f, 2f - 1f, 2f\n"
        ".popsection\n"
        ".text\n"
        "spin_in_sequence: lea 3b(%rip), %rax; mov %rax, (%rdi)\n"
        "1:  lock incq (%rsi); jmp 1b\n"
        "    .long 0x53053053\n"
        "2:  ret\n");

static bool body_spins_in_a_sequence(struct board *board)
{
    struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);

    board->ready = true;
    while (!board->finish)
        spin_in_sequence(&area->rseq_cs, &board->progress);
    return true;
}

static void test_a_restartable_sequence_is_aborted(void **state)
{
    struct victim victim;

    (void)state;
    if (__rseq_size == 0) {
        fputs("libc has not registered for restartable sequences\n", stderr);
        skip();
    }
    victim = victim_start(body_spins_in_a_sequence);
    for (int round = 0; round < 20; round++) {
        victim_await_progress(&victim);
        visit(&victim);
    }
    assert_works(tracee_hold(victim.tracee, &err));
    victim.board->finish = true;
    visit(&victim);
    victim_finish(&victim);
}

/* Runs a tracer, and kills it as it enters its `limit`th system call. Returns false if it ended. */
static bool kill_tracer_at(struct victim *victim, int limit)
{
    int tracer = fork();
    int status;

    if (tracer == 0) {
        struct error err;

        ptrace(PTRACE_TRACEME, 0, 0, 0);
        raise(SIGSTOP);
        status = share_page(victim->tracee, &err);
        tracee_release(victim->tracee);
        _exit(status < 0);
    }
    for (int stops = 0; waitpid(tracer, &status, 0) == tracer && WIFSTOPPED(status);) {
        if (WSTOPSIG(status) == SIGTRAP && ++stops == 2 * limit - 1)
            kill(tracer, SIGKILL);
        else
            ptrace(PTRACE_SYSCALL, tracer, 0, 0);
    }
    assert_true(status == 0 || status == SIGKILL);
    return status == SIGKILL;
}

static bool body_polls_without_proc(struct board *board)
{
    /* With no /proc, the memory must come through a socket. */
    if (geteuid() == 0 && chroot("/proc/self/fdinfo") < 0)
        return false;
    return body_polls(board);
}

static void test_the_tracer_may_die_at_every_step(void **state)
{
    struct victim busy = victim_start(body_counts_signals);
    struct victim blocked = victim_start(body_polls_without_proc);
    size_t busy_descriptors = victim_descriptor_count(&busy);
    size_t blocked_descriptors = victim_descriptor_count(&blocked);
    int step = 0;

    (void)state;
    for (bool killed = true; killed;) {
        kill(busy.pid, SIGRTMIN);
        killed = kill_tracer_at(&busy, ++step);
        victim_await_progress(&busy);
        assert_int_equal(busy.board->signals, step);
        assert_int_equal(victim_descriptor_count(&busy), busy_descriptors);
    }
    victim_finish(&busy);
    assert_true(step > 50);
    for (step = 1; kill_tracer_at(&blocked, step); step++) {
        victim_await_state(&blocked, 'S');
        assert_int_equal(victim_descriptor_count(&blocked), blocked_descriptors);
    }
    victim_finish(&blocked);
}

/* Each spins, or blocks in a read, for ever; its twin returns true. */
bool spin_here(void);
bool read_here(int descriptor);
extern const char stuck_code[], free_code[];

__asm__(".text\n"
        "stuck_code:\n"
        "spin_here: jmp spin_here\n"
        ".org stuck_code + 8, 0x90\n"
        "read_here: lea -8(%rsp), %rsi; mov $1, %edx; xor %eax, %eax; syscall\n"
        "    xor %eax, %eax; ret\n"
        "free_code: mov $1, %eax; ret\n"
        ".org free_code + 8, 0x90\n"
        "    lea -8(%rsp), %rsi; mov $1, %edx; xor %eax, %eax; syscall\n"
        "    ret\n");

static uint64_t set_free(void *context, uint64_t pc)
{
    (void)context;
    return pc >= (uintptr_t)stuck_code && pc < (uintptr_t)free_code
               ? pc - (uintptr_t)stuck_code + (uintptr_t)free_code
               : pc;
}

static bool body_reads_in_stuck_code(struct board *board)
{
    board->ready = true;
    return read_here(board->pipe[0]);
}

static void wait_in_handler(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    if (((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] == (greg_t)stuck_code)
        body_reads(handler_board);
}

static bool body_spins_under_a_handler(struct board *board)
{
    const struct itimerspec often = {{0, 1000000}, {0, 1000000}};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    timer_t timer;

    handler_board = board;
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = wait_in_handler, .sa_flags = SA_SIGINFO},
              NULL);
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &often, NULL);
    return spin_here();
}

static void test_threads_move_also_from_calls_and_signal_frames(void **state)
{
    bool (*const bodies[])(struct board *) = {body_reads_in_stuck_code, body_spins_under_a_handler};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(bodies); i++) {
        struct victim victim = victim_start(bodies[i]);

        victim_await_state(&victim, 'S');
        assert_works(tracee_hold(victim.tracee, &err));
        assert_works(tracee_move_pcs(victim.tracee, set_free, NULL, &err));
        victim_finish(&victim);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_registers_survive),
        cmocka_unit_test(test_blocked_calls_resume),
        cmocka_unit_test(test_a_signal_during_a_hold_still_interrupts),
        cmocka_unit_test(test_no_signal_is_lost),
        cmocka_unit_test(test_a_stopped_process_stays_stopped),
        cmocka_unit_test(test_every_thread_stops_while_threads_come_and_go),
        cmocka_unit_test(test_an_exec_during_a_hold_is_noticed),
        cmocka_unit_test(test_a_process_killed_while_held_can_be_reaped),
        cmocka_unit_test(test_others_run_while_one_thread_cannot_stop),
        cmocka_unit_test(test_a_restartable_sequence_is_aborted),
        cmocka_unit_test(test_the_tracer_may_die_at_every_step),
        cmocka_unit_test(test_threads_move_also_from_calls_and_signal_frames),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
