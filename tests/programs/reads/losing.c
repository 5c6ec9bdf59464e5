/*
 * losing WAY ROUTE ROUNDS [LIBRARY]
 *
 * Gets memory and loses it again, over and over, while a thread that blocks every signal passes
 * pointers into it to look(). Every other round leaves the memory untouched. The program itself
 * never reads it. At the end it passes memory that it has just lost to look_once().
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "reads/calls.h"

enum {
    LARGE_BLOCK = 1 << 20,
    PATIENCE = 2000
};

static _Atomic(const char *) shown;
static atomic_long rounds_begun;
static atomic_long looks;
static atomic_bool is_done;
static const char *library_path;
static void *library;
static int file;
static int key;

PROBED void look(const char *memory, long round)
{
    __asm__ volatile("" : : "r"(memory), "r"(round));
}

PROBED void look_once(const char *memory)
{
    __asm__ volatile("" : : "r"(memory));
}

static void *keep_looking(void *unused)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    while (!is_done) {
        const char *memory = shown;

        if (memory)
            look(memory, rounds_begun);
        atomic_store_explicit(&looks, looks + 1, memory_order_relaxed);
    }
    return unused;
}

static void supported(bool is_so)
{
    if (!is_so)
        exit(UNSUPPORTED);
}

static char *get_pages(void)
{
    return map_pages(2, READ_WRITE, ANONYMOUS);
}

static char *get_shared_pages(void)
{
    return map_pages(2, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS);
}

static char *get_break(void)
{
    char *start = sbrk(2 * PAGE);

    return start + PAGE - (size_t)start % PAGE;
}

static char *get_segment(void)
{
    int id = shmget(IPC_PRIVATE, PAGE, 0600);
    char *segment = shmat(id, NULL, 0);

    supported(id >= 0 && shmctl(id, IPC_RMID, NULL) == 0);
    return segment;
}

static char *get_block(void)
{
    char *block = malloc(LARGE_BLOCK);

    return block + LARGE_BLOCK / 2;
}

static char *get_library_data(void)
{
    library = dlopen(library_path, RTLD_NOW);
    REQUIRE(library);
    return (char *)dlsym(library, "zeros") + 4 * PAGE;
}

static char *get_file(void)
{
    REQUIRE(ftruncate(file, PAGE) == 0);
    return mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE, file, 0);
}

static void lose_by_munmap(char *at)
{
    REQUIRE(CALL(munmap(at, 2 * PAGE), munmap, at, 2 * PAGE, 0, 0, 0) == 0);
}

static void lose_by_mprotect(char *at)
{
    REQUIRE(CALL(mprotect(at, PAGE, PROT_NONE), mprotect, at, PAGE, PROT_NONE, 0, 0) == 0);
}

static void lose_by_mapping_over(char *at)
{
    const int flags = ANONYMOUS | MAP_FIXED;

    REQUIRE(CALL(mmap(at, PAGE, PROT_NONE, flags, -1, 0), mmap, at, PAGE, PROT_NONE, flags, -1) ==
            (long)at);
}

static void move_page(char *from, char *to)
{
    const int flags = MREMAP_MAYMOVE | MREMAP_FIXED;

    REQUIRE(CALL(mremap(from, PAGE, PAGE, flags, to), mremap, from, PAGE, PAGE, flags, to) ==
            (long)to);
}

static void lose_by_moving_away(char *at)
{
    move_page(at, at + PAGE);
}

static void lose_by_moving_onto(char *at)
{
    move_page(map_pages(1, PROT_NONE, ANONYMOUS), at);
}

static void lose_by_brk(char *at)
{
    REQUIRE(CALL(brk(at), brk, at, 0, 0, 0, 0) != -1 && brk(at) == 0);
}

static void lose_by_shmdt(char *at)
{
    REQUIRE(CALL(shmdt(at), shmdt, at, 0, 0, 0, 0) == 0);
}

static void lose_by_madvise(char *at)
{
    supported(CALL(madvise(at, PAGE, GUARD_INSTALL), madvise, at, PAGE, GUARD_INSTALL, 0, 0) == 0);
}

static void lose_by_free(char *at)
{
    free(at - LARGE_BLOCK / 2);
}

static void lose_by_dlclose(char *at)
{
    (void)at;
    REQUIRE(dlclose(library) == 0);
}

static void lose_by_truncating(char *at)
{
    (void)at;
    REQUIRE(CALL(ftruncate(file, 0), ftruncate, file, 0, 0, 0, 0) == 0);
}

static void lose_by_key(char *at)
{
    supported(key > 0);
    REQUIRE(CALL(pkey_mprotect(at, PAGE, READ_WRITE, key), pkey_mprotect, at, PAGE, READ_WRITE, key,
                 0) == 0);
}

static const struct way {
    const char *name;
    char *(*get)(void);
    void (*lose)(char *at);
    size_t pages_left; /* that must still be unmapped afterwards */
} ways[] = {
    {"munmap", get_pages, lose_by_munmap, 0},
    {"munmap-shared", get_shared_pages, lose_by_munmap, 0},
    {"mprotect", get_pages, lose_by_mprotect, 2},
    {"map-fixed", get_pages, lose_by_mapping_over, 2},
    {"mremap-away", get_pages, lose_by_moving_away, 2},
    {"mremap-onto", get_pages, lose_by_moving_onto, 2},
    {"brk", get_break, lose_by_brk, 0},
    {"shmdt", get_segment, lose_by_shmdt, 0},
    {"madvise", get_pages, lose_by_madvise, 2},
    {"free", get_block, lose_by_free, 0},
    {"dlclose", get_library_data, lose_by_dlclose, 0},
    {"truncate", get_file, lose_by_truncating, 1},
    {"key", get_pages, lose_by_key, 2},
};

static void play_round(const struct way *way, long round)
{
    char *memory = way->get();
    long before = looks;

    if (round % 2)
        *memory = 'x';
    rounds_begun++;
    shown = memory;

    /* The delay varies, so that the loss meets each step of a look, and its page fault too. */
    for (long i = 0; i < PATIENCE && looks < before + round / 2 % 3; i++)
        __builtin_ia32_pause();
    for (volatile long i = 0; i < round % 61; i++)
        continue;
    way->lose(memory);
    shown = NULL;
    if (way->pages_left)
        munmap(memory, way->pages_left * PAGE);
}

int main(int argc, char **argv)
{
    const struct way *way = ways;
    long rounds = number_argument(argc, argv, 3);
    pthread_t reader;

    while (strcmp(way->name, argv[1]) != 0)
        REQUIRE(++way < ways + sizeof(ways) / sizeof(*ways));
    choose_route(argv[2]);
    library_path = argv[4];
    file = memfd_create("data", 0);
    key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK / 2);
    REQUIRE(pthread_create(&reader, NULL, keep_looking, NULL) == 0);
    puts("started");
    fflush(stdout);
    for (long round = 0; round < rounds; round++)
        play_round(way, round);
    is_done = true;
    pthread_join(reader, NULL);

    char *memory = way->get();

    look_once(memory);
    way->lose(memory);
    look_once(memory);
    puts("survived");
    return 0;
}
