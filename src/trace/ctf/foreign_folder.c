#include "trace/ctf/foreign_folder.h"

#include <dirent.h>
#include <endian.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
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

static int add_file(struct foreign_folder *folder, const char *name, struct arena *arena)
{
    const char *path = arena_printf(arena, "%s/%s", folder->real, name);
    struct stat status;

    if (!path)
        return -ENOMEM;
    if (*name == '.' || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    if (strcmp(name, "metadata") == 0)
        folder->metadata_size = (uint64_t)status.st_size;
    else
        folder->files[folder->file_count++] =
            (struct foreign_file){.name = strrchr(path, '/') + 1, .size = (uint64_t)status.st_size};
    return 0;
}

int foreign_folder_list(struct foreign_folder *folder, const char *path, struct arena *arena,
                        struct error *err)
{
    char real[PATH_MAX];
    size_t length = strlen(path);
    struct dirent **entries;
    int count = realpath(path, real) ? scandir(real, &entries, NULL, versionsort) : -1;

    if (count < 0)
        return error_errno(err, "cannot open the trace %s", path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    *folder = (struct foreign_folder){
        .path = arena_strndup(arena, path, length),
        .real = arena_strdup(arena, real),
        .files = arena_array(arena, (size_t)count + 1, sizeof(*folder->files)),
    };

    int rc = folder->path && folder->real && folder->files ? 0 : -ENOMEM;
    for (int i = 0; i < count; i++) {
        if (rc == 0)
            rc = add_file(folder, entries[i]->d_name, arena);
        free(entries[i]);
    }
    free((void *)entries);
    return rc < 0 ? error_no_memory(err) : 0;
}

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

int foreign_folder_check_index(const struct foreign_folder *folder, const struct foreign_file *file,
                               struct error *err)
{
    char path[PATH_MAX];
    struct stat status;
    uint64_t at = 0;
    uint64_t covered = 0;

    snprintf(path, sizeof(path), "%s/index/%s.idx", folder->real, file->name);

    FILE *index = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!index)
        return 0;

    const char *fault = read_index(index, &at, &covered);
    fclose(index);
    if (fault || covered < file->size)
        return error_set(err, -EBADMSG,
                         "%s/index/%s.idx is %s at offset %" PRIu64
                         "; the stream was read without it",
                         folder->path, file->name, fault ? fault : "cut short", at);
    if (covered > file->size)
        return error_set(err, -EBADMSG,
                         "%s/%s is cut short at offset %" PRIu64 ": its index lists %" PRIu64
                         " bytes",
                         folder->path, file->name, file->size, covered);
    return 0;
}
