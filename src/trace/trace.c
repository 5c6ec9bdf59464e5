#include "trace/trace.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/ctf/foreign.h"
#include "trace/ctf/reader.h"
#include "trace/recorder/metadata.h"

enum {
    MOST_DEPTH = 16,
    FIRST_BYTES = 64
};

int trace_add_source(struct trace *trace, struct trace_source *source)
{
    if (vector_reserve(&trace->due, trace->sources.count + 1) == 0 &&
        vector_push(&trace->sources, source) == 0)
        return 0;
    source->operations->destroy(source);
    return -ENOMEM;
}

int trace_add_class(struct trace *trace, struct trace_class *class)
{
    class->index = trace->classes.count;
    return vector_push(&trace->classes, class);
}

void trace_note_damage(struct trace *trace, int code, const struct error *damage)
{
    if (trace->damage_code)
        return;
    trace->damage_code = code;
    trace->damage = *damage;
}

/* Returns 1 if the folder is a trace, and 0 if it has no metadata. */
static int open_one(struct trace *trace, const char *path, struct error *err)
{
    const char *name = arena_printf(&trace->arena, "%s/metadata", path);
    char first[FIRST_BYTES] = "";
    struct stat status;

    if (!name)
        return error_no_memory(err);
    if (stat(name, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;

    int fd = open(name, O_RDONLY | O_CLOEXEC);
    int rc = fd < 0 || read(fd, first, sizeof(first) - 1) < 0
                 ? error_errno(err, "cannot read %s", name)
                 : 0;
    if (fd >= 0)
        close(fd);
    if (rc == 0)
        rc = metadata_is_ours(first) ? reader_open(trace, path, err)
                                     : foreign_open(trace, path, err);
    return rc < 0 ? rc : 1;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Returns how many traces it found. */
static int open_tree(struct trace *trace, const char *path, int depth, struct error *err)
{
    struct dirent **entries;
    int found = open_one(trace, path, err);

    if (found != 0 || depth == MOST_DEPTH)
        return found;

    int count = scandir(path, &entries, is_visible, alphasort);
    if (count < 0)
        return depth && errno == ENOTDIR ? 0 : error_errno(err, "cannot open the trace %s", path);
    for (int i = 0; i < count; i++) {
        if (found >= 0 && entries[i]->d_type != DT_REG && entries[i]->d_type != DT_LNK) {
            const char *below = arena_printf(&trace->arena, "%s/%s", path, entries[i]->d_name);
            int rc = below ? open_tree(trace, below, depth + 1, err) : error_no_memory(err);

            found = rc < 0 ? rc : found + rc;
        }
        free(entries[i]);
    }
    free((void *)entries);
    return found;
}

int trace_open(struct trace *trace, const char *path, struct error *err)
{
    int found = open_tree(trace, path, 0, err);

    if (found == 0)
        return error_set(err, -ENOENT, "%s is not a CTF trace: it has no metadata file", path);
    return found < 0 ? found : 0;
}

static void sift_down(struct trace *trace, size_t at)
{
    struct trace_source **heap = trace->due.items;
    struct trace_source *moving = heap[at];

    for (size_t child; (child = 2 * at + 1) < trace->due.count; at = child) {
        child +=
            child + 1 < trace->due.count && heap[child + 1]->event.time < heap[child]->event.time;
        if (moving->event.time <= heap[child]->event.time)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

/* A source that fails has ended. */
static int advance(struct trace *trace, struct trace_source *source, struct error *err)
{
    int rc = source->operations->next(source, err);

    if (rc >= 0 || rc == -EAGAIN)
        return rc;
    trace_note_damage(trace, rc, err);
    return 0;
}

static int start_sources(struct trace *trace, struct error *err)
{
    for (; trace->started < trace->sources.count; trace->started++) {
        struct trace_source *source = trace->sources.items[trace->started];
        int rc = advance(trace, source, err);

        if (rc < 0)
            return rc;
        if (rc > 0)
            trace->due.items[trace->due.count++] = source;
    }
    for (size_t i = trace->due.count / 2; i--;)
        sift_down(trace, i);
    if (!trace->target && trace->due.count)
        trace->target = (int)(trace->due.items[0]->event.pid & INT32_MAX);
    return 0;
}

int trace_peek(struct trace *trace, struct trace_source **out, struct error *err)
{
    if (trace->is_taken) {
        int rc = advance(trace, trace->due.items[0], err);

        if (rc < 0)
            return rc;
        trace->is_taken = false;
        if (rc == 0)
            trace->due.items[0] = trace->due.items[--trace->due.count];
        if (trace->due.count > 1)
            sift_down(trace, 0);
    } else if (trace->started < trace->sources.count && start_sources(trace, err) < 0) {
        return -EAGAIN;
    }
    if (trace->due.count) {
        *out = trace->due.items[0];
        return 1;
    }
    if (trace->damage_code)
        *err = trace->damage;
    return trace->damage_code;
}

int64_t trace_others_time(const struct trace *trace)
{
    int64_t time = INT64_MAX;

    for (size_t child = 1; child < trace->due.count && child <= 2; child++)
        if (trace->due.items[child]->event.time < time)
            time = trace->due.items[child]->event.time;
    return time;
}

void trace_release(struct trace *trace)
{
    for (size_t i = 0; i < trace->sources.count; i++)
        trace->sources.items[i]->operations->destroy(trace->sources.items[i]);
    vector_release(&trace->sources);
    vector_release(&trace->due);
    vector_release(&trace->classes);
    arena_release(&trace->arena);
}
