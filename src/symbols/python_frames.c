#include "symbols/python_frames.h"

#include <string.h>

#include "builtins/python.h"

enum {
    WORD = sizeof(uint64_t)
};

struct python_text {
    const uint8_t *bytes;
    uint32_t size;
    uint32_t width;
};

struct python_frame {
    unsigned flags;
    struct python_text name;
    struct python_text file;
};

static uint64_t word_at(const uint8_t *words, uint32_t index)
{
    uint64_t word;

    memcpy(&word, words + (size_t)index * WORD, WORD);
    return word;
}

static bool is_header(uint64_t word)
{
    return word >> 56 == PYTHON_HEADER >> 56;
}

static bool take_text(struct python_frames *frames, uint64_t description, struct python_text *out)
{
    uint32_t size = description & UINT8_MAX;
    uint32_t words = (size + WORD - 1) / WORD;

    *out = (struct python_text){frames->words, size, description >> PYTHON_WIDTH_SHIFT & UINT8_MAX};
    if (words > frames->count)
        return false;
    frames->words += (size_t)words * WORD;
    frames->count -= words;
    return true;
}

/* Returns false after the last, having noted whether the stack was cut. */
static bool take_frame(struct python_frames *frames, struct python_frame *out)
{
    uint64_t header = frames->count > 0 ? word_at(frames->words, 0) : 0;

    out->flags = header >> PYTHON_FLAGS_SHIFT & UINT8_MAX;
    if (!is_header(header) || out->flags & PYTHON_END) {
        frames->is_cut = out->flags & PYTHON_CUT;
        return false;
    }
    frames->words += WORD;
    frames->count--;
    return take_text(frames, header >> PYTHON_NAME_SHIFT, &out->name) &&
           take_text(frames, header >> PYTHON_FILE_SHIFT, &out->file);
}

uint32_t python_frames_find(const uint8_t *words, uint32_t count, struct python_frames *out)
{
    uint32_t native = 0;
    bool is_open = false;

    while (native < count && !is_header(word_at(words, native)))
        native++;
    *out = (struct python_frames){.words = words + (size_t)native * WORD, .count = count - native};

    struct python_frames rest = *out;

    for (struct python_frame frame; take_frame(&rest, &frame);) {
        is_open = !(frame.flags & PYTHON_ENTERS);
        out->calls += !is_open;
    }
    out->calls += is_open;
    out->is_cut = rest.is_cut;
    return native;
}

static void append_utf8(struct text *out, uint32_t character)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    unsigned more =
        (unsigned)(character >= 0x80U) + (character >= 0x800U) + (character >= 0x10000U);

    text_fill(out, (char)(leads[more] | character >> 6 * more), 1);
    while (more-- > 0)
        text_fill(out, (char)(0x80 | (character >> 6 * more & 0x3f)), 1);
}

/* CPython keeps a string's code points in 1, 2 or 4 bytes each. */
static void decode(struct python_text text, struct text *out)
{
    for (uint32_t at = 0; text.width - 1 < sizeof(uint32_t) && at + text.width <= text.size;
         at += text.width) {
        uint32_t character = 0;

        memcpy(&character, text.bytes + at, text.width);

        /* A newline would part the frames, and a surrogate has no UTF-8. */
        bool is_plain =
            character >= ' ' && character <= 0x10ffff && character >> 11 != 0xd800 >> 11;

        append_utf8(out, is_plain ? character : '?');
    }
}

static void append_frame(const struct python_frame *frame, struct text *out)
{
    struct text file = {0};
    struct text name = {0};

    decode(frame->file, &file);
    decode(frame->name, &name);
    /* 3.13 puts a frame of its own under each call of __init__. */
    if (strcmp(text_string(&file), "__init__") != 0)
        text_printf(out, "%s`%s\n", basename(text_string(&file)),
                    name.length ? text_string(&name) : "?");
    out->failed |= file.failed || name.failed;
    text_release(&file);
    text_release(&name);
}

void python_frames_append_call(struct python_frames *frames, struct text *out)
{
    struct python_frame frame = {0};

    frames->calls -= frames->calls > 0;
    while (!(frame.flags & PYTHON_ENTERS) && take_frame(frames, &frame))
        if (!(frame.flags & PYTHON_EMPTY))
            append_frame(&frame, out);
}
