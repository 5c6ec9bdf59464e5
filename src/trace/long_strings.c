#include "trace/long_strings.h"

#include <fcntl.h>
#include <unistd.h>

#include "trace/ctf/packets.h"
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
static uint64_t measure_range(const char *path, uint64_t start, uint64_t end)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char bytes[READ_SIZE];
    uint64_t longest = 0;
    uint64_t run = 0;

    for (ssize_t got = 1; fd >= 0 && start < end && got > 0; start += (uint64_t)got) {
        got = pread(fd, bytes, end - start < READ_SIZE ? end - start : READ_SIZE, (off_t)start);
        for (ssize_t at = 0; at < got; at += BLOCK) {
            const char *block = bytes + at;
            size_t size = got - at < BLOCK ? (size_t)(got - at) : BLOCK;
            size_t length = strnlen(block, size);

            run += length;
            longest = run > longest ? run : longest;
            if (length < size)
                run = (uint64_t)(block + size - 1 - (const char *)memrchr(block, '\0', size));
        }
    }
    if (fd >= 0)
        close(fd);
    return longest;
}

/* From the first packet that the window of time touches to the last. The rest stay unread. */
static uint64_t measure_window(struct trace *trace, struct ctf_file file)
{
    struct ctf_packets packets;
    const struct ctf_packet *packet = &packets.current;
    struct error ignored; /* the decoder stops there too, and reports it */
    uint64_t start = UINT64_MAX;

    ctf_packets_init(&packets, trace);
    for (file.next = 0; file.next < file.size && ctf_packets_peek(&packets, &file, &ignored) == 0 &&
                        packet->begin <= trace->end;
         file.next += packet->size)
        if (start == UINT64_MAX && packet->end >= trace->begin)
            start = file.next;
    ctf_packets_release(&packets);
    return measure_range(file.path, start, file.next);
}

uint64_t long_strings_measure(struct trace *trace)
{
    uint64_t longest = trace->largest_page;

    for (const struct ctf_file *file = trace->stream_files; file; file = file->earlier) {
        uint64_t run = trace->bounds[0] || trace->bounds[1]
                           ? measure_window(trace, *file)
                           : measure_range(file->path, 0, file->size);

        longest = run > longest ? run : longest;
    }
    return longest;
}
