#include "trace/ctf/index.h"

#include <endian.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define INDEX_MAGIC 0xC1F1DCC1

/* An index is big-endian. A later minor version's entries have more fields. */
struct index_header {
    uint32_t magic;
    uint32_t major;
    uint32_t minor;
    uint32_t entry_size;
};

struct index_entry {
    uint64_t offset;
    uint64_t packet_bits;
    uint64_t content_bits;
    uint64_t begin;
    uint64_t end;
    uint64_t discarded;
    uint64_t stream_class;
};

/* Returns what is wrong at `at` in the index, or NULL. `covered` gets its packets' total size. */
static const char *read_index(FILE *index, uint64_t *at, uint64_t *covered)
{
    struct index_header header;
    struct index_entry entry;
    struct stat status;

    if (fstat(fileno(index), &status) < 0 || fread(&header, sizeof(header), 1, index) != 1)
        return "cut short";

    uint64_t entry_size = be32toh(header.entry_size);
    if (be32toh(header.magic) != INDEX_MAGIC || be32toh(header.major) != 1 ||
        entry_size < sizeof(entry))
        return "damaged";
    for (*at = sizeof(header); *at < (uint64_t)status.st_size; *at += entry_size) {
        if (*at + entry_size > (uint64_t)status.st_size ||
            fseeko(index, (off_t)*at, SEEK_SET) < 0 || fread(&entry, sizeof(entry), 1, index) != 1)
            return "cut short";

        uint64_t bits = be64toh(entry.packet_bits);
        if (be64toh(entry.offset) != *covered || !bits || bits % 8 ||
            be64toh(entry.content_bits) > bits)
            return "damaged";
        *covered += bits / 8;
    }
    return NULL;
}

int ctf_check_index(const char *stream, uint64_t size, struct error *err)
{
    const char *name = strrchr(stream, '/') + 1;
    char path[PATH_MAX];
    struct stat status;
    uint64_t at = 0;
    uint64_t covered = 0;

    snprintf(path, sizeof(path), "%.*sindex/%s.idx", (int)(name - stream), stream, name);

    FILE *index = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!index)
        return 0;

    const char *fault = read_index(index, &at, &covered);
    fclose(index);
    if (fault || covered < size)
        return error_set(err, -EBADMSG,
                         "%s is %s at offset %" PRIu64 "; the stream was read without it", path,
                         fault ? fault : "cut short", at);
    if (covered > size)
        return error_set(err, -EBADMSG,
                         "%s is cut short at offset %" PRIu64 ": its index lists %" PRIu64 " bytes",
                         stream, size, covered);
    return 0;
}
