/*
 * half_done
 *
 * Threads block in the middle of transfers, and in a connect that has a timeout. It says "ready"
 * when they all have. After a line on its input it lets them finish, and checks each result.
 */
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "support.h"

enum {
    SIZE = 4 << 20
};

enum call {
    WRITE,
    WRITEV,
    SEND,
    SENDMSG,
    RECV,
    CONNECT,
    CALLS
};

static char sent[SIZE];
static char received[CALLS][SIZE];
static int ends[CALLS][2];
static atomic_int tids[CALLS];

PROBED long work(long value)
{
    return value;
}

/* A listener with a full queue leaves the next connection unanswered. */
static long connect_in_vain(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t size = sizeof(address);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int client = socket(AF_INET, SOCK_STREAM, 0);

    REQUIRE(bind(listener, any, size) == 0 && listen(listener, 0) == 0);
    REQUIRE(getsockname(listener, any, &size) == 0);
    REQUIRE(connect(socket(AF_INET, SOCK_STREAM, 0), any, size) == 0);
    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 2},
               sizeof(struct timeval));
    tids[CONNECT] = gettid();
    return connect(client, any, size) < 0 ? errno : 0;
}

static void *make_call(void *argument)
{
    long call = (long)argument;
    struct iovec parts[] = {
        {sent, 10}, {sent + 10, SIZE / 2}, {sent + 10 + SIZE / 2, SIZE / 2 - 10}};
    int end = ends[call][1];

    if (call == CONNECT)
        return (void *)connect_in_vain();
    tids[call] = gettid();
    if (call == WRITE)
        return (void *)write(end, sent, SIZE);
    if (call == WRITEV)
        return (void *)writev(end, parts, 3);
    if (call == SEND)
        return (void *)send(end, sent, SIZE, MSG_NOSIGNAL);
    if (call == SENDMSG)
        return (void *)sendmsg(end, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, 0);
    return (void *)recv(end, received[RECV], SIZE, MSG_WAITALL);
}

static int is_asleep(int tid)
{
    char text[256] = "";

    snprintf(text, sizeof(text), "/proc/self/task/%d/stat", tid);

    FILE *file = fopen(text, "r");

    if (!file)
        return tid != 0;
    REQUIRE(fgets(text, sizeof(text), file));
    fclose(file);
    return strstr(text, ") S") != NULL;
}

int main(void)
{
    pthread_t threads[CALLS];

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (long i = 0; i < SIZE; i++)
        sent[i] = (char)(i % 251);
    for (long call = 0; call < CALLS; call++) {
        REQUIRE((call < SEND ? pipe(ends[call])
                             : socketpair(AF_UNIX, SOCK_STREAM, 0, ends[call])) == 0);
        REQUIRE(call != RECV || write(ends[RECV][0], sent, 100) == 100);
        REQUIRE(pthread_create(&threads[call], NULL, make_call, (void *)call) == 0);
        while (!is_asleep(tids[call]))
            usleep(1000);
    }
    puts("ready");
    fflush(stdout);
    work(getchar());
    for (long call = 0; call < CALLS; call++) {
        void *result = NULL;

        /* A thread that has returned already was cut short, and its peer would wait for ever. */
        REQUIRE(call == CONNECT || pthread_tryjoin_np(threads[call], &result) == EBUSY);
        if (call == RECV)
            REQUIRE(write(ends[RECV][0], sent + 100, SIZE - 100) == SIZE - 100);
        for (long got = 0, part; call < RECV && got < SIZE; got += part)
            REQUIRE((part = read(ends[call][0], received[call] + got, SIZE - got)) > 0);
        REQUIRE(pthread_join(threads[call], &result) == 0);
        REQUIRE((long)result == (call == CONNECT ? EINPROGRESS : SIZE));
        REQUIRE(call == CONNECT || memcmp(received[call], sent, SIZE) == 0);
    }
    return 0;
}
