/*
 * parts.c - strings and dynamic arrays. All of this may run in a signal handler.
 */
#include <dowse/tracepoint/support.h>

#include <errno.h>
#include <sys/mman.h>

static const char *or_null(const char *source)
{
    return source ? source : "(null)";
}

size_t dowse_tracepoint_measure(const char *source, size_t limit)
{
    return strnlen(or_null(source), limit - 1) + 1;
}

void dowse_tracepoint_copy(char *to, size_t size, const char *source)
{
    static const char mark[] = "...";
    size_t length = strnlen(or_null(source), size);
    size_t kept = length < size ? length : size - 1;

    memcpy(to, or_null(source), kept);
    to[kept] = '\0';
    if (kept < length && size >= sizeof(mark))
        memcpy(to + size - sizeof(mark), mark, sizeof(mark));
}

void dowse_tracepoint_copy_start(char *to, size_t length, const char *source)
{
    length = strnlen(source, length);
    memcpy(to, source, length);
    to[length] = '\0';
}

char *dowse_tracepoint_borrow(size_t size)
{
    int saved = errno;
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    errno = saved;
    return data == MAP_FAILED ? NULL : data;
}

void dowse_tracepoint_give_back(char *data, size_t size)
{
    int saved = errno;

    munmap(data, size);
    errno = saved;
}
