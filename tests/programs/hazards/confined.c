/*
 * confined strict|narrow|wide
 *
 * Confines itself with seccomp, and says "ready". Then for each byte of input it calls work() 100
 * times and says "done". The narrow filter kills for all but the few calls that this needs; the
 * wide one kills only for process_vm_readv.
 */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support.h"

#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define ANSWER(verdict) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##verdict)
#define RULE(call, verdict) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), ANSWER(verdict)

static struct sock_filter narrow[] = {
    LOAD_NUMBER, RULE(read, ALLOW), RULE(write, ALLOW), RULE(exit, ALLOW), ANSWER(KILL_PROCESS),
};
static struct sock_filter wide[] = {LOAD_NUMBER, RULE(process_vm_readv, KILL_PROCESS),
                                    ANSWER(ALLOW)};

PROBED long work(const char *text)
{
    return *text;
}

static void confine(const char *how)
{
    struct sock_fprog filter = {sizeof(narrow) / sizeof(*narrow), narrow};

    if (strcmp(how, "wide") == 0)
        filter = (struct sock_fprog){sizeof(wide) / sizeof(*wide), wide};
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (strcmp(how, "strict") == 0)
        REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    else
        REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
}

int main(int argc, char **argv)
{
    /* A probe needs a system call to read a mapped file. */
    const char *text = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open(argv[0], O_RDONLY), 0);
    char byte;

    REQUIRE(argc == 2 && text != MAP_FAILED);
    confine(argv[1]);
    REQUIRE(write(1, "ready\n", 6) == 6);
    while (read(0, &byte, 1) == 1) {
        for (int i = 0; i < 100; i++)
            work(text);
        REQUIRE(write(1, "done\n", 5) == 5);
    }
    syscall(SYS_exit, 0);
}
