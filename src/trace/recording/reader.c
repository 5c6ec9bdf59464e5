#include "trace/recording/reader.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/recorder/checksum.h"
#include "trace/recorder/metadata.h"
#include "trace/recorder/stream.h"
#include "trace/recorder/tracepoints.h"
#include "trace/recording/reader_class.h"

enum {
    READ_SIZE = 64 << 10,
    MOST_METADATA = 1 << 30,
    FIRST_FORMAT_CPUS = 1 << 13 /* higher numbers shared the files of lower ones */
};

/* What a recording's streams share. */
struct recording {
    struct trace *trace;
    const char *path;
    struct reader_class *classes;
    size_t first_class; /* its index in the trace */
    size_t class_count;
    int64_t clock_offset;
    int version;
};

/* In format 1. */
struct __attribute__((packed)) first_packet_header {
    uint32_t magic, checksum;
    uint64_t begin, end;
    uint32_t content_bits, packet_bits;
    uint64_t discarded;
    uint32_t cpu, pid, tid;
    char execname[EVENT_EXECNAME_SIZE];
};

struct reader {
    struct trace_source base;
    struct recording recording;
    const char *path;
    int fd;
    uint32_t first_place;
    uint32_t cpu;      /* by the file's name */
    uint64_t size;     /* when it was opened */
    bool is_surplus;   /* the recording was closed, and its metadata does not list the file */
    uint64_t promised; /* the file's size by the metadata; 0 if it does not say */

    struct text window; /* part of the file */
    uint64_t window_offset;
    size_t next_packet; /* in the window */
    bool is_cut;        /* within this packet's content */
    bool has_sought;    /* the beginning of the trace's window of time */

    struct packet_header previous;
    struct event_thread thread;
    struct text scratch;
};

static int damaged(const struct reader *reader, size_t at, const char *why, struct error *err)
{
    return error_set(err, -EBADMSG, "%s is damaged at offset %" PRIu64 ": %s", reader->path,
                     reader->window_offset + at, why);
}

static int cut_short(const struct reader *reader, struct error *err)
{
    return error_set(err, -EBADMSG, "%s is cut short at offset %" PRIu64, reader->path,
                     reader->window_offset + reader->window.length);
}

/*
 * Brings `size` bytes of the next packet into the window, or as many as the file has. The window
 * always starts at a page of the file.
 */
static int fill_window(struct reader *reader, size_t size, struct error *err)
{
    struct text *window = &reader->window;
    size_t passed = reader->next_packet - reader->next_packet % PACKET_PAGE;

    if (window->length - reader->next_packet >= size)
        return 0;
    window->length -= passed;
    if (window->length)
        memmove(window->data, window->data + passed, window->length);
    reader->window_offset += passed;
    reader->next_packet -= passed;
    for (ssize_t got = 1; got != 0 && window->length - reader->next_packet < size;) {
        char *room = text_extend(window, READ_SIZE);

        if (!room)
            return error_no_memory(err);
        got = read(reader->fd, room, READ_SIZE);
        window->length -= READ_SIZE - (got < 0 ? 0 : (size_t)got);
        if (got < 0 && errno != EINTR)
            return error_errno(err, "cannot read %s", reader->path);
    }
    return 0;
}

static int64_t date_of(const struct reader *reader, uint64_t clock)
{
    return (int64_t)(clock + (uint64_t)reader->recording.clock_offset);
}

static void enter_packet(struct reader *reader, const struct packet_header *header)
{
    struct trace *trace = reader->recording.trace;

    reader->base.run.clock = header->begin;
    reader->thread = header->thread;
    reader->thread.execname[EVENT_EXECNAME_SIZE - 1] = '\0';
    reader->base.event = (struct trace_event){.pid = reader->thread.pid,
                                              .tid = reader->thread.tid,
                                              .cpu = reader->thread.cpu,
                                              .serial = reader->thread.serial,
                                              .execname = reader->thread.execname};
    if (header->discarded > reader->previous.discarded &&
        date_of(reader, header->end) >= trace->begin)
        trace->losses.events += header->discarded - reader->previous.discarded;
    reader->previous = *header;
    trace->bytes_read += header->packet_bits / 8;
}

static uint32_t place_of(const struct reader *reader, uint64_t offset)
{
    return reader->first_place + (uint32_t)offset;
}

static size_t header_size(const struct reader *reader)
{
    return reader->recording.version > 1 ? sizeof(struct packet_header)
                                         : sizeof(struct first_packet_header);
}

/* `bytes` are those at `offset` in the file. */
static void read_header(const struct reader *reader, const char *bytes, uint64_t offset,
                        struct packet_header *header)
{
    struct first_packet_header old;

    if (reader->recording.version > 1) {
        memcpy(header, bytes, sizeof(*header));
        return;
    }
    memcpy(&old, bytes, sizeof(old));
    *header = (struct packet_header){old.magic,
                                     old.checksum,
                                     place_of(reader, offset),
                                     {.cpu = old.cpu, .pid = old.pid, .tid = old.tid},
                                     old.begin,
                                     old.end,
                                     old.content_bits,
                                     old.packet_bits,
                                     old.discarded};
    memcpy(header->thread.execname, old.execname, sizeof(old.execname));
}

/* Whether a sound packet starts the page, and all its events are before the trace's window. */
static bool is_early_page(const struct reader *reader, uint64_t page, struct packet_header *header)
{
    char bytes[PACKET_PAGE];
    uint64_t offset = page * PACKET_PAGE;

    if (pread(reader->fd, bytes, sizeof(bytes), (off_t)offset) != sizeof(bytes))
        return false;
    read_header(reader, bytes, offset, header);

    size_t content = header->content_bits / 8;
    return header->magic == PACKET_MAGIC && header->place == place_of(reader, offset) &&
           content >= header_size(reader) && content <= sizeof(bytes) &&
           packet_checksum(bytes, content) == header->checksum &&
           date_of(reader, header->end) < reader->recording.trace->begin;
}

/* Time never goes back in a file, and nearly every page starts with a packet, so this bisects. */
static void seek_window(struct reader *reader)
{
    const uint64_t current = (reader->window_offset + reader->next_packet) / PACKET_PAGE;
    struct packet_header found = {0};
    uint64_t early = current;

    reader->has_sought = true;
    for (uint64_t late = reader->size / PACKET_PAGE; late > early + 1;) {
        uint64_t middle = early + (late - early) / 2;
        struct packet_header header;

        if (is_early_page(reader, middle, &header)) {
            early = middle;
            found = header;
        } else {
            late = middle;
        }
    }
    if (early == current || lseek(reader->fd, (off_t)(early * PACKET_PAGE), SEEK_SET) < 0)
        return;
    reader->recording.trace->bytes_read += (early - current) * PACKET_PAGE;
    reader->previous = (struct packet_header){.discarded = found.discarded};
    reader->window_offset = early * PACKET_PAGE;
    reader->window.length = reader->next_packet = 0;
}

/* Format 1 does not give a packet's place, but its time and its CPU tell most of that. */
static bool is_in_place(const struct reader *reader, const struct packet_header *header,
                        uint64_t offset)
{
    if (reader->recording.version > 1)
        return header->place == place_of(reader, offset);
    if (header->begin < reader->previous.end)
        return false;
    return header->content_bits / 8 == header_size(reader) ||
           (header->thread.cpu % FIRST_FORMAT_CPUS == reader->cpu &&
            (header->begin != reader->previous.begin ||
             header->checksum != reader->previous.checksum));
}

/* Returns 1, or 0 at the end of the file. */
__attribute__((noinline)) static int next_packet(struct reader *reader, struct error *err)
{
    struct packet_header header;
    size_t head = header_size(reader);

    if (reader->recording.trace->begin != INT64_MIN && !reader->has_sought && !reader->is_cut)
        seek_window(reader);

    uint64_t offset = reader->window_offset + reader->next_packet;
    int rc = reader->is_cut ? cut_short(reader, err) : fill_window(reader, head, err);
    size_t available = reader->window.length - reader->next_packet;

    if (rc < 0)
        return rc;
    if (available == 0 && offset >= reader->promised)
        return 0;
    if (reader->is_surplus || (reader->promised && offset >= reader->promised))
        return damaged(reader, reader->next_packet, "the recording did not write what is there",
                       err);
    if (available < head)
        return cut_short(reader, err);
    read_header(reader, reader->window.data + reader->next_packet, offset, &header);

    size_t content = header.content_bits / 8;
    size_t size = header.packet_bits / 8;
    if (header.magic != PACKET_MAGIC || content < head || size < content ||
        size > PACKET_MOST_BYTES)
        return damaged(reader, reader->next_packet, "no packet starts there", err);
    rc = fill_window(reader, size, err);
    if (rc < 0)
        return rc;

    size_t start = reader->next_packet;
    available = reader->window.length - start;
    if (available >= content &&
        packet_checksum(reader->window.data + start, content) != header.checksum)
        return damaged(reader, start, "the packet there fails its checksum", err);
    if (!is_in_place(reader, &header, offset))
        return damaged(reader, start, "the packet there belongs elsewhere", err);
    reader->is_cut = available < size;
    reader->base.run.next = reader->window.data + start + head;
    reader->base.run.end =
        reader->window.data + start + (available < content ? available : content);
    reader->next_packet += reader->is_cut ? 0 : size;
    enter_packet(reader, &header);
    return 1;
}

static int refuse_event(const struct reader *reader, const char *why, struct error *err)
{
    size_t at = (size_t)(reader->base.run.next - reader->window.data);

    return reader->is_cut ? cut_short(reader, err) : damaged(reader, at, why, err);
}

static int next(struct trace_source *source, struct error *err)
{
    struct reader *reader = (struct reader *)source;
    struct trace_run *run = &source->run;

    while (run->next == run->end) {
        int rc = next_packet(reader, err);

        if (rc <= 0)
            return rc;
    }

    size_t available = (size_t)(run->end - run->next);
    if (available < EVENT_HEADER_SIZE)
        return refuse_event(reader, "an event overruns its packet", err);

    uint32_t id = packet_event_id(run->next);
    if (id >= run->class_count)
        return refuse_event(reader, "the metadata lacks the event there", err);

    struct reader_class *class = &reader->recording.classes[id];
    source->packed = run->next + EVENT_HEADER_SIZE;
    available -= EVENT_HEADER_SIZE;

    size_t size =
        class->varies ? reader_class_measure(class, source->packed, available) : class->fixed_size;
    if (size > available)
        return refuse_event(reader, "an event overruns its packet", err);
    run->clock = packet_event_time(run->next, run->clock);
    run->next = source->packed + size;
    source->event.class = &class->base;
    source->event.time = date_of(reader, run->clock);
    return 1;
}

static const uint8_t *load(struct trace_source *source, uint8_t *buffer)
{
    const struct reader_class *class = (const struct reader_class *)source->event.class;
    const char *payload = source->packed;

    return class->varies ? reader_class_load(class, payload, buffer) : (const uint8_t *)payload;
}

static void visit(struct trace_source *source, trace_visitor *visitor, void *context)
{
    const struct reader_class *class = (const struct reader_class *)source->event.class;

    recorded_fields_visit(class->base.fields, class->base.field_count, source->packed, visitor,
                          context);
}

static bool print(struct trace_source *source, struct text *out)
{
    const struct reader_class *class = (const struct reader_class *)source->event.class;
    struct reader *reader = (struct reader *)source;

    if (class->base.printer)
        tracepoint_print(class->base.printer, source->packed,
                         class->varies ? &reader->scratch : NULL, out);
    return class->base.printer;
}

static void destroy(struct trace_source *source)
{
    struct reader *reader = (struct reader *)source;

    close(reader->fd);
    text_release(&reader->window);
    text_release(&reader->scratch);
}

static uint64_t promised_size(const struct metadata *metadata, const char *name)
{
    for (size_t i = 0; i < metadata->streams.count; i++)
        if (strcmp(metadata->streams.items[i].file, name) == 0)
            return metadata->streams.items[i].size;
    return 0;
}

/* A file that will not open is damage: the others are still read. */
static int add_reader(const struct recording *recording, const struct metadata *metadata,
                      const char *name, struct error *err)
{
    uint64_t promised = promised_size(metadata, name);
    static const struct trace_source_operations operations = {
        .next = next, .load = load, .visit = visit, .destroy = destroy, .print = print};
    struct trace *trace = recording->trace;
    struct reader *reader = arena_alloc(&trace->arena, sizeof(*reader));
    const char *path = arena_printf(&trace->arena, "%s/%s", recording->path, name);
    struct stat status;

    if (!reader || !path)
        return error_no_memory(err);
    *reader = (struct reader){.base.operations = &operations,
                              .base.run.first_class = recording->first_class,
                              .base.run.class_count = recording->class_count,
                              .recording = *recording,
                              .path = path,
                              .window.is_page_aligned = true,
                              .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
                              .first_place = packet_first_place(name),
                              .cpu = (uint32_t)strtoul(name + strlen(STREAM_FILE_PREFIX), NULL, 10),
                              .is_surplus = metadata->streams.count && !promised,
                              .promised = promised};
    if (reader->fd < 0 && errno == ENOENT && !promised) /* A running recorder has dropped it. */
        return 0;
    if (reader->fd < 0) {
        trace_note_damage(trace, error_errno(err, "cannot read %s", path), err);
        return 0;
    }
    if (fstat(reader->fd, &status) == 0)
        trace->bytes += reader->size = (uint64_t)status.st_size;
    return trace_add_source(trace, &reader->base) < 0 ? error_no_memory(err) : 0;
}

static int is_stream(const struct dirent *entry)
{
    return strncmp(entry->d_name, STREAM_FILE_PREFIX, strlen(STREAM_FILE_PREFIX)) == 0;
}

/* The files that are there, then those that the metadata names and are not. */
static int add_streams(const struct recording *recording, const struct metadata *metadata,
                       struct error *err)
{
    struct arena *arena = &recording->trace->arena;
    struct dirent **entries;
    int count = scandir(recording->path, &entries, is_stream, versionsort);
    int rc = 0;

    if (count < 0)
        return error_errno(err, "cannot read %s", recording->path);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;

        if (rc == 0)
            rc = add_reader(recording, metadata, name, err);
        free(entries[i]);
    }
    free((void *)entries);
    for (size_t i = 0; rc == 0 && i < metadata->streams.count; i++) {
        const char *path =
            arena_printf(arena, "%s/%s", recording->path, metadata->streams.items[i].file);

        if (!path)
            rc = error_no_memory(err);
        else if (access(path, F_OK) < 0)
            trace_note_damage(recording->trace, error_errno(err, "cannot read %s", path), err);
    }
    return rc;
}

static int add_classes(struct recording *recording, const struct metadata *metadata)
{
    struct trace *trace = recording->trace;

    recording->version = metadata->version;
    recording->clock_offset = metadata->start.clock_offset;
    recording->first_class = trace->classes.count;
    recording->class_count = metadata->classes.count;
    recording->classes =
        arena_array(&trace->arena, metadata->classes.count + 1, sizeof(*recording->classes));
    if (!recording->classes)
        return -ENOMEM;
    for (size_t i = 0; i < metadata->classes.count; i++) {
        if (reader_class_init(&recording->classes[i], &metadata->classes.items[i],
                              recording->clock_offset, &trace->arena) < 0 ||
            trace_add_class(trace, &recording->classes[i].base) < 0)
            return -ENOMEM;
        recording->classes[i].base.family = recording->classes;
        recording->classes[i].base.host = metadata->start.host;
    }
    return 0;
}

/* What comes before any damage is kept. */
static int read_metadata(struct trace *trace, const char *folder, struct metadata *metadata,
                         struct error *err)
{
    const char *path = arena_printf(&trace->arena, "%s/metadata", folder);
    struct text text = {0};
    int rc = path ? text_read_file(&text, path, MOST_METADATA) : -ENOMEM;

    if (rc < 0) {
        error_format(err, "cannot read the metadata of %s: %s", folder, strerror(-rc));
    } else {
        rc = metadata_parse(text.data, text.length, &trace->arena, metadata, err);
        if (rc < 0)
            error_prefix(err, "%s", path);
    }
    text_release(&text);
    if (rc != -EBADMSG)
        return rc;
    trace_note_damage(trace, rc, err);
    return 0;
}

static int note_recording(const struct recording *recording, const struct metadata *metadata)
{
    struct trace *trace = recording->trace;
    const struct trace_path reads = {
        arena_printf(&trace->arena, "%s/" EVENT_READS_FOLDER, recording->path), trace->reads,
        recording->classes};

    if (trace_add_target(trace, metadata->start.target) < 0)
        return -ENOMEM;
    if (!trace->recordings++ && metadata->version > 1)
        trace->time_origin = metadata->start.clock_offset;
    if (trace->strsize < metadata->start.strsize)
        trace->strsize = metadata->start.strsize;
    trace->is_unfinished |= metadata->streams.count == 0;
    if (!metadata->has_reads)
        return 0;
    trace->reads = arena_copy(&trace->arena, &reads, sizeof(reads));
    return trace->reads && reads.path ? 0 : -ENOMEM;
}

int reader_open(struct trace *trace, const char *path, struct error *err)
{
    struct recording recording = {.trace = trace, .path = path};
    struct metadata metadata = {0};
    int rc = read_metadata(trace, path, &metadata, err);

    if (rc == 0 && add_classes(&recording, &metadata) < 0)
        rc = error_no_memory(err);
    if (rc == 0)
        rc = add_streams(&recording, &metadata, err);
    if (rc == 0 && note_recording(&recording, &metadata) < 0)
        rc = error_no_memory(err);
    metadata_release(&metadata);
    return rc;
}
