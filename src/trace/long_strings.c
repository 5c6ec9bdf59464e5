#include "trace/long_strings.h"

#include <fcntl.h>
#include <unistd.h>

#include "trace/foreign.h"

enum {
    BLOCK = 1024,
    READ_SIZE = 64 * BLOCK
};

static bool has_open_string(const struct shape *shape)
{
    for (size_t i = 0; i < shape->part_count; i++)
        if (has_open_string(shape->parts[i]))
            return true;
    return shape->kind == SHAPE_STRING && !shape->length;
}

bool long_strings_may_be_in(const struct trace_class *class)
{
    return class->origin == TRACE_FOREIGN &&
           has_open_string(&((const struct foreign_class *)class)->members);
}

/* Only the ends of a block are looked at, unless it has no NUL. Errors are left to the decoder. */
static uint64_t measure_file(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char bytes[READ_SIZE];
    uint64_t longest = 0;
    uint64_t run = 0;

    for (ssize_t got; fd >= 0 && (got = read(fd, bytes, sizeof(bytes))) > 0;) {
        for (const char *block = bytes; block < bytes + got; block += BLOCK) {
            size_t size = bytes + got - block < BLOCK ? (size_t)(bytes + got - block) : BLOCK;
            size_t start = strnlen(block, size);

            run += start;
            longest = run > longest ? run : longest;
            if (start < size)
                run = (uint64_t)(block + size - 1 - (const char *)memrchr(block, '\0', size));
        }
    }
    if (fd >= 0)
        close(fd);
    return longest;
}

uint64_t long_strings_measure(const struct trace *trace)
{
    uint64_t longest = 0;

    for (const struct trace_path *file = trace->stream_files; file; file = file->next) {
        uint64_t run = measure_file(file->path);

        longest = run > longest ? run : longest;
    }
    return longest;
}
