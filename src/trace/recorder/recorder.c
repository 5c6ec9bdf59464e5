#include "trace/recorder/recorder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "trace/recorder/folder.h"
#include "trace/recorder/metadata.h"

enum {
    WRITE_SIZE = 256 << 10,
    GENERATIONS = 16 /* that a recording of limited size keeps, and so loses one at a time */
};

/* One of the recording's two traces. */
struct part {
    struct event_sink base;
    struct recorder *recorder;
    struct folder folder;
    bool has_packets;
};

struct recorder {
    struct part events; /* first, since its sink stands for the recorder */
    struct part reads;
    char *path;
    struct utsname system;
    struct metadata_start start;
    uint64_t latest; /* the last event's time, or 0 */

    uint64_t size_limit;      /* or 0 */
    uint64_t generation_size; /* of the packets of the current one, written or not */
    uint64_t oldest;          /* the generation that is to be deleted next */
};

static struct part *part_of(struct event_sink *sink)
{
    return (struct part *)sink;
}

/* Deletes generations until there is room for `coming` bytes, or none is left but the current one.
 */
static int make_room(struct recorder *recorder, uint64_t coming)
{
    struct folder *events = &recorder->events.folder;
    struct folder *reads = &recorder->reads.folder;
    int rc = 0;

    for (; rc == 0 && recorder->oldest < events->generation &&
           events->size + reads->size + coming > recorder->size_limit;
         recorder->oldest++) {
        rc = folder_delete(events, recorder->oldest);
        if (rc == 0)
            rc = folder_delete(reads, recorder->oldest);
    }
    return rc;
}

/* Room for the new generation is made at its start, so the limit holds at every moment. */
static int start_generation(struct recorder *recorder)
{
    int rc = folder_end_generation(&recorder->events.folder);

    if (rc == 0)
        rc = folder_end_generation(&recorder->reads.folder);
    recorder->generation_size = 0;
    return rc < 0 ? rc
                  : make_room(recorder,
                              recorder->size_limit / GENERATIONS + 2 * (uint64_t)PACKET_PAGE);
}

static int choose_lane(struct part *part, const struct event_thread *thread, uint64_t time,
                       struct lane **out)
{
    struct recorder *recorder = part->recorder;
    bool is_full =
        recorder->size_limit && recorder->generation_size >= recorder->size_limit / GENERATIONS;
    int rc = is_full ? start_generation(recorder) : 0;

    return rc < 0 ? rc : folder_choose_lane(&part->folder, thread, time, out);
}

/* `before` is how much the lane had pending before it was added to. */
static int settle(struct part *part, struct lane *lane, size_t before)
{
    struct recorder *recorder = part->recorder;

    part->has_packets = true;
    recorder->generation_size += lane->stream.pending.length - before;
    if (recorder->latest < lane->stream.header.end)
        recorder->latest = lane->stream.header.end;
    if (!lane->stream.pending.failed && stream_ready(&lane->stream) < WRITE_SIZE)
        return 0;
    return folder_write(&part->folder, lane);
}

static int discard(struct event_sink *sink, uint64_t count)
{
    struct recorder *recorder = part_of(sink)->recorder;
    struct lane *lane;

    if (!recorder->latest)
        event_clock_offset(&recorder->latest);

    int rc = choose_lane(part_of(sink), &(struct event_thread){0}, UINT64_MAX, &lane);
    if (rc < 0)
        return rc;

    size_t before = lane->stream.pending.length;
    stream_discard(&lane->stream, count, recorder->latest);
    return settle(part_of(sink), lane, before);
}

static int write_event(struct event_sink *sink, const struct recorded_event *event)
{
    struct lane *lane;
    int rc = choose_lane(part_of(sink), &event->thread, event->time, &lane);

    if (rc < 0)
        return rc == -ERANGE ? discard(sink, 1) : rc;
    if (event->size > PACKET_MOST_BYTES - 2 * PACKET_PAGE - EVENT_HEADER_SIZE)
        return -EMSGSIZE;

    size_t before = lane->stream.pending.length;
    stream_add(&lane->stream, event);
    return settle(part_of(sink), lane, before);
}

static int copy(struct event_sink *sink, struct event_run *run, const struct event_copy *by_id,
                size_t id_count)
{
    struct lane *lane;

    if (run->size < EVENT_HEADER_SIZE)
        return 0;

    int rc =
        choose_lane(part_of(sink), run->thread, packet_event_time(run->bytes, run->time), &lane);
    if (rc < 0)
        return rc == -ERANGE ? 0 : rc;

    size_t before = lane->stream.pending.length;
    stream_copy(&lane->stream, run, by_id, id_count, lane->may_lead);
    return lane->stream.pending.length == before && !lane->stream.pending.failed
               ? 0
               : settle(part_of(sink), lane, before);
}

static int flush(struct event_sink *sink)
{
    struct recorder *recorder = part_of(sink)->recorder;
    int rc = folder_flush(&recorder->reads.folder);

    if (rc == 0)
        rc = folder_flush(&recorder->events.folder);
    return rc == 0 && recorder->size_limit ? make_room(recorder, 0) : rc;
}

static int plan(struct event_sink *sink, const struct event_plan *plan)
{
    struct recorder *recorder = part_of(sink)->recorder;

    recorder->start.strsize = plan->strsize;
    recorder->size_limit = plan->size_limit;
    return 0;
}

static int begin(struct event_sink *sink, int target)
{
    struct recorder *recorder = part_of(sink)->recorder;
    char *path = recorder->path;
    uint64_t now;

    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/')) && slash[1];) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    uname(&recorder->system);
    recorder->start.host = recorder->system.nodename;
    recorder->start.target = target;
    recorder->start.clock_offset = event_clock_offset(&now);
    metadata_write_start(&recorder->events.folder.metadata, &recorder->start);
    return folder_open(&recorder->events.folder, AT_FDCWD, path);
}

static int declare(struct event_sink *sink, const struct event_class *class)
{
    if (class->id >= EVENT_ID_OF_PACKET)
        return -EOVERFLOW;
    metadata_write_class(&part_of(sink)->folder.metadata, class);
    return 0;
}

static int describe(struct event_sink *sink, const char *lines, size_t size)
{
    text_append(&part_of(sink)->folder.programs, lines, size);
    return 0;
}

static int open_reads(struct event_sink *sink, struct event_sink **out)
{
    static const struct event_sink_operations operations = {
        .declare = declare, .write = write_event, .copy = copy, .describe = describe};
    struct recorder *recorder = part_of(sink)->recorder;
    struct part *reads = &recorder->reads;

    reads->base.operations = &operations;
    reads->recorder = recorder;
    *out = &reads->base;
    metadata_write_start(&reads->folder.metadata, &recorder->start);

    int rc = folder_open(&reads->folder, recorder->events.folder.fd, EVENT_READS_FOLDER);
    if (rc == 0)
        metadata_write_reads(&recorder->events.folder.metadata);
    return rc;
}

/* A trace with no event still gets a stream, which shows that it was closed. */
static int give_stream(struct part *part)
{
    if (!part->folder.is_open)
        return 0;

    bool has_stream = part->recorder->size_limit ? part->folder.cpus.count : part->has_packets;
    return has_stream ? 0 : discard(&part->base, 0);
}

static int end(struct event_sink *sink)
{
    struct recorder *recorder = part_of(sink)->recorder;

    recorder->generation_size = 0;

    int rc = give_stream(&recorder->events);
    if (rc == 0)
        rc = give_stream(&recorder->reads);
    if (rc == 0)
        rc = flush(sink);
    if (rc == 0 && recorder->size_limit) /* for the sizes that the metadata gains */
        rc = make_room(recorder, 2 * (uint64_t)PACKET_PAGE);
    recorder->size_limit = 0;
    if (rc == 0 && recorder->reads.folder.is_open)
        rc = folder_finish(&recorder->reads.folder);
    return rc < 0 ? rc : folder_finish(&recorder->events.folder);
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
    static const struct event_sink_operations operations = {
        begin, declare, write_event, discard, flush, end, copy, plan, .open_reads = open_reads};
    int rc = require_empty(path, err);

    if (rc < 0)
        return rc;

    struct recorder *recorder = calloc(1, sizeof(*recorder));
    if (!recorder || !(recorder->path = strdup(path))) {
        free(recorder);
        return error_no_memory(err);
    }
    recorder->events.base.operations = &operations;
    recorder->events.recorder = recorder;
    *out = &recorder->events.base;
    return 0;
}

void recorder_destroy(struct event_sink *sink)
{
    struct recorder *recorder = (struct recorder *)sink;

    if (!recorder)
        return;
    folder_release(&recorder->events.folder);
    folder_release(&recorder->reads.folder);
    free(recorder->path);
    free(recorder);
}
