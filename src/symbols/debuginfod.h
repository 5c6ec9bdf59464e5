/*
 * debuginfod.h - fetches debug files from the servers that DEBUGINFOD_URLS names.
 */
#ifndef DOWSE_SYMBOLS_DEBUGINFOD_H
#define DOWSE_SYMBOLS_DEBUGINFOD_H

#include "symbols/elf_file.h"

/* The path of the file in the user's cache, which the caller frees; or NULL. */
char *debuginfod_fetch(struct bytes build_id);

/* What the user can do about a file that was not fetched, as the end of a sentence. */
const char *debuginfod_advice(void);

#endif
