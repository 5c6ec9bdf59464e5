/*
 * salvage_stream.c - finds the first packet of a stream file that cannot be read whole, and the end
 * of that packet's last sound event.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "trace/ctf/foreign_child.h"
#include "trace/ctf/salvage_packets.h"

/* The library decodes 15 messages at a time, and a crash loses them all. */
enum {
    MOST_PACKETS_LOST = 8
};

/* Some packets of a file, to be indexed whole and then cut. */
struct excerpt {
    struct trial trial;
    int fd;
    uint64_t start;
    uint64_t available; /* of their bytes, in the file */
    uint64_t content;   /* where there is one packet, how many of those are not padding */
    uint64_t sound;     /* how many of those hold its header and its sound events */
};

struct search {
    const struct salvage *salvage;
    int fd;
    uint64_t size;
    struct packet_list list;
    size_t kept;     /* packets that the stand-in indexes */
    uint64_t offset; /* of the damage */
    struct trial failure;
};

static uint64_t least(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

static int read_cut(const struct foreign_graph *graph, void *state, struct error *err)
{
    const struct excerpt *excerpt = state;

    if (trial_excerpt(excerpt->fd, excerpt->start, excerpt->available) < 0)
        return error_errno(err, "cannot copy a packet");
    return trial_read(graph, state, err);
}

static void read_cut_apart(void *graph, void *state)
{
    struct trial *trial = state;

    trial->code = read_cut(graph, state, &trial->cause);
}

/* How many messages the packet's first bytes give, counting its beginning; -1 for a crash. */
static int64_t yield_of(const struct foreign_graph *graph, const struct excerpt *packet,
                        uint64_t bytes)
{
    struct excerpt cut = {.fd = packet->fd, .start = packet->start, .available = bytes};

    if (bytes && foreign_child_try(read_cut_apart, (void *)graph, &cut, sizeof(cut)) <= 0)
        return -1;
    return (int64_t)(least(cut.trial.stream.packets_begun, 1) + cut.trial.stream.events);
}

/*
 * The fewest bytes, of at most `high`, that yield `wanted`, as `high` does. It looks near the end
 * first, where a cut is.
 */
static uint64_t fewest_that_yield(const struct foreign_graph *graph, const struct excerpt *packet,
                                  uint64_t high, int64_t wanted)
{
    uint64_t low = 0;

    for (uint64_t step = 16; low + 1 < high; step = least(step * 16, high)) {
        uint64_t bytes = high - least(step, (high - low) / 2);

        *(yield_of(graph, packet, bytes) == wanted ? &high : &low) = bytes;
    }
    return high;
}

static int measure_packet(const struct foreign_graph *graph, void *state, struct error *err)
{
    struct excerpt *packet = state;
    uint64_t bytes = packet->content;
    int64_t yield = yield_of(graph, packet, bytes);

    (void)err;
    if (yield < 0) {
        bytes = fewest_that_yield(graph, packet, bytes, -1) - 1;
        yield = yield_of(graph, packet, bytes);
    }
    packet->sound = yield > 0 ? fewest_that_yield(graph, packet, bytes, yield) : 0;
    return 0;
}

/* Does a job with the packets from `first` up to `end`, of which there is at least one. */
static int try_packets(const struct search *search, size_t first, size_t end, foreign_job *job,
                       struct excerpt *excerpt)
{
    const struct packet_bounds *last = &search->list.packets.items[end - 1];
    uint64_t start = search->list.packets.items[first].start;

    *excerpt = (struct excerpt){.fd = search->fd,
                                .start = start,
                                .available = least(last->end, search->size) - start,
                                .content = least(last->content_end, search->size) - start};

    int rc = trial_excerpt(search->fd, start, 0);
    if (rc == 0)
        rc = trial_excerpt(search->fd, start, last->end - start);
    if (rc < 0)
        return rc;
    return trial_run(search->salvage, &search->salvage->metadata, excerpt->available, job, excerpt,
                     sizeof(*excerpt));
}

static void stop_before(struct search *search, size_t packet, const struct trial *failure)
{
    search->kept = packet;
    search->offset = packet ? least(search->list.packets.items[packet - 1].end, search->size) : 0;
    search->failure = *failure;
}

/* Keeps the packets that can be indexed. */
static int find_bad_header(struct search *search)
{
    size_t sound = 0;
    size_t unsound = search->list.packets.count + 1;

    stop_before(search, search->list.packets.count, &search->list.ending);
    for (size_t count = unsound - 1; sound + 1 < unsound; count = (sound + unsound) / 2) {
        struct excerpt packets;
        int rc = try_packets(search, 0, count, NULL, &packets);

        if (rc < 0)
            return rc;
        *(packets.trial.has_opened ? &sound : &unsound) = count;
        if (!packets.trial.has_opened) {
            error_format(&packets.trial.cause, "a packet's header cannot be read");
            stop_before(search, count - 1, &packets.trial);
        }
    }
    return 0;
}

/* A packet that is sound by itself can still be wrong for its place. */
static int find_bad_event(struct search *search, const struct trial *failure)
{
    size_t first = least(failure->stream.packets_ended, search->kept);
    size_t end = least(first + 1 + (failure->has_crashed ? MOST_PACKETS_LOST : 0), search->kept);
    struct excerpt packet;

    stop_before(search, first, failure);
    if (failure->code == -ETIME ||
        (!failure->has_crashed && failure->stream.packets_begun == first))
        return 0;
    for (size_t i = first; i < end; i++) {
        int rc = try_packets(search, i, i + 1, read_cut, &packet);

        if (rc == 0 && packet.trial.code == 0)
            continue;
        if (rc == 0)
            rc = try_packets(search, i, i + 1, measure_packet, &packet);
        search->kept = i + (packet.sound > 0);
        search->offset = packet.start + packet.sound;
        return rc;
    }
    return 0;
}

/* Leaves the stand-in as TRIAL_STREAM. `whole` is how the file itself fared. */
static int search_file(struct search *search, const struct trial *whole)
{
    struct excerpt kept = {.trial = *whole};
    int rc = salvage_list_packets(search->salvage, search->fd, search->size, &search->list);

    if (rc == 0)
        rc = find_bad_header(search);
    if (rc == 0 && search->kept && !whole->has_opened)
        rc = try_packets(search, 0, search->kept, read_cut, &kept);
    if (rc == 0 && search->kept && kept.trial.code)
        rc = find_bad_event(search, &kept.trial);
    if (rc == 0 && !search->failure.code)
        search->failure = *whole;
    if (rc == 0)
        rc = trial_excerpt(search->fd, 0, 0);
    if (rc == 0 && search->kept)
        rc = trial_excerpt(search->fd, 0, search->list.packets.items[search->kept - 1].end);
    return rc;
}

static void describe_damage(const struct search *search, const char *name, struct error *damage)
{
    const char *folder = search->salvage->folder->path;
    const struct packet_bounds *last =
        search->kept ? &search->list.packets.items[search->kept - 1] : NULL;

    if (search->failure.code == -ENODATA ||
        (last && last->end > search->size &&
         search->offset == least(last->content_end, search->size)))
        error_format(damage, "%s/%s is cut short at offset %" PRIu64, folder, name, search->offset);
    else
        error_format(damage, "%s/%s is damaged at offset %" PRIu64 ": %s", folder, name,
                     search->offset, search->failure.cause.message);
}

int salvage_stream(const struct salvage *salvage, struct foreign_file *file, const char *path,
                   struct error *damage)
{
    char original[PATH_MAX];
    struct trial whole = {0};

    snprintf(original, sizeof(original), "%s/%s", salvage->folder->real, file->name);

    struct search search = {
        .salvage = salvage, .fd = open(original, O_RDONLY | O_CLOEXEC), .size = file->size};
    if (search.fd < 0)
        return error_set(damage, 1, "cannot read %s/%s: %s", salvage->folder->path, file->name,
                         strerror(errno));

    int rc = symlink(original, TRIAL_STREAM) < 0 ? -errno : 0;
    if (rc == 0)
        rc = trial_run(salvage, &salvage->metadata, file->size, trial_read, &whole, sizeof(whole));
    if (rc == 0 && whole.code) {
        rc = unlink(TRIAL_STREAM) < 0 ? -errno : search_file(&search, &whole);
        if (rc == 0)
            describe_damage(&search, file->name, damage);
        file->cut = search.offset;
    }
    if (rc == 0 && rename(TRIAL_STREAM, path) < 0)
        rc = -errno;
    vector_release(&search.list.packets);
    close(search.fd);
    return rc < 0 ? rc : whole.code != 0;
}
