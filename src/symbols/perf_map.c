#include "symbols/perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "symbols/search.h"
#include "target/procfs/procfs.h"

enum {
    LARGEST_FILE = 1 << 30,
    LARGEST_CODE = 1 << 24,
    LONGEST_LINE = 4096,
    MOST_UNSORTED = 256,
    CLOCK_SLACK = 2, /* seconds */
};

struct entry {
    uint64_t start;
    uint64_t size;
    uint64_t line;
    const char *name;
};

struct perf_map {
    int folder; /* the process's /tmp if that is not ours, kept because it may end; or AT_FDCWD */
    char path[PROCFS_PATH_SIZE];
    uid_t owner;
    time_t started; /* an older file is an earlier process's */
    bool exists;
    struct stat status; /* when it was last read */

    off_t consumed;
    char last_line[LONGEST_LINE]; /* which ends there, unless the file has been written anew */
    VECTOR(struct entry) entries;
    size_t sorted;
    uint64_t largest;
    struct arena names;
};

/* The 22nd field is in clock ticks since boot. The second is a name, which may hold anything. */
static time_t find_start_time(int pid)
{
    enum {
        FIELDS_AFTER_NAME = 20
    };
    struct text stat = {0};
    const char *field =
        procfs_read(pid, "stat", &stat) == 0 ? strrchr(text_string(&stat), ')') : NULL;
    struct timespec since_boot = {0};

    for (int i = 0; field && i < FIELDS_AFTER_NAME; i++)
        field = strchr(field + 1, ' ');

    long ticks = field ? strtol(field, NULL, 10) : 0;

    text_release(&stat);
    clock_gettime(CLOCK_BOOTTIME, &since_boot);
    return time(NULL) - since_boot.tv_sec + ticks / sysconf(_SC_CLK_TCK);
}

struct perf_map *perf_map_create(int pid)
{
    struct procfs_status process;
    struct perf_map *map = procfs_status(pid, &process) == 0 ? calloc(1, sizeof(*map)) : NULL;
    char folder[PROCFS_PATH_SIZE];
    struct stat ours;
    struct stat theirs;

    if (!map)
        return NULL;
    map->owner = process.uids[1];
    map->started = find_start_time(pid);
    map->folder = AT_FDCWD;
    procfs_path(folder, pid, "root/tmp");
    if (stat(folder, &theirs) == 0 &&
        (stat("/tmp", &ours) != 0 || ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino))
        map->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    snprintf(map->path, sizeof(map->path), "%sperf-%d.map", map->folder == AT_FDCWD ? "/tmp/" : "",
             process.inner_pid);
    return map;
}

void perf_map_destroy(struct perf_map *map)
{
    if (!map)
        return;
    if (map->folder >= 0)
        close(map->folder);
    vector_release(&map->entries);
    arena_release(&map->names);
    free(map);
}

static void add_line(struct perf_map *map, const char *line)
{
    char *rest;
    struct entry entry = {.start = strtoull(line, &rest, 16), .line = map->entries.count};

    entry.size = strtoull(rest, &rest, 16);
    if (*rest != ' ' || entry.size - 1 >= LARGEST_CODE)
        return;
    rest += strspn(rest, " ");
    entry.name = *rest != '\n' ? arena_strndup(&map->names, rest, strcspn(rest, "\n")) : NULL;
    if (entry.name && vector_push(&map->entries, entry) == 0 && entry.size > map->largest)
        map->largest = entry.size;
}

/* Node appends to its map. Java writes all of it each time. */
static bool was_appended_to(const struct perf_map *map, int fd)
{
    size_t length = strlen(map->last_line);
    char present[LONGEST_LINE];

    return pread(fd, present, length, map->consumed - (off_t)length) == (ssize_t)length &&
           memcmp(present, map->last_line, length) == 0;
}

/* Stops before a last line that is still being written. A long line is cut. */
static void read_lines(struct perf_map *map, FILE *file)
{
    char line[LONGEST_LINE];
    bool is_start = true;

    if (!was_appended_to(map, fileno(file)))
        map->entries.count = map->sorted = (size_t)(map->consumed = 0);
    if (fseeko(file, map->consumed, SEEK_SET) != 0)
        return;
    for (off_t at = map->consumed; at < LARGEST_FILE && fgets(line, sizeof(line), file);) {
        size_t length = strlen(line);
        bool is_end = length > 0 && line[length - 1] == '\n';

        if (!is_end && length < sizeof(line) - 1)
            return;
        if (is_start)
            add_line(map, line);
        at += (off_t)length;
        is_start = is_end;
        if (is_end) {
            map->consumed = at;
            memcpy(map->last_line, line, length + 1);
        }
    }
}

/* Anyone may put a file in /tmp, so it must be the process's own, or root's. */
static bool is_the_processes(const struct perf_map *map, const struct stat *status)
{
    return S_ISREG(status->st_mode) && (status->st_uid == map->owner || status->st_uid == 0) &&
           status->st_mtime >= map->started - CLOCK_SLACK;
}

static void refresh(struct perf_map *map)
{
    struct stat now;

    if (fstatat(map->folder, map->path, &now, AT_SYMLINK_NOFOLLOW) != 0 ||
        !is_the_processes(map, &now) ||
        (map->exists && now.st_size == map->status.st_size &&
         memcmp(&now.st_mtim, &map->status.st_mtim, sizeof(now.st_mtim)) == 0))
        return;

    int fd = openat(map->folder, map->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    FILE *file =
        fd >= 0 && fstat(fd, &now) == 0 && is_the_processes(map, &now) ? fdopen(fd, "r") : NULL;

    if (!file) {
        if (fd >= 0)
            close(fd);
        return;
    }
    map->exists = true;
    map->status = now;
    read_lines(map, file);
    fclose(file);
    if (map->entries.count - map->sorted > MOST_UNSORTED &&
        vector_sort_addresses(&map->entries) == 0)
        map->sorted = map->entries.count;
}

static const struct entry *prefer(const struct entry *best, const struct entry *other,
                                  uint64_t address)
{
    return address - other->start < other->size && (!best || other->line > best->line) ? other
                                                                                       : best;
}

const char *perf_map_find(struct perf_map *map, uint64_t address, uint64_t *offset)
{
    const struct entry *best = NULL;

    refresh(map);

    const struct entry *entries = map->entries.items;

    for (size_t i = map->sorted; i < map->entries.count; i++)
        best = prefer(best, &entries[i], address);
    for (size_t i = addresses_below(entries, map->sorted, sizeof(*entries), address + 1);
         i-- > 0 && address - entries[i].start < map->largest;)
        best = prefer(best, &entries[i], address);
    if (!best)
        return NULL;
    *offset = address - best->start;
    return best->name;
}

bool perf_map_exists(const struct perf_map *map)
{
    return map->exists;
}
