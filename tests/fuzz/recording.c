/*
 * recording.c - reads arbitrary bytes as a recording: its metadata, a NUL, then one stream file.
 *
 * Whatever they are, every event that the reader yields can be printed and loaded.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "output/text/event_text.h"
#include "trace/recorder/checksum.h"
#include "trace/recorder/metadata.h"

enum {
    STRSIZE = 16,
    MOST_LOADED = 1 << 20
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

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

/* Otherwise hardly any changed packet would get past its checksum. */
static void mend_first_checksum(char *stream, size_t size)
{
    struct packet_header header;

    if (size < sizeof(header))
        return;
    memcpy(&header, stream, sizeof(header));
    if (header.content_bits / 8 < sizeof(header) || header.content_bits / 8 > size)
        return;
    header.place = packet_first_place("cpu_0");
    memcpy(stream, &header, sizeof(header));
    header.checksum = packet_checksum(stream, header.content_bits / 8);
    memcpy(stream, &header, sizeof(header));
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[] = "/tmp/dowse-fuzz-XXXXXX";
    struct arena arena = {0};
    char *input = arena_alloc(&arena, size + 1);

    /* Any other metadata would go to libbabeltrace2. */
    if (input && metadata_is_ours(memcpy(input, data, size)) && mkdtemp(folder)) {
        size_t length = strlen(input);
        size_t start = length + (length < size);

        mend_first_checksum(input + start, size - start);

        const char *metadata = write_file(&arena, folder, "metadata", input, length);
        const char *stream = write_file(&arena, folder, "cpu_0", input + start, size - start);
        read_all(folder);
        unlink(metadata);
        unlink(stream);
        rmdir(folder);
    }
    arena_release(&arena);
    return 0;
}
