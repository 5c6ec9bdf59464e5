#include "trace/ctf/foreign_child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

/* AddressSanitizer keeps freed memory for a while. */
#ifdef __SANITIZE_ADDRESS__
#define SPARE_BYTES (UINT64_C(1) << 30)
#else
#define SPARE_BYTES 0
#endif

static volatile sig_atomic_t has_progressed;

static void keep_only(int fd)
{
    struct rlimit files = {0};

    dup2(fd, FOREIGN_CHILD_FD);
    getrlimit(RLIMIT_NOFILE, &files);
    if (close_range(FOREIGN_CHILD_FD + 1, ~0U, 0) < 0)
        for (rlim_t other = FOREIGN_CHILD_FD + 1; other < files.rlim_cur; other++)
            close((int)other);
    for (int standard = 0; standard < FOREIGN_CHILD_FD; standard++) {
        close(standard);
        open("/dev/null", O_RDWR);
    }
    /* Every stream of every trace is open at once. */
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

pid_t foreign_child_fork(int fd)
{
    pid_t child = fork();
    sigset_t none;

    if (child >= 0)
        setpgid(child, child);
    if (child != 0)
        return child;
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    keep_only(fd);
    return 0;
}

void foreign_child_wait(pid_t child)
{
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
}

int foreign_child_try(void (*function)(void *context, void *state), void *context, void *state,
                      size_t size)
{
    char *shared = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (shared == MAP_FAILED)
        return -errno;
    memcpy(shared, state, size);

    pid_t child = fork();
    if (child == 0) {
        function(context, shared);
        shared[size] = true;
        _exit(0);
    }
    if (child > 0)
        foreign_child_wait(child);

    int rc = child < 0 ? -errno : shared[size];
    memcpy(state, shared, size);
    munmap(shared, size + 1);
    return rc;
}

/* What counts against RLIMIT_DATA, or a little more. 0 if it is not known. */
static uint64_t data_bytes(void)
{
    struct text status = {0};
    const char *line = text_read_file(&status, "/proc/self/status", 1 << 16) == 0
                           ? strstr(text_string(&status), "VmData:")
                           : NULL;
    uint64_t bytes = line ? strtoull(line + strlen("VmData:"), NULL, 10) << 10 : 0;

    text_release(&status);
    return bytes;
}

static void check_progress(int number)
{
    (void)number;
    if (!has_progressed)
        _exit(1);
    has_progressed = false;
}

void foreign_child_limit(uint64_t bytes, uint64_t seconds)
{
    uint64_t most = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
    uint64_t used = data_bytes();
    struct timeval period = {.tv_sec = (time_t)seconds};
    struct rlimit data;

    if (used && getrlimit(RLIMIT_DATA, &data) == 0) {
        data.rlim_cur = used + (bytes < most ? bytes : most) + SPARE_BYTES;
        setrlimit(RLIMIT_DATA, &data);
    }
    has_progressed = false;
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = check_progress, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){period, period}, NULL);
}

void foreign_child_note_progress(void)
{
    has_progressed = true;
}

void foreign_child_send(const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = send(FOREIGN_CHILD_FD, (const char *)bytes + done, size - done, 0);

        if (count < 0 && errno != EINTR)
            _exit(1);
        done += count < 0 ? 0 : (size_t)count;
    }
}
