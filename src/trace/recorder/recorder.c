#include "trace/recorder/recorder.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/recorder/metadata.h"
#include "trace/recorder/stream.h"

/* Readers pass over a hidden file. */
#define NEXT_METADATA ".metadata.new"

enum {
    WRITE_SIZE = 256 << 10,
    MOST_CPUS = 1 << 13,
    LANES = 32,
    LEADING_LANES = 2,
    NAME_SIZE = 32
};

/*
 * Time may not go back in a file, yet one thread's events are copied ahead of the other threads'.
 * So a CPU may need several files. Only its first few take events ahead of time; the rest are for
 * threads that were held up inside a firing.
 */
struct lane {
    struct stream stream;
    int fd; /* -1 until the first write */
};

struct recorder {
    struct event_sink base;
    char *path;
    int folder;
    struct text metadata;
    size_t metadata_written;
    VECTOR(struct lane) lanes; /* LANES for each CPU */
    uint64_t latest;           /* the last event's time, or 0 */
};

static int save_metadata(struct recorder *recorder)
{
    const struct text *text = &recorder->metadata;
    int folder = recorder->folder;

    if (text->failed)
        return -ENOMEM;
    if (text->length == recorder->metadata_written)
        return 0;

    int fd = openat(folder, NEXT_METADATA, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return -errno;

    int rc = write_fully(fd, text->data, text->length) < text->length ? -errno : 0;
    if (close(fd) < 0 && rc == 0)
        rc = -errno;
    if (rc == 0 && renameat(folder, NEXT_METADATA, folder, "metadata") < 0)
        rc = -errno;
    if (rc < 0)
        unlinkat(folder, NEXT_METADATA, 0);
    recorder->metadata_written = text->length;
    return rc;
}

static const char *name_lane(const struct recorder *recorder, const struct lane *lane,
                             char name[NAME_SIZE])
{
    unsigned index = (unsigned)(lane - recorder->lanes.items);

    if (index % LANES)
        snprintf(name, NAME_SIZE, STREAM_FILE_PREFIX "%u_%u", index / LANES, index % LANES);
    else
        snprintf(name, NAME_SIZE, STREAM_FILE_PREFIX "%u", index / LANES);
    return name;
}

/* Writes the lane's whole packets, if they come to `least` bytes. */
static int write_packets(struct recorder *recorder, struct lane *lane, size_t least)
{
    char name[NAME_SIZE];

    if (lane->stream.pending.failed)
        return -ENOMEM;
    if (stream_ready(&lane->stream) < least)
        return 0;

    int rc = save_metadata(recorder);
    if (rc < 0)
        return rc;
    if (lane->fd < 0)
        lane->fd = openat(recorder->folder, name_lane(recorder, lane, name),
                          O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return lane->fd < 0 ? -errno : stream_write(&lane->stream, lane->fd);
}

/* The records of one firing stay together, so that a replay sees them as one. */
static struct lane *choose_lane(struct recorder *recorder, const struct event_thread *thread,
                                uint64_t time)
{
    size_t first = (size_t)(thread->cpu % MOST_CPUS) * LANES;

    while (recorder->lanes.count < first + LANES)
        if (vector_push(&recorder->lanes,
                        (struct lane){.stream.pending.is_page_aligned = true, .fd = -1}) < 0)
            return NULL;

    struct lane *lanes = &recorder->lanes.items[first];
    struct lane *chosen = NULL;
    for (int i = 0; i < LANES; i++) {
        const struct packet_header *header = &lanes[i].stream.header;

        if (header->end == time && header->thread.tid == thread->tid)
            return &lanes[i];
        if (!chosen && header->end <= time)
            chosen = &lanes[i];
        if (!header->end) /* This lane is unused, and so are the rest. */
            break;
    }
    return chosen ?: &lanes[LANES - 1];
}

static int settle(struct recorder *recorder, struct lane *lane)
{
    if (recorder->latest < lane->stream.header.end)
        recorder->latest = lane->stream.header.end;
    return write_packets(recorder, lane, WRITE_SIZE);
}

static int write_event(struct event_sink *sink, const struct recorded_event *event)
{
    struct recorder *recorder = (struct recorder *)sink;
    struct lane *lane = choose_lane(recorder, &event->thread, event->time);

    if (!lane)
        return -ENOMEM;
    if (event->size > PACKET_MOST_BYTES - 2 * PACKET_PAGE - EVENT_HEADER_SIZE)
        return -EMSGSIZE;
    stream_add(&lane->stream, event);
    return settle(recorder, lane);
}

static int copy(struct event_sink *sink, struct event_run *run, const struct event_copy *by_id,
                size_t id_count)
{
    struct recorder *recorder = (struct recorder *)sink;

    if (run->size < EVENT_HEADER_SIZE)
        return 0;

    struct lane *lane =
        choose_lane(recorder, run->thread, packet_event_time(run->bytes, run->time));
    if (!lane)
        return -ENOMEM;
    stream_copy(&lane->stream, run, by_id, id_count,
                (lane - recorder->lanes.items) % LANES < LEADING_LANES);
    return settle(recorder, lane);
}

static int discard(struct event_sink *sink, uint64_t count)
{
    struct recorder *recorder = (struct recorder *)sink;

    if (!choose_lane(recorder, &(struct event_thread){0}, 0))
        return -ENOMEM;
    if (!recorder->latest)
        event_clock_offset(&recorder->latest);
    stream_discard(&recorder->lanes.items[0].stream, count, recorder->latest);
    return 0;
}

static int flush(struct event_sink *sink)
{
    struct recorder *recorder = (struct recorder *)sink;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < recorder->lanes.count; i++) {
        stream_close(&recorder->lanes.items[i].stream);
        rc = write_packets(recorder, &recorder->lanes.items[i], 1);
    }
    return rc < 0 ? rc : save_metadata(recorder);
}

/* With its parents. Returns -1 and sets errno on failure. */
static int make_folder(char *path)
{
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    return mkdir(path, 0777) < 0 && errno != EEXIST ? -1 : 0;
}

static int begin(struct event_sink *sink, int target)
{
    struct recorder *recorder = (struct recorder *)sink;
    uint64_t now;

    if (make_folder(recorder->path) < 0)
        return -errno;
    recorder->folder = open(recorder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (recorder->folder < 0)
        return -errno;
    metadata_write_start(&recorder->metadata, target, event_clock_offset(&now));
    return 0;
}

static int declare(struct event_sink *sink, const struct event_class *class)
{
    if (class->id >= EVENT_ID_OF_PACKET)
        return -EOVERFLOW;
    metadata_write_class(&((struct recorder *)sink)->metadata, class);
    return 0;
}

/* A trace with no event still gets a stream, as some readers insist on one. */
static int end(struct event_sink *sink)
{
    struct recorder *recorder = (struct recorder *)sink;
    int rc = recorder->latest ? 0 : discard(sink, 0);

    if (rc == 0)
        rc = flush(sink);
    if (rc < 0)
        return rc;
    for (size_t i = 0; i < recorder->lanes.count; i++) {
        const struct lane *lane = &recorder->lanes.items[i];
        char name[NAME_SIZE];

        if (lane->stream.written)
            metadata_write_stream(&recorder->metadata, name_lane(recorder, lane, name),
                                  lane->stream.written);
    }
    return save_metadata(recorder);
}

static int require_empty(const char *path, struct error *err)
{
    DIR *folder = opendir(path);
    const struct dirent *entry;

    if (!folder)
        return errno == ENOENT ? 0 : error_errno(err, "cannot record into %s", path);
    do
        entry = readdir(folder);
    while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
    closedir(folder);
    return entry ? error_set(err, -ENOTEMPTY, "cannot record into %s: it is not empty", path) : 0;
}

int recorder_create(const char *path, struct event_sink **out, struct error *err)
{
    static const struct event_sink_operations operations = {begin, declare, write_event, discard,
                                                            flush, end,     copy};
    int rc = require_empty(path, err);

    if (rc < 0)
        return rc;

    struct recorder *recorder = calloc(1, sizeof(*recorder));
    if (!recorder || !(recorder->path = strdup(path))) {
        free(recorder);
        return error_no_memory(err);
    }
    recorder->base.operations = &operations;
    recorder->folder = -1;
    *out = &recorder->base;
    return 0;
}

void recorder_destroy(struct event_sink *sink)
{
    struct recorder *recorder = (struct recorder *)sink;

    if (!recorder)
        return;
    for (size_t i = 0; i < recorder->lanes.count; i++) {
        if (recorder->lanes.items[i].fd >= 0)
            close(recorder->lanes.items[i].fd);
        text_release(&recorder->lanes.items[i].stream.pending);
    }
    if (recorder->folder >= 0)
        close(recorder->folder);
    vector_release(&recorder->lanes);
    text_release(&recorder->metadata);
    free(recorder->path);
    free(recorder);
}
