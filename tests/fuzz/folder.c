#include "folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "output/text/event_text.h"

enum {
    STRSIZE = 16,
    MOST_LOADED = 1 << 20
};

/* Returns the path, which lives in the arena. */
static const char *write_file(struct arena *arena, const char *folder, const char *name,
                              const char *bytes, size_t size)
{
    const char *path = arena_printf(arena, "%s/%s", folder, name);
    FILE *file = path ? fopen(path, "w") : NULL;

    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        abort();
    return path;
}

static void load(struct trace *trace, struct trace_source *source)
{
    struct trace_class *class = source->event.class;

    if (!class->payload && class->lay_out(class, &trace->arena, STRSIZE) < 0)
        return;

    uint8_t *buffer = class->payload->size < MOST_LOADED ? malloc(class->payload->size + 1) : NULL;
    if (buffer)
        memmove(buffer, source->operations->load(source, buffer), class->payload->size);
    free(buffer);
}

static void read_all(const char *folder)
{
    struct trace trace = {0};
    struct text out = {0};
    struct event_text printer = {.out = &out};
    struct trace_source *source;
    struct error err;

    for (int rc = trace_open(&trace, folder, &err);
         rc == 0 && trace_peek(&trace, &source, &err) > 0;) {
        trace_take(&trace);
        out.length = 0;
        event_text_print(&printer, source);
        load(&trace, source);
    }
    event_text_release(&printer);
    text_release(&out);
    trace_release(&trace);
}

void fuzz_folder(const char *metadata, size_t metadata_size, const char *stream, size_t stream_size)
{
    char folder[] = "/tmp/dowse-fuzz-XXXXXX";
    struct arena arena = {0};

    if (!mkdtemp(folder))
        abort();

    const char *first = write_file(&arena, folder, "metadata", metadata, metadata_size);
    const char *second = write_file(&arena, folder, "cpu_0", stream, stream_size);
    read_all(folder);
    unlink(first);
    unlink(second);
    rmdir(folder);
    arena_release(&arena);
}

void fuzz_joined(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    size_t length = strnlen(bytes, size);
    size_t start = length + (length < size);

    fuzz_folder(bytes, length, bytes + start, size - start);
}
