/*
 * file_space.h - a space that holds one file, and stands for every process that maps it.
 *
 * Its pid is 0, and reading it gives the file's bytes. A file that can be loaded anywhere has its
 * code at SPACE_FILE_BASE plus its offset in the file.
 */
#ifndef DOWSE_SYMBOLS_FILE_SPACE_H
#define DOWSE_SYMBOLS_FILE_SPACE_H

#include "base/file_base.h"
#include "symbols/space.h"

/* `source` opens the file, and `path` names it. Returns 0 or a negative errno. */
int space_of_file(const char *source, const char *path, struct space **out);
bool space_is_file(const struct space *space);

#endif
