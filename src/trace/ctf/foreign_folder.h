/*
 * foreign_folder.h - the files of one CTF trace.
 */
#ifndef DOWSE_TRACE_CTF_FOREIGN_FOLDER_H
#define DOWSE_TRACE_CTF_FOREIGN_FOLDER_H

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

struct foreign_file {
    const char *name;
    uint64_t size;
    uint64_t cut; /* unless 0, the size that a stand-in is to have once it has been indexed */
};

struct foreign_folder {
    const char *path; /* as the user knows it */
    const char *real; /* absolute; where to read, which may be a stand-in */
    uint64_t metadata_size;
    struct foreign_file *files; /* the streams, in order of name */
    size_t file_count;
};

int foreign_folder_list(struct foreign_folder *folder, const char *path, struct arena *arena,
                        struct error *err);

/* Checks LTTng's index of a stream, if there is one. Returns 0 or -EBADMSG. */
int foreign_folder_check_index(const struct foreign_folder *folder, const struct foreign_file *file,
                               struct error *err);

#endif
