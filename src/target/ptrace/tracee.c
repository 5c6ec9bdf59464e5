/*
 * tracee.c - a tracee's life, and its memory.
 */
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/procfs/procfs.h"
#include "target/ptrace/private.h"

long tracee_request(int request, int tid, uint64_t address, uint64_t data)
{
    long result = syscall(SYS_ptrace, request, tid, address, data);

    return result < 0 ? error_negative(-errno) : result;
}

static int transfer_registers(int request, const struct held_thread *thread)
{
    struct iovec registers = {(void *)&thread->registers, sizeof(thread->registers)};

    return (int)tracee_request(request, thread->tid, NT_PRSTATUS, (uintptr_t)&registers);
}

int tracee_load_registers(struct held_thread *thread)
{
    return transfer_registers(PTRACE_GETREGSET, thread);
}

int tracee_store_registers(const struct held_thread *thread)
{
    return transfer_registers(PTRACE_SETREGSET, thread);
}

int tracee_create(int pid, struct tracee **out, struct error *err)
{
    struct procfs_status status;
    struct tracee *tracee;
    int descriptor;

    if (pid <= 0 || procfs_status(pid, &status) < 0)
        return error_set(err, -ESRCH, "there is no process %d", pid);
    if (status.process != pid)
        return error_set(err, -EINVAL, "%d is a thread, not a process: its process is %d", pid,
                         status.process);
    if (pid == getpid())
        return error_set(err, -EINVAL, "process %d is dowse itself", pid);

    descriptor = (int)syscall(SYS_pidfd_open, pid, 0);
    if (descriptor < 0)
        return error_errno(err, "cannot watch process %d", pid);
    tracee = calloc(1, sizeof(*tracee));
    if (!tracee) {
        close(descriptor);
        return error_no_memory(err);
    }
    tracee->pid = pid;
    tracee->inner_pid = status.inner_pid;
    tracee->parent = status.parent;
    tracee->descriptor = descriptor;
    tracee->memory = -1;
    sigemptyset(&tracee->deferred);
    *out = tracee;
    return 0;
}

void tracee_destroy(struct tracee *tracee)
{
    if (!tracee)
        return;
    if (tracee->never_ran) {
        syscall(SYS_pidfd_send_signal, tracee->descriptor, SIGKILL, NULL, 0);
        while (waitpid(tracee->pid, NULL, __WALL) >= 0 || errno == EINTR) {
        }
    } else if (tracee->threads.count > 0) { /* After an exec, another tracee may hold this pid. */
        tracee_release(tracee);
    }
    if (tracee->memory >= 0)
        close(tracee->memory);
    close(tracee->descriptor);
    vector_release(&tracee->threads);
    free(tracee);
}

bool tracee_never_ran(const struct tracee *tracee)
{
    return tracee->never_ran;
}

int tracee_inner_pid(const struct tracee *tracee)
{
    return tracee->inner_pid;
}

int tracee_open_memory(struct tracee *tracee, struct error *err)
{
    char path[PROCFS_PATH_SIZE];
    int tid = procfs_thread_with_memory(tracee->pid);
    int memory;

    if (!tid && procfs_is_gone(tracee->pid))
        return error_set(err, -ESRCH, "process %d has ended", tracee->pid);
    if (!tid)
        return error_set(err, -ESRCH, "process %d is a kernel thread, or is ending", tracee->pid);
    memory = open(procfs_path(path, tid, "mem"), O_RDWR | O_CLOEXEC);
    if (memory < 0 && (errno == EACCES || errno == EPERM))
        return tracee_explain_denial(tracee->pid, tid, err);
    if (memory < 0)
        return error_errno(err, "cannot open %s", path);
    if (tracee->memory >= 0)
        close(tracee->memory);
    tracee->memory = memory;
    tracee->stub = 0;
    return 0;
}

int tracee_open(int pid, struct tracee **out, struct error *err)
{
    struct tracee *tracee = NULL;
    int rc = tracee_create(pid, &tracee, err);

    if (rc == 0)
        rc = tracee_open_memory(tracee, err);
    if (rc < 0)
        tracee_destroy(tracee);
    else
        *out = tracee;
    return rc;
}

/* Reading an unmapped address fails while the memory exists, and finds its end afterwards. */
static bool memory_exists(const struct tracee *tracee)
{
    char byte;

    return pread(tracee->memory, &byte, 1, 0) != 0;
}

int tracee_lost(struct tracee *tracee, struct error *err)
{
    struct pollfd end = {.fd = tracee->descriptor, .events = POLLIN};

    if (!memory_exists(tracee) && procfs_thread_with_memory(tracee->pid) && poll(&end, 1, 0) == 0)
        return error_set(err, -ESTALE, "process %d has executed another program", tracee->pid);
    return error_set(err, -ESRCH, "process %d has ended", tracee->pid);
}

int tracee_check_alive(struct tracee *tracee, struct error *err)
{
    return memory_exists(tracee) ? 0 : tracee_lost(tracee, err);
}

/* Since Linux 6.12, proc_mem.force_override may keep /proc/PID/mem from ignoring protection. */
static bool memory_file_forces(void)
{
    static atomic_int answer; /* 0 until it is known */

    if (!answer) {
        void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
        char byte;

        answer = page != MAP_FAILED && pread(memory, &byte, 1, (off_t)page) == 1 ? 1 : -1;
        if (memory >= 0)
            close(memory);
        if (page != MAP_FAILED)
            munmap(page, 1);
    }
    return answer > 0;
}

struct transfer {
    bool writes;
    uint64_t address;
    uint8_t *data;
    size_t size;
};

static bool transfer_by_file(int memory, const struct transfer *transfer)
{
    off_t offset = (off_t)transfer->address;
    ssize_t done = transfer->writes ? pwrite(memory, transfer->data, transfer->size, offset)
                                    : pread(memory, transfer->data, transfer->size, offset);

    return done == (ssize_t)transfer->size;
}

static bool transfer_by_words(int tid, const struct transfer *transfer)
{
    for (size_t done = 0, part; done < transfer->size; done += part) {
        uint64_t word = 0;
        size_t skipped = (transfer->address + done) % sizeof(word);
        uint64_t address = transfer->address + done - skipped;
        uint8_t *bytes = (uint8_t *)&word + skipped;

        part = sizeof(word) - skipped < transfer->size - done ? sizeof(word) - skipped
                                                              : transfer->size - done;
        if (tracee_request(PTRACE_PEEKDATA, tid, address, (uintptr_t)&word) < 0)
            return false;
        memcpy(transfer->writes ? bytes : transfer->data + done,
               transfer->writes ? transfer->data + done : bytes, part);
        if (transfer->writes && tracee_request(PTRACE_POKEDATA, tid, address, word) < 0)
            return false;
    }
    return true;
}

static int stopped_thread(const struct tracee *tracee)
{
    for (size_t i = 0; i < tracee->threads.count; i++)
        if (tracee->threads.items[i].stopped)
            return tracee->threads.items[i].tid;
    return 0;
}

/* A thread's own file may still force for its tracer, and ptrace itself always does. */
static int transfer_as_tracer(struct tracee *tracee, const struct transfer *transfer,
                              struct error *err)
{
    char path[PROCFS_PATH_SIZE];
    bool was_held = stopped_thread(tracee) != 0;
    int rc = was_held ? 0 : tracee_hold_one(tracee, err);

    if (rc == 0) {
        int tid = stopped_thread(tracee);
        int memory = open(procfs_path(path, tid, "mem"), O_RDWR | O_CLOEXEC);

        rc = transfer_by_file(memory, transfer) || transfer_by_words(tid, transfer) ? 0 : -EFAULT;
        if (memory >= 0)
            close(memory);
    }
    if (!was_held)
        tracee_release(tracee);
    return rc;
}

static int transfer_bytes(struct tracee *tracee, struct transfer transfer, struct error *err)
{
    if (transfer_by_file(tracee->memory, &transfer))
        return 0;

    int rc = memory_file_forces() ? -EFAULT : transfer_as_tracer(tracee, &transfer, err);

    if (rc != -EFAULT)
        return rc;
    if (!memory_exists(tracee))
        return tracee_lost(tracee, err);
    return error_set(err, -EFAULT, "cannot %s %zu bytes at 0x%" PRIx64 " in process %d",
                     transfer.writes ? "write" : "read", transfer.size, transfer.address,
                     tracee->pid);
}

int tracee_read(struct tracee *tracee, uint64_t address, void *data, size_t size, struct error *err)
{
    return transfer_bytes(tracee, (struct transfer){false, address, data, size}, err);
}

int tracee_write(struct tracee *tracee, uint64_t address, const void *data, size_t size,
                 struct error *err)
{
    return transfer_bytes(tracee, (struct transfer){true, address, (uint8_t *)data, size}, err);
}
