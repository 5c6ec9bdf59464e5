/*
 * index.h - LTTng's index of a stream file, which shows whether whole packets are missing from it.
 */
#ifndef DOWSE_TRACE_CTF_INDEX_H
#define DOWSE_TRACE_CTF_INDEX_H

#include <stdint.h>

#include "base/error.h"

/* `stream` is a path with a folder. Returns 0 if it has no index, or one that lists `size` bytes.
 */
int ctf_check_index(const char *stream, uint64_t size, struct error *err);

#endif
