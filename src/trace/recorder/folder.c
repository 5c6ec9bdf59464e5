#include "trace/recorder/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/recorder/checksum.h"
#include "trace/recorder/metadata.h"

/* Readers pass over a hidden file. */
#define NEXT_METADATA ".metadata.new"

enum {
    MOST_CPUS = 1 << 13,
    MOST_LANES = 1 << 12, /* for each, since a program could write any times into its rings */
    LEADING_LANES = 2
};

static uint64_t in_pages(uint64_t size)
{
    return (size + PACKET_PAGE - 1) / PACKET_PAGE * PACKET_PAGE;
}

static int write_file(const struct folder *folder, const char *name, int flags,
                      const struct text *text)
{
    int fd = openat(folder->fd, name, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | flags, 0666);

    if (fd < 0)
        return -errno;

    int rc = write_fully(fd, text->data, text->length) < text->length ? -errno : 0;
    return close(fd) < 0 && rc == 0 ? -errno : rc;
}

/* What describes events goes to disk before they do. */
static int save_descriptions(struct folder *folder)
{
    const struct text *text = &folder->metadata;
    int rc = text->failed || folder->programs.failed ? -ENOMEM : 0;

    if (rc == 0 && folder->programs.length)
        rc = write_file(folder, EVENT_PROGRAMS_FILE, O_APPEND, &folder->programs);
    folder->size += folder->programs.length;
    folder->programs.length = 0;
    if (rc < 0 || text->length == folder->metadata_written)
        return rc;
    rc = write_file(folder, NEXT_METADATA, O_EXCL, text);
    if (rc == 0 && renameat(folder->fd, NEXT_METADATA, folder->fd, "metadata") < 0)
        rc = -errno;
    if (rc < 0)
        unlinkat(folder->fd, NEXT_METADATA, 0);
    folder->size += in_pages(text->length) - in_pages(folder->metadata_written);
    folder->metadata_written = text->length;
    return rc;
}

int folder_open(struct folder *folder, int parent, const char *path)
{
    if (mkdirat(parent, path, 0777) < 0 && errno != EEXIST)
        return -errno;
    folder->fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0)
        return -errno;
    folder->is_open = true;
    folder->size = 2 * (uint64_t)PACKET_PAGE; /* its own, and the last of EVENT_PROGRAMS_FILE */
    return save_descriptions(folder);
}

static int add_lane(const struct folder *folder, struct lanes *lanes, struct lane **out)
{
    size_t index = lanes->of_cpu.count;
    struct lane lane = {.stream.pending.is_page_aligned = true,
                        .file.generation = folder->generation,
                        .may_lead = index < LEADING_LANES,
                        .fd = -1};
    char *name = lane.file.name;
    char *end = name + sizeof(lane.file.name);

    if (index == MOST_LANES)
        return -ERANGE;
    name += snprintf(name, (size_t)(end - name), STREAM_FILE_PREFIX "%u",
                     (unsigned)(lanes - folder->cpus.items));
    if (index)
        name += snprintf(name, (size_t)(end - name), "_%u", (unsigned)index);
    if (folder->generation)
        snprintf(name, (size_t)(end - name), ".%" PRIu64, folder->generation);
    lane.stream.first_place = packet_first_place(lane.file.name);
    if (vector_push(&lanes->of_cpu, lane) < 0)
        return -ENOMEM;
    *out = &lanes->of_cpu.items[index];
    return 0;
}

/* The records of one firing stay together, so that a replay sees them as one. */
int folder_choose_lane(struct folder *folder, const struct event_thread *thread, uint64_t time,
                       struct lane **out)
{
    while (folder->cpus.count <= thread->cpu % MOST_CPUS)
        if (vector_push(&folder->cpus, (struct lanes){0}) < 0)
            return -ENOMEM;

    struct lanes *lanes = &folder->cpus.items[thread->cpu % MOST_CPUS];
    *out = NULL;
    for (size_t i = 0; i < lanes->of_cpu.count; i++) {
        const struct packet_header *header = &lanes->of_cpu.items[i].stream.header;

        if (header->end == time && header->thread.tid == thread->tid) {
            *out = &lanes->of_cpu.items[i];
            break;
        }
        if (!*out && header->end <= time)
            *out = &lanes->of_cpu.items[i];
    }
    return *out ? 0 : add_lane(folder, lanes, out);
}

static void close_lane(struct lane *lane)
{
    if (lane->fd >= 0)
        close(lane->fd);
    lane->fd = -1;
}

int folder_write(struct folder *folder, struct lane *lane)
{
    uint64_t before = lane->stream.written;
    int rc = lane->stream.pending.failed ? -ENOMEM : save_descriptions(folder);

    if (rc < 0 || !stream_ready(&lane->stream))
        return rc;
    if (lane->fd < 0)
        lane->fd =
            openat(folder->fd, lane->file.name,
                   O_WRONLY | O_CLOEXEC | (lane->exists ? O_NOFOLLOW : O_CREAT | O_EXCL), 0666);
    if (lane->fd < 0)
        return -errno;
    lane->exists = true;
    rc = stream_write(&lane->stream, lane->fd);
    folder->size += in_pages(lane->stream.written) - in_pages(before);
    if (!lane->may_lead) /* There may be more of these than a process has descriptors. */
        close_lane(lane);
    return rc;
}

int folder_flush(struct folder *folder)
{
    int rc = 0;

    for (size_t cpu = 0; cpu < folder->cpus.count; cpu++) {
        struct lanes *lanes = &folder->cpus.items[cpu];

        for (size_t i = 0; rc == 0 && i < lanes->of_cpu.count; i++) {
            stream_close(&lanes->of_cpu.items[i].stream);
            rc = folder_write(folder, &lanes->of_cpu.items[i]);
        }
    }
    return rc < 0 || !folder->is_open ? rc : save_descriptions(folder);
}

/* Returns -ENOMEM if a file could not be listed. */
static int retire_lanes(struct folder *folder)
{
    int rc = 0;

    for (size_t cpu = 0; cpu < folder->cpus.count; cpu++) {
        struct lanes *lanes = &folder->cpus.items[cpu];

        for (size_t i = 0; i < lanes->of_cpu.count; i++) {
            struct lane *lane = &lanes->of_cpu.items[i];

            lane->file.size = lane->stream.written;
            if (lane->exists && vector_push(&folder->ended, lane->file) < 0)
                rc = -ENOMEM;
            close_lane(lane);
            text_release(&lane->stream.pending);
        }
        vector_release(&lanes->of_cpu);
    }
    folder->cpus.count = 0;
    return rc;
}

int folder_end_generation(struct folder *folder)
{
    int rc = folder_flush(folder);

    folder->generation++;
    return rc < 0 ? rc : retire_lanes(folder);
}

int folder_delete(struct folder *folder, uint64_t generation)
{
    struct stream_file *files = folder->ended.items;
    size_t count = 0;

    for (; count < folder->ended.count && files[count].generation <= generation; count++) {
        if (unlinkat(folder->fd, files[count].name, 0) < 0 && errno != ENOENT)
            return -errno;
        folder->size -= in_pages(files[count].size);
    }
    folder->ended.count -= count;
    if (count)
        memmove(files, files + count, folder->ended.count * sizeof(*files));
    return 0;
}

int folder_finish(struct folder *folder)
{
    int rc = folder_end_generation(folder);

    for (size_t i = 0; rc == 0 && i < folder->ended.count; i++)
        metadata_write_stream(&folder->metadata, folder->ended.items[i].name,
                              folder->ended.items[i].size);
    return rc < 0 ? rc : save_descriptions(folder);
}

void folder_release(struct folder *folder)
{
    retire_lanes(folder);
    if (folder->is_open)
        close(folder->fd);
    vector_release(&folder->cpus);
    vector_release(&folder->ended);
    text_release(&folder->metadata);
    text_release(&folder->programs);
}
