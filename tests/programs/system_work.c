/*
 * Does a known amount of the work that the system-wide tools and providers show. The arguments say
 * which kinds. It needs root, and runs only in the guest.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(call) ((call) < 0 ? fail(#call) : (void)0)

enum {
    PAGE = 4096,
    PORT = 7001,
    CLOSED_PORT = 7002,
    LOSSY_PORT = 7003,
    BACKLOG = 8,
    SWAPPED_PAGES = 16,
};

static _Alignas(PAGE) char block[PAGE];

static void fail(const char *what)
{
    perror(what);
    exit(1);
}

static struct sockaddr_in6 loopback(int family, int port)
{
    struct sockaddr_in6 address = {AF_INET6, htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    struct sockaddr_in old = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};

    if (family == AF_INET)
        memcpy(&address, &old, sizeof(old));
    return address;
}

static int bind_to(int family, int type, int port)
{
    struct sockaddr_in6 address = loopback(family, port);
    int server = socket(family, type, 0);

    CHECK(setsockopt(server, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)));
    CHECK(bind(server, (struct sockaddr *)&address, sizeof(address)));
    if (type == SOCK_STREAM)
        CHECK(listen(server, BACKLOG));
    return server;
}

/* The socket is not connected if the other end has refused. */
static int connect_to(int family, int port)
{
    struct sockaddr_in6 address = loopback(family, port);
    int client = socket(family, SOCK_STREAM, 0);

    if (connect(client, (struct sockaddr *)&address, sizeof(address)) < 0 && errno != ECONNREFUSED)
        fail("connect");
    return client;
}

static void transfer(int from, int to, size_t size)
{
    CHECK(write(from, block, size));
    CHECK(recv(to, block, size, MSG_WAITALL));
}

/* Three connections wait together. Each then carries 100 bytes in and 50 out. A fourth is refused.
 */
static void talk_tcp(int family)
{
    int listener = bind_to(family, SOCK_STREAM, PORT);
    int clients[3];

    for (int i = 0; i < 3; i++)
        clients[i] = connect_to(family, PORT);
    for (int i = 0; i < 3; i++) {
        int server = accept(listener, NULL, NULL);

        transfer(clients[i], server, 100);
        transfer(server, clients[i], 50);
        close(clients[i]);
        CHECK(read(server, block, 1));
        close(server);
    }
    close(listener);
    close(connect_to(family, CLOSED_PORT));
}

/* Two datagrams of 30 bytes, from a socket that is not connected. */
static void talk_udp(int family)
{
    struct sockaddr_in6 address = loopback(family, PORT);
    int server = bind_to(family, SOCK_DGRAM, PORT);
    int client = socket(family, SOCK_DGRAM, 0);

    for (int i = 0; i < 2; i++) {
        CHECK(sendto(client, block, 30, 0, (struct sockaddr *)&address, sizeof(address)));
        CHECK(read(server, block, 30));
    }
    close(server);
}

static void talk(void)
{
    int ends[2];

    talk_tcp(AF_INET);
    talk_tcp(AF_INET6);
    talk_udp(AF_INET);
    talk_udp(AF_INET6);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    CHECK(write(ends[0], "skip:over a socket", 18));
    CHECK(read(ends[1], block, 5));
    CHECK(read(ends[1], block, 13));
}

static unsigned count_retransmits(int client)
{
    struct tcp_info info;

    CHECK(getsockopt(client, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)}));
    return info.tcpi_total_retrans;
}

/* The server drops a segment until it has been sent again. Prints how often it was. */
static void lose_segment(void)
{
    struct sock_fprog drop_all = {1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0)};
    int listener = bind_to(AF_INET, SOCK_STREAM, LOSSY_PORT);
    int client = connect_to(AF_INET, LOSSY_PORT);
    int server = accept(listener, NULL, NULL);

    CHECK(setsockopt(server, SOL_SOCKET, SO_ATTACH_FILTER, &drop_all, sizeof(drop_all)));
    CHECK(write(client, block, 10));
    while (count_retransmits(client) == 0)
        usleep(20000);
    CHECK(setsockopt(server, SOL_SOCKET, SO_DETACH_FILTER, &(int){0}, sizeof(int)));
    CHECK(read(server, block, 10));
    transfer(server, client, 1);
    printf("retransmits %u\n", count_retransmits(client));
    /* With a reset, as a FIN might be sent twice too. */
    CHECK(setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
    close(client);
}

/* In the current folder: six direct writes, then two pages through the cache, and a sync. */
static void write_files(void)
{
    int direct = open("direct", O_WRONLY | O_CREAT | O_DIRECT, 0600);
    int cached = open("cached", O_RDWR | O_CREAT, 0600);
    struct stat status;

    for (int i = 0; i < 6; i++)
        CHECK(write(direct, block, PAGE));
    CHECK(pwrite(cached, block, PAGE, 3 * PAGE));
    CHECK(pwrite(cached, block, PAGE, 4 * PAGE));
    CHECK(fsync(cached));
    CHECK(pread(cached, block, PAGE, 3 * PAGE));
    CHECK(stat("cached", &status));
    if (stat("absent", &status) == 0 || open("absent", O_RDONLY) >= 0)
        fail("absent");
    CHECK(mkdir("folder", 0700));
    CHECK(rmdir("folder"));
}

static void spin_for(int milliseconds)
{
    struct timespec used = {0};

    while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
}

static void *compete(void *unused)
{
    spin_for(150);
    return unused;
}

/* Three threads share CPU 1. Then there are four naps. */
static void crowd_cpu(void)
{
    pthread_t threads[3];
    cpu_set_t cpus = {{2}};

    CHECK(sched_setaffinity(0, sizeof(cpus), &cpus));
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, compete, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 4; i++)
        usleep(20000);
}

/* Five children: each gives up root, is refused two things, and is killed by its parent. */
static void raise_children(void)
{
    for (int i = 0; i < 5; i++) {
        int child = fork();

        if (child == 0) {
            CHECK(syscall(SYS_setresuid, 7, 8, 9));
            if (syscall(SYS_setuid, 0) == 0 || chroot("/") == 0)
                fail("still root");
            raise(SIGSTOP);
        }
        CHECK(waitpid(child, NULL, WUNTRACED));
        CHECK(kill(child, SIGKILL));
        CHECK(waitpid(child, NULL, 0));
    }
}

/* Has its cgroup, the current folder, swap some pages out. Prints how many it then waited for. */
static void swap(void)
{
    struct rusage before;
    struct rusage after;
    int reclaim = open("memory.reclaim", O_WRONLY);

    CHECK(mlockall(MCL_CURRENT));

    volatile char *pages = mmap(NULL, SWAPPED_PAGES * PAGE, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    getrusage(RUSAGE_SELF, &before);
    do {
        for (int i = 0; i < SWAPPED_PAGES; i++)
            pages[i * PAGE] = 1;
        for (int i = 0; i < 3 && write(reclaim, "64M", 3) < 0; i++)
            usleep(50000);
        for (int i = 0; i < SWAPPED_PAGES; i++)
            (void)pages[i * PAGE];
        getrusage(RUSAGE_SELF, &after);
    } while (after.ru_majflt == before.ru_majflt);
    printf("faults %ld\n", after.ru_majflt - before.ru_majflt);
}

static void exhaust_memory(void)
{
    for (;;)
        (void)mmap(NULL, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

static pthread_barrier_t together;

static void *write_to_device(void *device)
{
    pthread_barrier_wait(&together);
    for (int i = 0; i < 10; i++)
        CHECK(write(*(int *)device, block, PAGE));
    pthread_barrier_wait(&together); /* a lone thread would not need the lock */
    return NULL;
}

/* Threads that share a file's position take a mutex, which each holds while it waits for the disk.
 */
static void contend(void)
{
    int file = open("contended", O_WRONLY | O_CREAT | O_DIRECT, 0600);
    pthread_t thread;

    pthread_barrier_init(&together, NULL, 2);
    pthread_create(&thread, NULL, write_to_device, &file);
    write_to_device(&file);
    pthread_join(thread, NULL);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"talk", talk},       {"lose", lose_segment},       {"files", write_files},
                 {"crowd", crowd_cpu}, {"children", raise_children}, {"swap", swap},
                 {"contend", contend}, {"exhaust", exhaust_memory}};

    for (int word = 1; word < count; word++)
        for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++)
            if (strcmp(arguments[word], kinds[i].name) == 0)
                kinds[i].run();
    return 0;
}
