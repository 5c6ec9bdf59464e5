/*
 * python_frames.h - decodes the Python frames that jstack() stores (builtins/python.h).
 */
#ifndef DOWSE_SYMBOLS_PYTHON_FRAMES_H
#define DOWSE_SYMBOLS_PYTHON_FRAMES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

/* The words are unaligned and untrusted. */
struct python_frames {
    const uint8_t *words;
    uint32_t count;
    uint32_t calls; /* of the interpreter, whose frames are still to be appended */
    bool is_cut;
};

/* Takes all of a stack's words. Returns how many of them are native frames. */
uint32_t python_frames_find(const uint8_t *words, uint32_t count, struct python_frames *out);

/* Appends a line, file.py`function, for each frame of the innermost call that is left. */
void python_frames_append_call(struct python_frames *frames, struct text *out);

#endif
