/*
 * open.c - finds the traces at a path, and says what anything else there is.
 */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/ctf/folder.h"
#include "trace/ftrace/file.h"
#include "trace/trace.h"

enum {
    MOST_DEPTH = 16,
    FIRST_BYTES = 512
};

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define PERF "perf's data; convert it with: perf data convert --all --to-ctf FOLDER -i FILE"
#define CTF_PART "one file of a CTF trace; give the folder that holds it"
#define UNPACK "; unpack it, and give the trace inside"

/* Files that are mistaken for traces, by their first bytes. */
static const struct {
    size_t offset;
    const char *magic;
    size_t size;
    const char *explanation;
} other_files[] = {
    {0, MAGIC("PERFILE2"), PERF},
    {0, MAGIC("2ELIFREP"), PERF},
    {0, MAGIC("PERFFILE"), PERF},
    {0, MAGIC("/* CTF "), CTF_PART},
    {0, MAGIC("\x1e{"), CTF_PART},
    {0, MAGIC("\x57\x1d\xd1\x75"), CTF_PART},
    {0, MAGIC("\x75\xd1\x1d\x57"), CTF_PART},
    {0, MAGIC("\xc1\x1f\xfc\xc1"), CTF_PART},
    {0, MAGIC("\xc1\xfc\x1f\xc1"), CTF_PART},
    {0, MAGIC("# tracer:"),
     "ftrace's text, which has lost the events' types; save the buffer with: trace-cmd extract"},
    {0, MAGIC("Ftrace!"), "uftrace's data, which has no converter to CTF; use: uftrace replay"},
    {0, MAGIC("\x1f\x8b"), "compressed with gzip" UNPACK},
    {0, MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd" UNPACK},
    {0, MAGIC("\3757zXZ"), "compressed with xz" UNPACK},
    {0, MAGIC("BZh"), "compressed with bzip2" UNPACK},
    {0, MAGIC("PK\3\4"), "a zip archive" UNPACK},
    {257, MAGIC("ustar"), "a tar archive" UNPACK},
    {0, MAGIC("\177ELF"),
     "a program or a core file; to make a trace, use: dowse record -c COMMAND"},
    {0, MAGIC("SQLite format 3"), "a SQLite database; query it with sqlite3"},
    {0, MAGIC("\xd4\xc3\xb2\xa1"), "a packet capture; read it with tcpdump -r"},
    {0, MAGIC("\n\r\r\n"), "a packet capture; read it with tcpdump -r"},
    {0, MAGIC("{"),
     "JSON, such as a timeline for Perfetto; replay the trace that it was made from"},
    {0, MAGIC("[{"),
     "JSON, such as a timeline for Perfetto; replay the trace that it was made from"},
    {0, MAGIC("#!"), "a script; give a D script after the traces, with -s"},
};

static int open_file(struct trace *trace, const char *path, struct error *err)
{
    char first[FIRST_BYTES] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = fd < 0 ? -1 : read(fd, first, sizeof(first));
    int rc = size < 0 ? error_errno(err, "cannot read %s", path) : 0;

    if (fd >= 0)
        close(fd);
    if (rc < 0)
        return rc;
    if (memcmp(first, MAGIC(FTRACE_MAGIC)) == 0)
        return ftrace_open(trace, path, err);
    for (size_t i = 0; i < ARRAY_LENGTH(other_files); i++)
        if (memcmp(first + other_files[i].offset, other_files[i].magic, other_files[i].size) == 0)
            return error_set(err, -EINVAL, "%s is %s", path, other_files[i].explanation);
    return error_set(err, -EINVAL,
                     "%s is %s; dowse replays CTF folders and trace-cmd's files, and "
                     "babeltrace2 -o ctf converts some other formats",
                     path, size ? "of no kind that dowse knows" : "empty");
}

static bool has_file(const char *folder, const char *name)
{
    struct text path = {0};
    struct stat status;

    text_printf(&path, "%s/%s", folder, name);

    bool is_there = stat(text_string(&path), &status) == 0 && S_ISREG(status.st_mode);
    text_release(&path);
    return is_there;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Returns how many traces it found. */
static int open_tree(struct trace *trace, const char *path, int depth, struct error *err)
{
    struct dirent **entries;
    int found = 0;

    if (has_file(path, "metadata"))
        return ctf_open(trace, path, err) ?: 1;
    if (depth == MOST_DEPTH)
        return 0;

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

/* A folder with no CTF in it may hold another tool's data, under the name that the tool gives it.
 */
static int open_other_folder(struct trace *trace, const char *path, struct error *err)
{
    static const struct {
        const char *sign;
        const char *file;
    } layouts[] = {{"trace.dat", "trace.dat"},
                   {"perf.data", "perf.data"},
                   {"data.0", "data"},
                   {"task.txt", "info"}};

    for (size_t i = 0; i < ARRAY_LENGTH(layouts); i++) {
        if (!has_file(path, layouts[i].sign))
            continue;

        const char *inside = arena_printf(&trace->arena, "%s/%s", path, layouts[i].file);
        return inside ? open_file(trace, inside, err) : error_no_memory(err);
    }
    return error_set(err, -ENOENT, "%s is not a CTF trace: it has no metadata file", path);
}

int trace_open(struct trace *trace, const char *path, struct error *err)
{
    size_t length = strlen(path);
    struct stat status;

    while (length > 1 && path[length - 1] == '/')
        length--;
    path = arena_strndup(&trace->arena, path, length);
    if (!path)
        return error_no_memory(err);
    if (stat(path, &status) < 0)
        return error_errno(err, "cannot open the trace %s", path);
    if (S_ISREG(status.st_mode))
        return open_file(trace, path, err);
    if (!S_ISDIR(status.st_mode))
        return error_set(err, -EINVAL, "%s is a pipe or a device; save the trace in a file first",
                         path);

    int found = open_tree(trace, path, 0, err);
    return found == 0 ? open_other_folder(trace, path, err) : found < 0 ? found : 0;
}
