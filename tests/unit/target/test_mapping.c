/* Mapping and sharing memory in another process, and what seccomp has to say about it. */
#include "victim.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "target/procfs/gaps.h"

#define PAGE UINT64_C(4096)
#define MEGABYTE (UINT64_C(1) << 20)
#define GIGABYTE (UINT64_C(1) << 30)

static uint64_t take(struct gaps *gaps, uint64_t lowest, uint64_t highest, uint64_t size)
{
    uint64_t address = 0;

    return gaps_take(gaps, lowest, highest, size, &address) == 0 ? address : 0;
}

static void test_gaps_keep_clear_of_the_heap_and_the_stack(void **state)
{
    const uint64_t stack = 0x7ffd00000000;
    const uint64_t library = 0x7f0000000000;
    const struct procfs_region regions[] = {
        {4 * MEGABYTE, 5 * MEGABYTE, .is_stack = false},
        {6 * MEGABYTE, 7 * MEGABYTE, .is_stack = false},
        {library, library + MEGABYTE, .is_stack = false},
        {stack - MEGABYTE, stack, .is_stack = true},
    };
    struct gaps gaps = {.heap_start = 6 * MEGABYTE, .stack_limit = GIGABYTE};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(regions); i++)
        assert_int_equal(vector_push(&gaps.regions, regions[i]), 0);
    assert_int_equal(take(&gaps, 0, 2 * GIGABYTE, 100), 6 * MEGABYTE - PAGE);
    assert_int_equal(take(&gaps, 0, 2 * GIGABYTE, 100), 6 * MEGABYTE - 2 * PAGE);
    assert_int_equal(take(&gaps, 0, 2 * GIGABYTE, 2 * MEGABYTE), 2 * MEGABYTE);
    assert_int_equal(take(&gaps, 0, 2 * GIGABYTE, 8 * MEGABYTE), 2 * GIGABYTE - 8 * MEGABYTE);
    assert_int_equal(take(&gaps, library - GIGABYTE, library + PAGE, PAGE), library - PAGE);
    assert_int_equal(take(&gaps, stack - GIGABYTE, stack, PAGE), 0);
    assert_in_range(take(&gaps, stack - 2 * GIGABYTE, stack, PAGE), library, stack - GIGABYTE);
    assert_int_equal(take(&gaps, library, library + MEGABYTE, PAGE), 0);
    gaps_release(&gaps);
}

static size_t mapped_size(const struct victim *victim)
{
    procfs_regions regions = {0};
    size_t size = 0;

    assert_int_equal(procfs_memory_map(victim->pid, &regions), 0);
    for (size_t i = 0; i < regions.count; i++)
        size += regions.items[i].end - regions.items[i].start;
    vector_release(&regions);
    return size;
}

static void test_mappings_are_made_in_range_or_not_at_all(void **state)
{
    const uint64_t code = (uintptr_t)body_reads;
    struct victim victim = victim_start(body_reads);
    struct tracee_mapping mappings[20];
    size_t before = mapped_size(&victim);

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(mappings); i++)
        mappings[i] = (struct tracee_mapping){code - GIGABYTE, code + GIGABYTE, PAGE, PROT_READ,
                                              .wipe_on_fork = i == 3};
    mappings[15] = (struct tracee_mapping){.size = UINT64_C(1) << 60};
    assert_fails(tracee_map(victim.tracee, mappings, 20, &err), -ENOMEM, "cannot map");
    mappings[15] = (struct tracee_mapping){code - PAGE, code + PAGE, .size = PAGE};
    assert_fails(tracee_map(victim.tracee, mappings, 20, &err), -EEXIST, "no room");
    assert_int_equal(mapped_size(&victim), before);

    mappings[15] = mappings[0];
    assert_works(tracee_map(victim.tracee, mappings, 20, &err));
    for (size_t i = 0; i < ARRAY_LENGTH(mappings); i++) {
        assert_in_range(mappings[i].address, code - GIGABYTE, code + GIGABYTE - PAGE);
        assert_works(tracee_write(victim.tracee, mappings[i].address, "x", 1, &err));
    }
    assert_int_equal(mapped_size(&victim), before + 20 * PAGE);
    victim_finish(&victim);
}

static void check_sharing(bool (*body)(struct board *board))
{
    struct victim victim = victim_start(body);
    size_t descriptors = victim_descriptor_count(&victim);

    assert_works(share_page(victim.tracee, &err));
    assert_int_equal(victim_descriptor_count(&victim), descriptors);
    victim_finish(&victim);
}

static void test_memory_is_shared_and_no_descriptor_stays(void **state)
{
    (void)state;
    check_sharing(body_reads);
}

static void need_root(void)
{
    if (geteuid() != 0) {
        fputs("this needs root\n", stderr);
        skip();
    }
}

static bool body_has_no_proc(struct board *board)
{
    return chroot("/proc/self/fdinfo") == 0 && setuid(65534) == 0 && body_reads(board);
}

static void test_memory_is_shared_with_another_user_and_root_directory(void **state)
{
    (void)state;
    need_root();
    check_sharing(body_has_no_proc);
}

static bool body_has_no_descriptor_left(struct board *board)
{
    return setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0 && body_reads(board);
}

static void test_sharing_says_when_descriptors_have_run_out(void **state)
{
    struct victim victim = victim_start(body_has_no_descriptor_left);

    (void)state;
    assert_fails(share_page(victim.tracee, &err), -EBADF, "Too many open files");
    victim_finish(&victim);
}

/* Kills for restart_syscall, and for an mmap with PROT_EXEC. */
static bool install_filter(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_restart_syscall, 4, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, PROT_EXEC),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {ARRAY_LENGTH(code), code};

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

static bool body_sleeps_under_a_filter(struct board *board)
{
    bool well = install_filter();

    board->ready = true;
    for (; well && !board->finish; board->progress++)
        well = nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL) == 0;
    return well;
}

static void test_no_call_is_made_that_a_filter_would_punish(void **state)
{
    struct victim victim = victim_start(body_sleeps_under_a_filter);
    struct tracee_mapping code = {.size = PAGE, .protection = PROT_READ | PROT_EXEC};

    (void)state;
    for (int round = 0; round < 3; round++) {
        victim_await_state(&victim, 'S');
        assert_fails(tracee_map(victim.tracee, &code, 1, &err), -EPERM, "seccomp");
        assert_fails(tracee_permits(victim.tracee, SYS_mmap, "mmap", &err), -EPERM, "mmap");
        tracee_release(victim.tracee);
        victim_await_progress(&victim);
    }
    victim_finish(&victim);
}

static void test_root_makes_the_calls_that_a_filter_allows(void **state)
{
    struct procfs_status self;
    struct victim victim;

    (void)state;
    need_root();
    assert_int_equal(procfs_status(getpid(), &self), 0);
    if (self.seccomp_mode != SECCOMP_MODE_DISABLED) {
        fputs("a process under seccomp may not read filters\n", stderr);
        skip();
    }
    victim = victim_start(body_sleeps_under_a_filter);
    assert_works(share_page(victim.tracee, &err));
    assert_works(tracee_permits(victim.tracee, SYS_getpid, "getpid", &err));
    victim_finish(&victim);
}

/* This comes last, as the filter stays. */
static void test_a_filter_that_the_tracer_shares_is_no_obstacle(void **state)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct victim victim;

    (void)state;
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}),
                     0);
    check_sharing(body_reads);
    victim = victim_start(body_sleeps_under_a_filter);
    assert_fails(share_page(victim.tracee, &err), -EPERM, "run dowse as root");
    victim_finish(&victim);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_gaps_keep_clear_of_the_heap_and_the_stack),
        cmocka_unit_test(test_mappings_are_made_in_range_or_not_at_all),
        cmocka_unit_test(test_memory_is_shared_and_no_descriptor_stays),
        cmocka_unit_test(test_memory_is_shared_with_another_user_and_root_directory),
        cmocka_unit_test(test_sharing_says_when_descriptors_have_run_out),
        cmocka_unit_test(test_no_call_is_made_that_a_filter_would_punish),
        cmocka_unit_test(test_root_makes_the_calls_that_a_filter_allows),
        cmocka_unit_test(test_a_filter_that_the_tracer_shares_is_no_obstacle),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
