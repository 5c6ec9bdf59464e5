#include "target/procfs/unreadable.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* From <linux/fs.h> of Linux 6.15, which older headers lack. */
struct page_scan {
    uint64_t size, flags, start, end, walk_end, found, found_capacity, most_pages;
    uint64_t inverted, all_of, any_of, returned;
};

struct page_run {
    uint64_t start, end, categories;
};

#define SCAN_PAGES _IOWR('f', 16, struct page_scan)

enum {
    PAGE_IS_IN_GUARD = 1 << 8,
    RUNS_AT_ONCE = 256
};

static int add_range(procfs_ranges *ranges, struct procfs_range range)
{
    if (ranges->count == 0 || ranges->items[ranges->count - 1].end < range.start)
        return vector_push(ranges, range);
    ranges->items[ranges->count - 1].end = range.end;
    return 0;
}

/* A kernel that refuses the question is too old to have guard regions, or to show them. */
static int add_guard_regions(int pagemap, struct procfs_range range, procfs_ranges *out)
{
    struct page_run runs[RUNS_AT_ONCE];
    struct page_scan scan = {
        .size = sizeof(scan),
        .start = range.start,
        .end = range.end,
        .found = (uintptr_t)runs,
        .found_capacity = RUNS_AT_ONCE,
        .all_of = PAGE_IS_IN_GUARD,
        .returned = PAGE_IS_IN_GUARD,
    };
    int count;

    while (scan.start < scan.end && (count = ioctl(pagemap, SCAN_PAGES, &scan)) > 0) {
        for (int i = 0; i < count; i++)
            if (add_range(out, (struct procfs_range){runs[i].start, runs[i].end}) < 0)
                return -ENOMEM;
        scan.start = scan.walk_end;
    }
    return 0;
}

static const char *value_of(const char *line, const char *label)
{
    return strncmp(line, label, strlen(label)) ? NULL : line + strlen(label);
}

/* The flags are userfaultfd's for missing and minor faults, and MADV_DONTFORK's. */
static bool has_risky_flag(const char *flags, const char *end)
{
    static const char *const risky[] = {" um", " ui", " dc"};

    for (size_t i = 0; i < ARRAY_LENGTH(risky); i++)
        if (memmem(flags, (size_t)(end - flags), risky[i], strlen(risky[i])))
            return true;
    return false;
}

/* Each region has a line like that of maps, then lines with capitals, of which VmFlags is last. */
static int parse_smaps(const char *line, int pagemap, procfs_ranges *out)
{
    struct procfs_range range = {0};
    bool has_key = false;
    int rc = 0;

    for (const char *end, *value; rc == 0 && (end = strchr(line, '\n')); line = end + 1) {
        char *at;

        if ((value = value_of(line, "ProtectionKey:"))) {
            has_key = strtol(value, NULL, 10) != 0;
        } else if ((value = value_of(line, "VmFlags:"))) {
            rc = has_key || has_risky_flag(value, end) ? add_range(out, range)
                                                       : add_guard_regions(pagemap, range, out);
        } else if (*line < 'A' || *line > 'Z') {
            range.start = strtoull(line, &at, 16);
            range.end = strtoull(at + 1, NULL, 16);
        }
    }
    return rc;
}

int procfs_unreadable_ranges(int tid, procfs_ranges *out)
{
    char path[PROCFS_PATH_SIZE];
    struct text smaps = {0};
    int pagemap = open(procfs_path(path, tid, "pagemap"), O_RDONLY | O_CLOEXEC);
    int rc = procfs_read(tid, "smaps", &smaps);

    if (rc == 0)
        rc = parse_smaps(text_string(&smaps), pagemap, out);
    if (pagemap >= 0)
        close(pagemap);
    text_release(&smaps);
    return rc;
}
