/*
 * Puts its name in each kind of memory, and passes that to look(). It first forbids itself the
 * system call by which a probe reads indirectly, so that only a direct read gets the name.
 *
 * It gets half of each kind before it reads a line, which is when a tracer may attach.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "reads/calls.h"

#define GIGABYTE (1L << 30)

enum {
    KINDS = 16,
    FRAGMENTS = 3000
};

static char data[32] = "data";
static char zeros[1 << 20];
static _Thread_local char local[32];
static const char *names[2 * KINDS];
static size_t name_count;
static pthread_barrier_t barrier;

PROBED void look(const char *name)
{
    __asm__ volatile("" : : "r"(name));
}

static void put(char *place, const char *name)
{
    names[name_count++] = strcpy(place, name); /* NOLINT(clang-analyzer-security.*) */
}

static void *lend_stack(void *unused)
{
    char stack[32];

    put(stack, "stack");
    put(malloc(32), "arena");
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

static void get_each_kind(void)
{
    char *hidden = map_pages(1, PROT_NONE, ANONYMOUS);
    char *moved = map_pages(1, READ_WRITE, ANONYMOUS);
    char *large = malloc(1 << 24);
    pthread_t thread;

    put(malloc(32), "heap");
    put(large + (1 << 23), "large");
    put((char *)sbrk(2 * PAGE) + PAGE, "break");
    put(map_pages(1, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS), "shared");
    put(map_pages(2, READ_WRITE, ANONYMOUS) + PAGE - 3, "straddling");
    REQUIRE(mprotect(hidden, PAGE, READ_WRITE) == 0);
    put(hidden, "unhidden");
    put((char *)mremap(moved, PAGE, 1 << 24, MREMAP_MAYMOVE) + (1 << 23), "moved");
    pthread_barrier_init(&barrier, NULL, 2);
    REQUIRE(pthread_create(&thread, NULL, lend_stack, NULL) == 0);
    pthread_barrier_wait(&barrier);
}

static void forbid_indirect_reads(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) == 0);
}

/* Eight gigabytes, in pieces with holes between them, which are visited in no order. */
static void look_at_fragments(void)
{
    const long stride = 8 * GIGABYTE / FRAGMENTS / PAGE * PAGE;
    char *heap = map_pages(8 * GIGABYTE / PAGE, READ_WRITE, ANONYMOUS | MAP_NORESERVE);

    madvise(heap, 8 * GIGABYTE, MADV_NOHUGEPAGE);
    for (long i = 0; i < FRAGMENTS; i++) {
        REQUIRE(munmap(heap + i * stride, PAGE) == 0);
        memcpy(heap + i * stride + PAGE, "fragment", sizeof("fragment"));
    }
    for (long i = 0; i < FRAGMENTS; i++)
        look(heap + i * 1237 % FRAGMENTS * stride + PAGE);
}

PROBED void look_from_deep_in_the_stack(const char *above, int depth)
{
    char frame[1 << 16] = "deep";

    if (depth)
        look_from_deep_in_the_stack(frame, depth - 1);
    else
        look(above);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    int status = 0;

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    get_each_kind();
    puts("ready");
    fflush(stdout);
    getchar();
    if (argc > 1 && !strcmp(argv[1], "fork") && fork() > 0)
        return wait(&status) < 0 || status != 0;
    get_each_kind();
    put(zeros + sizeof(zeros) / 2, "zeros");
    put(local, "local");
    look("constant");
    forbid_indirect_reads();
    look("constant");
    look(data);
    for (size_t i = 0; i < name_count; i++)
        look(names[i]);
    look_at_fragments();
    look_from_deep_in_the_stack(NULL, 32);
    return 0;
}
