/*
 * frames.h - the source's frames at one instruction: the inlined calls, and the file and line.
 */
#ifndef DOWSE_DEBUGINFO_FRAMES_H
#define DOWSE_DEBUGINFO_FRAMES_H

#include "symbols/space.h"

struct source_frame {
    const char *function; /* NULL in the last, which is the function that has a symbol */
    const char *file;     /* NULL where it is not known */
    uint32_t line;
};

/*
 * The innermost comes first. They live as long as the object. Returns NULL if DWARF says nothing of
 * the address. It asks no debuginfod server.
 */
const struct source_frame *debuginfo_frames(const struct object *object, uint64_t address);

#endif
