/*
 * python.h - how jstack() reads CPython's frames, and how it stores them after the native ones.
 *
 * Names are copied at the probe, because code objects are freed and processes end. In a struct
 * frames, each Python frame is a header word, the words of its function's name, and the words of
 * the end of its file's path. A header with PYTHON_END follows the last.
 */
#ifndef DOWSE_BUILTINS_PYTHON_H
#define DOWSE_BUILTINS_PYTHON_H

#include <stdbool.h>
#include <stdint.h>

struct dowse_call;

/* Where one version of CPython keeps things. All but the first three are offsets in its structs. */
struct python_layout {
    uint64_t thread_pointer;   /* of the firing thread, which is Python's id for it */
    uint64_t room;             /* words, in the result */
    uint64_t main_interpreter; /* the address of the pointer to it */
    uint64_t first_thread;
    uint64_t next_thread;
    uint64_t thread_id;
    uint64_t thread_frame;
    uint64_t has_c_frame; /* thread_frame leads to a struct that has the frame at `c_frame` */
    uint64_t c_frame;
    uint64_t previous_frame;
    uint64_t frame_code;
    uint64_t entry_flag; /* if not 0, set in the frame for which the interpreter was called */
    uint64_t owner;      /* if not 0, a frame of no function stands for each such call */
    uint64_t code_name;
    uint64_t code_file;
    uint64_t ascii_data;
    uint64_t unicode_data;
};

enum {
    PYTHON_WORDS_FOR_FRAME = 6,                             /* of room, on average */
    PYTHON_LONGEST_TEXT = 120,                              /* bytes */
    PYTHON_LARGEST_FRAME = 1 + 2 * PYTHON_LONGEST_TEXT / 8, /* words */
};

/* The words of the result of jstack(frames). */
static inline uint32_t python_room(uint32_t frames)
{
    return frames * (1 + PYTHON_WORDS_FOR_FRAME) + PYTHON_LARGEST_FRAME + 1;
}

/* A header. Its top byte is one that no address has. Each text is described by 16 bits. */
#define PYTHON_HEADER (UINT64_C(0xfe) << 56)
enum {
    PYTHON_NAME_SHIFT = 0,
    PYTHON_FILE_SHIFT = 16,
    PYTHON_FLAGS_SHIFT = 32,
    PYTHON_WIDTH_SHIFT = 8, /* the bytes in a character, above the bytes in the text */

    PYTHON_ENTERS = 1 << 0, /* it is the outermost frame of one call of the interpreter */
    PYTHON_EMPTY = 1 << 1,  /* it only carries that flag, for the frame before it */
    PYTHON_END = 1 << 2,
    PYTHON_CUT = 1 << 3, /* with the end: there were more frames */
};

/* Each engine has these. */

/* Reads a word of the program's memory. Gives 0 if it cannot, and that is no fault. */
uint64_t builtin_peek(struct dowse_call *call, uint64_t address);

/* Sets a word of the result, counting the header of its struct frames as the first. */
void builtin_set_result_word(struct dowse_call *call, uint64_t index, uint64_t word);

#endif
