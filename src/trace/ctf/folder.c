#include "trace/ctf/folder.h"

#include <dirent.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "trace/ctf/metadata_file.h"
#include "trace/ctf/stream.h"
#include "trace/recorder/metadata.h"
#include "trace/recording/reader.h"

enum {
    MOST_METADATA_BYTES = 1 << 30
};

/* Sets NULL if the metadata is too damaged for any stream to be read. */
static int parse_layout(struct trace *trace, const char *path, struct text *text,
                        struct ctf_layout **out, struct error *err)
{
    struct ctf_metadata metadata = {.arena = &trace->arena};
    int rc = ctf_metadata_parse(&metadata, path, text, err);
    bool is_usable = rc == 0;

    if (rc == -EBADMSG)
        trace_note_damage(trace, rc, err);
    for (size_t i = 0; i < metadata.stream_classes.count; i++)
        is_usable |= metadata.stream_classes.items[i]->is_sound;
    if (rc != -ENOMEM)
        rc = is_usable && !(*out = ctf_layout_create(trace, &metadata)) ? error_no_memory(err) : 0;

    const struct ctf_entry *target = map_get_string(&metadata.environment, EVENT_TARGET_ENTRY);
    if (rc == 0 && target && trace_add_target(trace, (int)(target->number & INT32_MAX)) < 0)
        rc = error_no_memory(err);
    ctf_metadata_release(&metadata);
    return rc;
}

/* The chunks of a long session mostly have the same metadata, which is then parsed once. */
static int find_layout(struct trace *trace, const char *path, struct text *text,
                       struct ctf_layout **out, struct error *err)
{
    *out = text->length > 64 ? map_get(&trace->shared, text->data, text->length) : NULL;
    if (*out)
        return 0;

    int rc = parse_layout(trace, path, text, out, err);
    if (rc == 0 && *out && map_put(&trace->shared, text->data, text->length, *out) < 0)
        return error_no_memory(err);
    return rc;
}

/* Files belong to one stream if their packets say so, and have times by which to order them. */
static struct ctf_stream *find_stream(struct trace *trace, const struct ctf_packet *first)
{
    const struct ctf_file *file = first->file;
    struct ctf_stream *stream = NULL;
    struct text key = {0};

    if (!(first->roles.seen & 1U << CTF_STREAM_ID) || first->begin == INT64_MIN)
        return ctf_stream_create(trace);
    text_printf(&key, "stream %" PRIu64 " %" PRIu64 " of %s", first->stream->class->id,
                first->roles.values[CTF_STREAM_ID], file->layout->identity ?: file->folder);
    if (!key.failed && !(stream = map_get(&trace->shared, key.data, key.length))) {
        stream = ctf_stream_create(trace);
        if (stream && map_put(&trace->shared, key.data, key.length, stream) < 0)
            stream = NULL;
    }
    text_release(&key);
    return stream;
}

static int add_file(struct trace *trace, const struct ctf_file *model, const char *name,
                    struct error *err)
{
    struct ctf_file *file = arena_copy(&trace->arena, model, sizeof(*model));
    struct ctf_packets packets;
    struct stat status;

    if (!file || !(file->path = arena_printf(&trace->arena, "%s/%s", file->folder, name)))
        return error_no_memory(err);
    if (stat(file->path, &status) < 0) {
        trace_note_damage(trace, error_errno(err, "cannot read %s", file->path), err);
        return 0;
    }
    if (!S_ISREG(status.st_mode) || !status.st_size)
        return 0;
    file->size = (uint64_t)status.st_size;
    trace->bytes += file->size;
    file->earlier = trace->stream_files;
    trace->stream_files = file;
    ctf_packets_init(&packets, trace);

    int rc = ctf_packets_peek(&packets, file, err);
    if (rc == 0) {
        struct ctf_stream *stream = find_stream(trace, &packets.current);

        if (!stream || ctf_packets_add_file(&stream->packets, &packets.current) < 0)
            rc = error_no_memory(err);
    } else if (rc != -ENOMEM) {
        trace_note_damage(trace, rc, err);
        rc = 0;
    }
    ctf_packets_release(&packets);
    return rc;
}

static int is_stream_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && strcmp(entry->d_name, "metadata") != 0;
}

static int add_files(struct trace *trace, const struct ctf_file *model, struct error *err)
{
    struct dirent **entries;
    int count = scandir(model->folder, &entries, is_stream_file, versionsort);
    int rc = 0;

    if (count < 0)
        return error_errno(err, "cannot read %s", model->folder);
    for (int i = 0; i < count; i++) {
        if (rc == 0)
            rc = add_file(trace, model, entries[i]->d_name, err);
        free(entries[i]);
    }
    free((void *)entries);
    return rc;
}

int ctf_open(struct trace *trace, const char *folder, struct error *err)
{
    const char *path = arena_printf(&trace->arena, "%s/metadata", folder);
    struct ctf_layout *layout = NULL;
    struct text text = {0};
    int rc = path ? text_read_file(&text, path, MOST_METADATA_BYTES) : -ENOMEM;

    if (rc == 0 && text.length > MOST_METADATA_BYTES)
        rc = -EFBIG;
    if (rc < 0)
        error_format(err, "cannot read %s/metadata: %s", folder, strerror(-rc));
    else if (metadata_is_ours(text_string(&text)))
        rc = reader_open(trace, folder, err);
    else
        rc = find_layout(trace, path, &text, &layout, err);
    text_release(&text);
    if (rc < 0 || !layout)
        return rc;
    return add_files(trace, &(struct ctf_file){.layout = layout, .folder = folder}, err);
}
