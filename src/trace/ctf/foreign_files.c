/*
 * foreign_files.c - all of a trace's foreign folders as one source, which a child process feeds.
 *
 * If the child stops early, a second one finds the damage and sends what is left before it.
 */
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "trace/ctf/foreign.h"
#include "trace/ctf/foreign_child.h"
#include "trace/ctf/foreign_merge.h"
#include "trace/ctf/salvage.h"

enum {
    RECEIVE_BYTES = 128 << 10,
    ATTEMPTS = 2
};

struct files {
    struct foreign_decoder decoder;
    VECTOR(struct foreign_folder) folders;
    unsigned attempts;
    pid_t child; /* 0 if there is none, and so no socket */
    int socket;
    struct wire_wishes *wishes; /* shared with the child; may be NULL */
    struct text received;
    struct wire_cursor unread;
};

static void be_child(const struct files *files)
{
    struct foreign_input input = {.folders = files->folders.items,
                                  .folder_count = files->folders.count,
                                  .wishes = files->wishes};
    struct error err;

    if (foreign_find_reader(&input, &err) < 0) {
        foreign_send_word(WIRE_DAMAGE, err.message);
        foreign_send_word(WIRE_END, "");
    } else if (files->attempts == 1) {
        foreign_send_sound(&input);
    } else {
        salvage(&input, files->decoder.tallies);
    }
    _exit(0);
}

static void forget_wishes(struct files *files)
{
    if (files->wishes)
        munmap(files->wishes, sizeof(*files->wishes));
}

static int start_child(struct files *files, struct error *err)
{
    struct foreign_decoder *decoder = &files->decoder;
    int ends[2];

    if (files->attempts++ == ATTEMPTS)
        return error_set(err, -EBADMSG, "cannot read the trace %s: libbabeltrace2 crashed",
                         files->folders.items->path);
    if (!decoder->tallies)
        decoder->tallies = arena_array(&decoder->trace->arena, decoder->tally_count + 1,
                                       sizeof(*decoder->tallies));
    if (!decoder->tallies)
        return error_no_memory(err);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot make a socket to read %s", files->folders.items->path);

    void *wishes = mmap(NULL, sizeof(*files->wishes), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    forget_wishes(files);
    files->wishes = wishes == MAP_FAILED ? NULL : wishes;

    pid_t child = foreign_child_fork(ends[1]);
    if (child == 0)
        be_child(files);

    int rc = child < 0
                 ? error_errno(err, "cannot start a process to read %s", files->folders.items->path)
                 : 0;
    close(ends[1]);
    if (rc < 0) {
        close(ends[0]);
        return rc;
    }
    files->child = child;
    files->socket = ends[0];
    files->unread.at = files->unread.end;
    decoder->numbered.count = 0;
    return 0;
}

static void stop_child(struct files *files)
{
    if (!files->child)
        return;
    shutdown(files->socket, SHUT_RDWR);
    close(files->socket);
    foreign_child_wait(files->child);
    files->child = 0;
}

/* Adds to the part of a record that is left. */
static int receive(struct files *files, struct error *err)
{
    struct text *received = &files->received;

    if (files->wishes)
        foreign_decoder_wish(&files->decoder, files->wishes);
    received->length = (size_t)(files->unread.end - files->unread.at);
    if (received->length && files->unread.at != received->data)
        memmove(received->data, files->unread.at, received->length);

    char *room = text_extend(received, RECEIVE_BYTES);
    if (!room)
        return error_no_memory(err);

    ssize_t count = recv(files->socket, room, RECEIVE_BYTES, 0);
    files->unread = (struct wire_cursor){received->data, room + (count > 0 ? count : 0)};
    if (count == 0 || (count < 0 && errno != EINTR))
        stop_child(files);
    return 0;
}

static int next(struct trace_source *source, struct error *err)
{
    struct files *files = (struct files *)source;
    int rc = 0;

    while (rc == 0) {
        rc = foreign_decode(&files->decoder, &files->unread, err);
        if (rc > 0)
            return rc;
        if (rc < 0 || files->decoder.has_ended)
            break;
        rc = files->child ? receive(files, err) : start_child(files, err);
    }
    stop_child(files);
    return rc;
}

static void destroy(struct trace_source *source)
{
    struct files *files = (struct files *)source;

    stop_child(files);
    forget_wishes(files);
    text_release(&files->received);
    vector_release(&files->folders);
    foreign_decoder_release(&files->decoder);
}

static const struct trace_source_operations operations = {
    .next = next, .load = foreign_decoder_load, .visit = foreign_decoder_visit, .destroy = destroy};

/* Returns the source that has yet to start, or NULL without memory. */
static struct files *files_of(struct trace *trace)
{
    for (size_t i = 0; i < trace->sources.count; i++) {
        struct files *files = (struct files *)trace->sources.items[i];

        if (files->decoder.base.operations == &operations && !files->attempts)
            return files;
    }

    struct files *files = arena_alloc(&trace->arena, sizeof(*files));
    if (!files)
        return NULL;
    files->decoder = (struct foreign_decoder){.base.operations = &operations, .trace = trace};
    return trace_add_source(trace, &files->decoder.base) < 0 ? NULL : files;
}

int foreign_open(struct trace *trace, const char *path, struct error *err)
{
    struct foreign_folder folder;
    int rc = foreign_folder_list(&folder, path, &trace->arena, err);

    if (rc < 0)
        return rc;

    struct files *files = files_of(trace);
    if (!files)
        return error_no_memory(err);
    for (size_t i = 0; i < files->folders.count; i++)
        if (strcmp(files->folders.items[i].real, folder.real) == 0)
            return 0;
    if (vector_push(&files->folders, folder) < 0)
        return error_no_memory(err);
    files->decoder.tally_count += folder.file_count;
    return 0;
}
