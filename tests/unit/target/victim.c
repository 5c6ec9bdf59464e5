#include "victim.h"

#include <dirent.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/procfs/procfs.h"

enum {
    PAGE = 4096,
    POLL_MICROSECONDS = 200,
    POLLS = 100000,
    VICTIM_SECONDS = 120,
};

#define AWAIT(condition)                         \
    for (int polls = 0; !(condition); polls++) { \
        assert_true(polls < POLLS);              \
        usleep(POLL_MICROSECONDS);               \
    }

static _Noreturn void run_body(bool (*body)(struct board *board), struct board *board)
{
    /* cmocka catches faults, and would run the remaining tests in the child. */
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(VICTIM_SECONDS);
    _exit(!body(board));
}

struct victim victim_start(bool (*body)(struct board *board))
{
    struct victim victim = {
        .board = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)};

    assert_true(victim.board != MAP_FAILED);
    assert_int_equal(pipe(victim.board->pipe), 0);
    victim.pid = fork();
    assert_true(victim.pid >= 0);
    if (victim.pid == 0)
        run_body(body, victim.board);
    AWAIT(victim.board->ready);
    assert_works(target_open(victim.pid, NULL, &victim.target, &err));
    victim.tracee = target_tracee(victim.target);
    return victim;
}

void victim_finish(struct victim *victim)
{
    int status;

    target_destroy(victim->target);
    victim->board->finish = true;
    assert_int_equal(write(victim->board->pipe[1], "x", 1), 1);
    assert_int_equal(waitpid(victim->pid, &status, 0), victim->pid);
    assert_int_equal(status, 0);
    close(victim->board->pipe[0]);
    close(victim->board->pipe[1]);
    munmap(victim->board, PAGE);
}

void victim_await_state(const struct victim *victim, char state)
{
    struct procfs_status status;

    AWAIT(procfs_status(victim->pid, &status) == 0 && status.state == state && !status.tracer);
}

void victim_await_progress(const struct victim *victim)
{
    unsigned long before = victim->board->progress;

    AWAIT(victim->board->progress > before + 1);
}

size_t victim_descriptor_count(const struct victim *victim)
{
    char path[PROCFS_PATH_SIZE];
    DIR *directory = opendir(procfs_path(path, victim->pid, "fd"));
    size_t count = 0;

    assert_non_null(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

bool registers_survive(void);

#define EACH_REGISTER ".irp r, rax,rbx,rdx,rsi,rdi,rbp,r8,r9,r10,r11,r12,r13,r14,r15\n"

/* `loop` changes no flag, so the carry stays set for as long as it runs. */
__asm__(".text\n"
        "registers_survive:\n"
        "    push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "    .set value, 100\n" EACH_REGISTER "mov $value, %\\r; .set value, value + 1\n.endr\n"
        "    movq %rbx, %xmm0; mov %rdx, -128(%rsp); mov %rsi, -8(%rsp)\n"
        "    mov $20000, %ecx; stc\n"
        "1:  loop 1b\n"
        "    jnc 2f\n"
        "    .set value, 100\n" EACH_REGISTER
        "cmp $value, %\\r; jne 2f; .set value, value + 1\n.endr\n"
        "    movq %xmm0, %rax; cmp %rax, %rbx; jne 2f\n"
        "    cmp %rdx, -128(%rsp); jne 2f\n"
        "    cmp %rsi, -8(%rsp); jne 2f\n"
        "    mov $1, %eax; jmp 3f\n"
        "2:  xor %eax, %eax\n"
        "3:  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
        "    ret\n");

bool body_checks_registers(struct board *board)
{
    sigset_t mask;

    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    board->ready = true;
    errno = EDOM;
    for (; !board->finish; board->progress++) {
        sigprocmask(SIG_BLOCK, NULL, &mask);
        if (!sigismember(&mask, SIGUSR2) || sigismember(&mask, SIGUSR1) || !registers_survive())
            return false;
    }
    return errno == EDOM;
}

bool body_reads(struct board *board)
{
    char byte = 0;

    board->ready = true;
    return read(board->pipe[0], &byte, 1) == 1 && byte == 'x';
}

int share_page(struct tracee *tracee, struct error *err)
{
    struct tracee_mapping mapping = {
        .size = PAGE,
        .protection = PROT_READ | PROT_WRITE,
        .shared = true,
        .descriptor = memfd_create("page", MFD_CLOEXEC),
        .offset = PAGE,
    };
    char seen[sizeof("shared")] = "";
    int rc = ftruncate(mapping.descriptor, 2 * PAGE) < 0 ? error_errno(err, "no memfd") : 0;

    if (rc == 0)
        rc = tracee_map(tracee, &mapping, 1, err);
    if (rc == 0)
        rc = tracee_write(tracee, mapping.address, "shared", sizeof(seen), err);
    if (rc == 0 &&
        (pread(mapping.descriptor, seen, sizeof(seen), PAGE) < 0 || strcmp(seen, "shared") != 0))
        rc = error_set(err, -EIO, "the page is not shared");
    if (rc == 0)
        rc = tracee_unmap(tracee, mapping.address, PAGE, err);
    close(mapping.descriptor);
    return rc;
}
