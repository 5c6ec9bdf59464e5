#include "trace/ctf/salvage_trial.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/ctf/foreign_child.h"

struct attempt {
    struct foreign_input input;
    foreign_job *job;
    struct trial *trial;
};

int trial_write(const char *path, const struct text *text)
{
    FILE *file = text->failed ? NULL : fopen(path, "we");

    if (!file)
        return text->failed ? -ENOMEM : -errno;

    bool is_written = !text->length || fwrite(text->data, text->length, 1, file) == 1;
    return fclose(file) == 0 && is_written ? 0 : error_negative(-errno);
}

static int copy(int to, int from, uint64_t start, uint64_t size)
{
    off_t have = lseek(to, 0, SEEK_END);
    off_t at = (off_t)start + have;

    for (ssize_t count = 1; (uint64_t)have < size && count; have += count)
        if ((count = sendfile(to, from, &at, size - (uint64_t)have)) < 0)
            return -errno;
    return ftruncate(to, (off_t)size) < 0 ? -errno : 0;
}

int trial_excerpt(int from, uint64_t start, uint64_t size)
{
    int to = open(TRIAL_STREAM, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (to < 0)
        return -errno;

    int rc = copy(to, from, start, size);
    close(to);
    return rc;
}

static int begin_job(const struct foreign_graph *graph, void *context, struct error *err)
{
    const struct attempt *attempt = context;

    attempt->trial->has_opened = true;
    return attempt->job ? attempt->job(graph, attempt->trial, err) : 0;
}

static void attempt_job(void *context, void *state)
{
    struct attempt *attempt = context;
    struct trial *trial = attempt->trial = state;

    trial->code = foreign_graph_run(&attempt->input, begin_job, attempt, &trial->cause);
}

int trial_run(const struct salvage *salvage, const struct text *metadata, uint64_t size,
              foreign_job *job, void *state, size_t state_size)
{
    struct foreign_file file = {.name = "stream", .size = size};
    struct foreign_folder folder = {.path = salvage->folder->path,
                                    .real = salvage->trial_path,
                                    .metadata_size = metadata->length,
                                    .files = &file,
                                    .file_count = 1};
    struct attempt attempt = {{salvage->reader, &folder, 1, NULL}, job, NULL};
    struct trial *trial = state;
    int rc = trial_write(TRIAL_FOLDER "/metadata", metadata);

    if (rc < 0)
        return rc;
    *trial = (struct trial){0};
    rc = foreign_child_try(attempt_job, &attempt, state, state_size);
    trial->has_crashed = rc == 0;
    if (trial->has_crashed)
        trial->code = error_set(&trial->cause, -EFAULT, "libbabeltrace2 cannot decode it");
    return rc < 0 ? rc : 0;
}

int trial_read(const struct foreign_graph *graph, void *trial, struct error *err)
{
    struct foreign_stream *stream = &((struct trial *)trial)->stream;
    const bt_message *message;

    if (!graph->stream_count)
        return 0;

    int rc = foreign_stream_open(stream, graph, 0, err);
    while (rc >= 0 && (rc = foreign_stream_next(stream, &message, err)) > 0)
        bt_message_put_ref(message);
    return rc;
}
