#include "arch/x86_64/target/completion.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "arch/x86_64/target/injection.h"

enum {
    MOST_VECTORS = 128, /* that are copied to the thread's stack; a call with more stays short */
    HARMLESS_FLAGS = MSG_NOSIGNAL | MSG_MORE | MSG_WAITALL,
};

/* The stub pops these. Then come `extra` bytes, the mark and the pc, and the red zone. */
struct completion_frame {
    uint64_t done;
    uint64_t rsi;
    uint64_t rdx;
    uint64_t extra;
    struct msghdr message;
    struct iovec vectors[MOST_VECTORS + 1]; /* the mark and the pc follow the last */
};

extern const uint8_t completion_stub[COMPLETION_STUB_SIZE];

/* rcx and r11 are free, since the syscall instruction puts the pc and the flags there. */
__asm__(".pushsection .rodata\n"
        ".globl completion_stub\n"
        ".hidden completion_stub\n"
        "completion_stub:\n"
        "    syscall\n"
        "    pop %rcx\n"
        "    test %rax, %rax\n"
        "    jns 1f\n"
        "    jrcxz 2f\n"
        "    xor %eax, %eax\n" /* An error after some progress gives the count. */
        "1:  add %rcx, %rax\n"
        "2:  cmp $-114, %rax\n" /* EALREADY becomes EINPROGRESS. */
        "    jne 3f\n"
        "    dec %rax\n"
        "3:  pop %rsi; pop %rdx; pop %rcx\n"
        "    add %rcx, %rsp\n"
        "    mov %rcx, (%rsp)\n" /* over the mark */
        "    pop %rcx\n"
        "    push %r11; popfq\n"
        "    ret $128\n"
        ".org completion_stub + 48\n"
        ".popsection\n");

/* Anything else may return a short count of its own accord, and must not be asked for more. */
static bool is_blocking_stream(const struct tracee *tracee, uint64_t descriptor)
{
    int copy = (int)syscall(SYS_pidfd_getfd, tracee->descriptor, (int)descriptor, 0);
    socklen_t size = sizeof(int);
    struct stat file;
    int type = 0;

    if (copy < 0)
        return false;

    bool is_stream =
        fstat(copy, &file) == 0 &&
        (S_ISFIFO(file.st_mode) || isatty(copy) ||
         (getsockopt(copy, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM));
    bool blocks = !(fcntl(copy, F_GETFL) & O_NONBLOCK);

    close(copy);
    return is_stream && blocks;
}

/* Copies the vectors that are not done yet. Returns how many there are. */
static size_t copy_rest(struct tracee *tracee, uint64_t address, uint64_t count,
                        struct completion_frame *frame)
{
    struct iovec all[IOV_MAX];
    struct error ignored;
    uint64_t skipped = frame->done;
    size_t kept = 0;

    if (count > IOV_MAX || tracee_read(tracee, address, all, count * sizeof(*all), &ignored) < 0)
        return 0;
    for (size_t i = 0; i < count && kept < MOST_VECTORS; i++) {
        size_t done = skipped < all[i].iov_len ? skipped : all[i].iov_len;

        skipped -= done;
        if (done < all[i].iov_len)
            frame->vectors[kept++] =
                (struct iovec){(void *)((uintptr_t)all[i].iov_base + done), all[i].iov_len - done};
    }
    return kept;
}

/* Returns whether the call has more to do. A call with vectors gets their number in `rdx`. */
static bool describe_rest(struct tracee *tracee, struct user_regs_struct *call,
                          struct completion_frame *frame, size_t *vectors)
{
    struct msghdr *message = &frame->message;
    struct error ignored;

    switch (call->orig_rax) {
    case SYS_recvfrom:
    case SYS_sendto:
        if ((uint32_t)call->r10 & ~(uint32_t)HARMLESS_FLAGS ||
            (call->orig_rax == SYS_recvfrom && !(call->r10 & MSG_WAITALL)))
            return false;
        /* fall through */
    case SYS_write:
        call->rsi += frame->done;
        call->rdx -= frame->done;
        return call->rdx > 0;
    case SYS_writev:
        call->rdx = *vectors = copy_rest(tracee, call->rsi, call->rdx, frame);
        return *vectors > 0;
    case SYS_sendmsg:
        if ((uint32_t)call->rdx & ~(uint32_t)HARMLESS_FLAGS ||
            tracee_read(tracee, call->rsi, message, sizeof(*message), &ignored) < 0)
            return false;
        *vectors = copy_rest(tracee, (uintptr_t)message->msg_iov, message->msg_iovlen, frame);
        /* Its control messages have gone with the first bytes. */
        *message = (struct msghdr){.msg_iovlen = *vectors};
        return *vectors > 0;
    default:
        return false;
    }
}

static bool divert(struct tracee *tracee, const struct held_thread *thread,
                   struct user_regs_struct *call, struct completion_frame *frame, size_t vectors)
{
    const uint64_t ending[] = {INJECTION_MARK, thread->registers.rip};
    size_t size = offsetof(struct completion_frame, vectors) + (vectors + 1) * sizeof(struct iovec);
    uint64_t address = thread->registers.rsp - ARCH_RED_ZONE - size;
    uint64_t first_vector = address + offsetof(struct completion_frame, vectors);
    uint64_t stub = tracee->stub - COMPLETION_STUB_SIZE;
    struct syscall_query query = {(long)call->orig_rax, "its call", .unknown = UINT_MAX,
                                  .pc_after = stub + SYSCALL_INSTRUCTION_SIZE};
    struct error ignored;

    memcpy(&frame->vectors[vectors], ending, sizeof(ending));
    frame->extra = sizeof(frame->message) + vectors * sizeof(struct iovec);
    frame->message.msg_iov = (struct iovec *)first_vector;
    if (vectors)
        call->rsi = call->orig_rax == SYS_writev
                        ? first_vector
                        : address + offsetof(struct completion_frame, message);
    call->rsp = address;
    call->rip = query.pc_after;
    call->rax = (uint64_t)RESTART_UNLESS_HANDLED;
    /* Unlike tracee_write, process_vm_writev stops at a stack's guard page. */
    return tracee_judge(tracee, thread->tid, &query, 1, &ignored) == 0 &&
           process_vm_writev(thread->tid, &(struct iovec){frame, size}, 1,
                             &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size &&
           tracee_write(tracee, stub, completion_stub, COMPLETION_STUB_SIZE, &ignored) == 0;
}

bool completion_arrange(struct tracee *tracee, struct held_thread *thread)
{
    struct user_regs_struct call = thread->registers;
    int64_t result = (int64_t)call.rax;
    struct completion_frame frame = {result > 0 ? call.rax : 0, call.rsi, .rdx = call.rdx};
    bool is_connect = call.orig_rax == SYS_connect && result == -EINTR;
    size_t vectors = 0;
    struct error ignored;

    if (!is_connect && !(result > 0 && describe_rest(tracee, &call, &frame, &vectors) &&
                         is_blocking_stream(tracee, call.rdi)))
        return false;
    if (injection_find_room(tracee, thread->tid, &ignored) < 0 ||
        (is_connect &&
         call.rip == tracee->stub - COMPLETION_STUB_SIZE + SYSCALL_INSTRUCTION_SIZE) ||
        !divert(tracee, thread, &call, &frame, vectors))
        return false;
    thread->registers = call;
    return true;
}
