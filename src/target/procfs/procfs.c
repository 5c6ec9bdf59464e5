#include "target/procfs/procfs.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "runtime/shared.h"

enum {
    STAT_FIELD_NAME = 2,
    STAT_FIELD_CHILD_FAULTS = 11,
    STAT_FIELD_START_BRK = 47,
};

static int last_error(void)
{
    if (errno == ENOENT)
        return -ESRCH;
    return errno > 0 ? -errno : -EIO;
}

const char *procfs_path(char path[PROCFS_PATH_SIZE], int tid, const char *file)
{
    snprintf(path, PROCFS_PATH_SIZE, "/proc/%d/%s", tid, file);
    return path;
}

int procfs_read(int tid, const char *file, struct text *out)
{
    char path[PROCFS_PATH_SIZE];
    char block[4096];
    int descriptor = open(procfs_path(path, tid, file), O_RDONLY | O_CLOEXEC);
    ssize_t got;
    int rc;

    if (descriptor < 0)
        return last_error();
    while ((got = read(descriptor, block, sizeof(block))) > 0)
        text_append(out, block, (size_t)got);
    rc = got < 0 ? last_error() : 0;
    close(descriptor);
    return out->failed ? -ENOMEM : rc;
}

/* What follows `label`, or an empty string. */
static const char *after(const char *text, const char *label)
{
    const char *found = strstr(text, label);

    return found ? found + strlen(label) : "";
}

static int number_after(const char *text, const char *label, int absent)
{
    const char *value = after(text, label);

    return *value ? (int)strtol(value, NULL, 10) : absent;
}

static void parse_ids(const char *text, unsigned ids[3])
{
    for (size_t i = 0; i < 3; i++) {
        char *end;

        ids[i] = (unsigned)strtoul(text, &end, 10);
        text = end;
    }
}

static int last_number(const char *line, int absent)
{
    const char *tab = memrchr(line, '\t', strcspn(line, "\n"));

    return tab ? (int)strtol(tab, NULL, 10) : absent;
}

int procfs_status(int tid, struct procfs_status *out)
{
    struct text file = {0};
    int rc = procfs_read(tid, "status", &file);
    const char *text = text_string(&file);
    const char *name = after(text, "Name:\t");

    snprintf(out->name, sizeof(out->name), "%.*s", (int)strcspn(name, "\n"), name);
    out->state = *after(text, "\nState:\t");
    out->process = number_after(text, "\nTgid:", tid);
    out->inner_pid = last_number(after(text, "\nNStgid:"), out->process);
    out->inner_tid = last_number(after(text, "\nNSpid:"), tid);
    out->parent = number_after(text, "\nPPid:", 0);
    out->tracer = number_after(text, "\nTracerPid:", 0);
    parse_ids(after(text, "\nUid:"), out->uids);
    parse_ids(after(text, "\nGid:"), out->gids);
    out->thread_count = (size_t)number_after(text, "\nThreads:", 0);
    out->has_memory = *after(text, "\nVmSize:") != '\0';
    out->has_signal_handlers = strtoull(after(text, "\nSigCgt:"), NULL, 16) != 0;
    out->seccomp_mode = number_after(text, "\nSeccomp:", 0);
    out->seccomp_filters = number_after(text, "\nSeccomp_filters:", -1);
    text_release(&file);
    return rc;
}

bool procfs_is_gone(int tid)
{
    struct procfs_status status;
    int rc = procfs_status(tid, &status);

    return rc == -ESRCH || (rc == 0 && (status.state == 'Z' || status.state == 'X'));
}

int procfs_threads(int pid, procfs_tids *out)
{
    char path[PROCFS_PATH_SIZE];
    DIR *directory = opendir(procfs_path(path, pid, "task"));
    const struct dirent *entry;
    int rc = 0;

    out->count = 0;
    if (!directory)
        return last_error();
    while (rc == 0 && (entry = readdir(directory))) {
        if (entry->d_name[0] != '.')
            rc = vector_push(out, (int)strtol(entry->d_name, NULL, 10));
    }
    closedir(directory);
    return rc;
}

int procfs_children(int pid, procfs_tids *out)
{
    char name[PROCFS_PATH_SIZE];
    procfs_tids tids = {0};
    struct text list = {0};
    int rc = procfs_threads(pid, &tids);
    int child;

    out->count = 0;
    for (size_t i = 0; i < tids.count; i++) {
        snprintf(name, sizeof(name), "task/%d/children", tids.items[i]);
        procfs_read(pid, name, &list);
    }
    for (char *at = (char *)text_string(&list); rc == 0 && (child = (int)strtol(at, &at, 10));)
        rc = vector_push(out, child);
    vector_release(&tids);
    text_release(&list);
    return rc;
}

static int read_stat_field(int tid, int number, uint64_t *value)
{
    struct text file = {0};
    int rc = procfs_read(tid, "stat", &file);
    const char *field = strrchr(text_string(&file), ')');

    for (int i = STAT_FIELD_NAME; field && i < number; i++)
        field = strchr(field + 1, ' ');
    *value = field ? strtoull(field, NULL, 10) : 0;
    text_release(&file);
    return rc;
}

uint64_t procfs_child_faults(int pid)
{
    uint64_t faults;

    read_stat_field(pid, STAT_FIELD_CHILD_FAULTS, &faults);
    return faults;
}

static bool has_memory(int tid)
{
    struct procfs_status status;

    return procfs_status(tid, &status) == 0 && status.has_memory;
}

int procfs_thread_with_memory(int pid)
{
    procfs_tids tids = {0};
    int found = 0;

    if (has_memory(pid))
        return pid;
    procfs_threads(pid, &tids);
    for (size_t i = 0; i < tids.count && !found; i++) {
        if (has_memory(tids.items[i]))
            found = tids.items[i];
    }
    vector_release(&tids);
    return found;
}

static bool names_anonymous_memory(const char *name)
{
    return !*name || !strcmp(name, "[heap]") || !strcmp(name, "[stack]") ||
           !strncmp(name, "[anon", strlen("[anon")) || !strcmp(name, "/dev/zero (deleted)");
}

/* Reads a number, and steps over the separator after it. */
static uint64_t take_number(char **cursor, int base)
{
    uint64_t number = strtoull(*cursor, cursor, base);

    if (**cursor)
        (*cursor)++;
    return number;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE NAME */
const char *procfs_parse_region(char *line, struct procfs_region *out)
{
    static const char deleted[] = " (deleted)";

    *out = (struct procfs_region){.start = take_number(&line, 16)};
    out->end = take_number(&line, 16);
    if (strlen(line) < strlen("rwxp "))
        return "";
    out->is_readable = line[0] == 'r';
    out->is_executable = line[2] == 'x';
    out->is_shared = line[3] == 's';
    line += strlen("rwxp ");
    out->offset = take_number(&line, 16);

    unsigned device_major = (unsigned)take_number(&line, 16);

    out->device = makedev(device_major, (unsigned)take_number(&line, 16));
    out->inode = take_number(&line, 10);
    line += strspn(line, " ");
    out->is_anonymous = names_anonymous_memory(line);
    out->is_stack = !strcmp(line, "[stack]");
    out->is_dowses = !strcmp(line, "/memfd:" SHARED_NAME " (deleted)");

    size_t length = strlen(line);

    if (length > strlen(deleted) && !strcmp(line + length - strlen(deleted), deleted))
        line[length - strlen(deleted)] = '\0';
    return line;
}

int procfs_memory_map(int tid, procfs_regions *out)
{
    struct text file = {0};
    int rc = procfs_read(tid, "maps", &file);
    char *rest = file.length && *text_string(&file) ? file.data : NULL;

    out->count = 0;
    for (char *line; rc == 0 && (line = strsep(&rest, "\n")) && *line;) {
        struct procfs_region region;

        procfs_parse_region(line, &region);
        rc = vector_push(out, region);
    }
    text_release(&file);
    return rc == 0 && out->count == 0 ? -ESRCH : rc;
}

int procfs_growth(int tid, uint64_t *heap_start, uint64_t *stack_limit)
{
    struct text file = {0};
    int rc = read_stat_field(tid, STAT_FIELD_START_BRK, heap_start);
    const char *field;
    char *end;

    if (rc == 0)
        rc = procfs_read(tid, "limits", &file);
    field = after(text_string(&file), "\nMax stack size");
    *stack_limit = strtoull(field, &end, 10);
    if (end == field)
        *stack_limit = UINT64_MAX;
    text_release(&file);
    return rc;
}

uint64_t procfs_auxiliary(int tid, uint64_t type)
{
    struct text file = {0};
    uint64_t value = 0;
    Elf64_auxv_t entry;

    if (procfs_read(tid, "auxv", &file) == 0) {
        for (size_t at = 0; at + sizeof(entry) <= file.length; at += sizeof(entry)) {
            memcpy(&entry, file.data + at, sizeof(entry));
            if (entry.a_type == type)
                value = entry.a_un.a_val;
        }
    }
    text_release(&file);
    return value;
}
