/*
 * The built-in behind jstack() in a Python process. It runs while other threads change what it
 * reads, so any pointer may be stale: every read may fail, and every loop has a bound.
 */
#include "builtins/python.h"

#include "builtins/call.h"

enum {
    PYTHON_WORD = sizeof(uint64_t),
    MOST_PYTHON_THREADS = 4096,
    UNICODE_LENGTH = 16,
    UNICODE_STATE = 32,
    UNICODE_IS_COMPACT = 1 << 5,
    UNICODE_IS_ASCII = 1 << 6,
    OWNED_BY_C_STACK = 3,
};

/* Keeps the compiler from working out each member's address early, as BPF has little stack. */
static uint64_t anew(uint64_t address)
{
    __asm__ volatile("" : "+r"(address));
    return address;
}

#define LAYOUT(member) \
    dowse_load(call, anew(layout) + offsetof(struct python_layout, member), PYTHON_WORD)
#define FOLLOW(object, member) builtin_peek(call, (object) + LAYOUT(member))

static uint64_t find_python_frame(struct dowse_call *call, uint64_t layout)
{
    uint64_t thread = FOLLOW(FOLLOW(0, main_interpreter), first_thread);

    for (uint32_t i = 0; thread && i < MOST_PYTHON_THREADS; i++) {
        if (FOLLOW(thread, thread_id) == LAYOUT(thread_pointer)) {
            uint64_t frame = FOLLOW(thread, thread_frame);

            return frame && LAYOUT(has_c_frame) ? FOLLOW(frame, c_frame) : frame;
        }
        thread = FOLLOW(thread, next_thread);
    }
    return 0;
}

static bool has_slash(uint64_t word)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;

    word ^= ones * '/';
    return (word - ones) & ~word & ones << 7;
}

/*
 * Copies a name's start, or a path's end, to the result from word `at` on. There is room. Returns
 * the 16 bits that describe it.
 */
static uint64_t copy_python_text(struct dowse_call *call, uint64_t layout, uint64_t text,
                                 uint64_t at, uint64_t is_path)
{
    uint64_t state = builtin_peek(call, text + UNICODE_STATE);
    uint64_t width = state >> 2 & 7;
    uint64_t size = builtin_peek(call, text + UNICODE_LENGTH) * width;
    uint64_t data = text + (state & UNICODE_IS_ASCII ? LAYOUT(ascii_data) : LAYOUT(unicode_data));
    uint64_t from = 0;

    if (!(state & UNICODE_IS_COMPACT))
        return 0;
    if (is_path) {
        /* The bytes after the last whole word may be rubbish. */
        from = size / PYTHON_WORD * PYTHON_WORD;
        while (from > 0 && size - from <= PYTHON_LONGEST_TEXT - PYTHON_WORD) {
            from -= PYTHON_WORD;
            if (width == 1 && has_slash(builtin_peek(call, data + from)))
                break;
        }
    }
    size = size - from < PYTHON_LONGEST_TEXT ? size - from : PYTHON_LONGEST_TEXT;
    for (uint64_t done = 0; done < size; done += PYTHON_WORD)
        builtin_set_result_word(call, at + done / PYTHON_WORD,
                                builtin_peek(call, data + from + done));
    return width << PYTHON_WIDTH_SHIFT | size;
}

static uint64_t words_in_text(uint64_t description)
{
    return ((description & UINT8_MAX) + PYTHON_WORD - 1) / PYTHON_WORD;
}

/* Returns the next free word. */
static uint64_t add_python_frame(struct dowse_call *call, uint64_t layout, uint64_t frame,
                                 uint64_t at)
{
    uint64_t flags = 0;
    uint64_t name = 0;
    uint64_t file = 0;

    if (!LAYOUT(owner))
        flags = !LAYOUT(entry_flag) || (uint8_t)FOLLOW(frame, entry_flag) ? PYTHON_ENTERS : 0;
    else if ((uint8_t)FOLLOW(frame, owner) == OWNED_BY_C_STACK)
        flags = PYTHON_ENTERS | PYTHON_EMPTY;
    if (!(flags & PYTHON_EMPTY)) {
        uint64_t code = FOLLOW(frame, frame_code);

        name = copy_python_text(call, layout, FOLLOW(code, code_name), at + 1, false);
        file = copy_python_text(call, layout, FOLLOW(code, code_file), at + 1 + words_in_text(name),
                                true);
    }
    builtin_set_result_word(call, at,
                            PYTHON_HEADER | flags << PYTHON_FLAGS_SHIFT |
                                file << PYTHON_FILE_SHIFT | name << PYTHON_NAME_SHIFT);
    return at + 1 + words_in_text(name) + words_in_text(file);
}

static uint64_t copy_native_frames(struct dowse_call *call, uint64_t native, uint64_t count)
{
    for (uint64_t i = 1; i <= count; i++)
        builtin_set_result_word(call, i, dowse_load(call, native + i * PYTHON_WORD, PYTHON_WORD));
    return count + 1;
}

bool builtin_python_stack_2(struct dowse_call *call, uint64_t native, uint64_t layout)
{
    enum {
        MOST_WORDS = 1 << 16
    };
    uint64_t header = dowse_load(call, native, PYTHON_WORD); /* the count, then the space */
    uint64_t room = LAYOUT(room) % MOST_WORDS;
    uint64_t at = copy_native_frames(call, native, (uint16_t)header);
    uint64_t frame = find_python_frame(call, layout);

    while (frame && at + PYTHON_LARGEST_FRAME <= room) {
        at = add_python_frame(call, layout, frame, at);
        frame = FOLLOW(frame, previous_frame);
    }
    builtin_set_result_word(call, at,
                            PYTHON_HEADER | (uint64_t)(PYTHON_END | (frame ? PYTHON_CUT : 0))
                                                << PYTHON_FLAGS_SHIFT);
    builtin_set_result_word(call, 0, (header & ~(uint64_t)UINT32_MAX) | at);
    return true;
}
