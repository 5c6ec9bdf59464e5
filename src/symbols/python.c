/*
 * The offsets are from each version's own headers, for 64-bit Linux. CPython keeps them the same
 * through a version's patch releases.
 */
#include "symbols/python.h"

#include <string.h>

#include "base/vector.h"
#include "symbols/object.h"

enum {
    OLDEST = 9
};

/* `main_interpreter` counts from _PyRuntime here. */
/* clang-format off */
static const struct python_layout layouts[] = {
    [9 - OLDEST] = {.main_interpreter = 40, .first_thread = 8, .next_thread = 8, .thread_id = 176,
                    .thread_frame = 24, .previous_frame = 24, .frame_code = 32,
                    .code_name = 112, .code_file = 104, .ascii_data = 48, .unicode_data = 72},
    [10 - OLDEST] = {.main_interpreter = 40, .first_thread = 8, .next_thread = 8, .thread_id = 176,
                     .thread_frame = 24, .previous_frame = 24, .frame_code = 32,
                     .code_name = 112, .code_file = 104, .ascii_data = 48, .unicode_data = 72},
    [11 - OLDEST] = {.main_interpreter = 48, .first_thread = 16, .next_thread = 8, .thread_id = 152,
                     .thread_frame = 56, .has_c_frame = true, .c_frame = 8,
                     .previous_frame = 48, .frame_code = 32, .entry_flag = 68,
                     .code_name = 120, .code_file = 112, .ascii_data = 48, .unicode_data = 72},
    [12 - OLDEST] = {.main_interpreter = 48, .first_thread = 72, .next_thread = 8, .thread_id = 136,
                     .thread_frame = 56, .has_c_frame = true, .c_frame = 0,
                     .previous_frame = 8, .frame_code = 0, .owner = 70,
                     .code_name = 120, .code_file = 112, .ascii_data = 40, .unicode_data = 56},
    [13 - OLDEST] = {.main_interpreter = 640, .first_thread = 7344, .next_thread = 8,
                     .thread_id = 152, .thread_frame = 72,
                     .previous_frame = 8, .frame_code = 0, .owner = 70,
                     .code_name = 120, .code_file = 112, .ascii_data = 40, .unicode_data = 56},
};
/* clang-format on */

/* Py_Version came with 3.11. Before that, the newest function that it exports gives it away. */
unsigned python_minor_version(const struct object *object)
{
    uint64_t address = object_find_symbol(object, "Py_Version");
    struct bytes version = address ? object_bytes(object, address) : (struct bytes){0};
    uint32_t number;

    if (version.size >= sizeof(number)) {
        memcpy(&number, version.data, sizeof(number));
        return number >> 24 == 3 ? number >> 16 & UINT8_MAX : 0;
    }
    if (object_find_symbol(object, "PyAIter_Check"))
        return 10;
    return object_find_symbol(object, "PyCMethod_New") ? 9 : 0;
}

uint64_t python_find_runtime(const struct space *space, unsigned *version)
{
    for (size_t i = 0; i < space_object_count(space); i++) {
        const struct object *object = space_object(space, i);
        uint64_t runtime = object->is_gone ? 0 : object_find_symbol(object, "_PyRuntime");

        *version = runtime ? python_minor_version(object) : 0;

        /* A build without the global lock has larger objects. */
        if (*version - OLDEST < ARRAY_LENGTH(layouts) &&
            !object_find_symbol(object, "_Py_DecRefShared"))
            return object_find_copy(object, "_PyRuntime") ?: runtime;
    }
    return 0;
}

bool python_lay_out(uint64_t runtime, uint64_t version, struct python_layout *out)
{
    if (!runtime || version - OLDEST >= ARRAY_LENGTH(layouts))
        return false;
    *out = layouts[version - OLDEST];
    out->main_interpreter += runtime;
    return true;
}

uint64_t python_extra_semaphore(const struct object *object, const char *probe_name)
{
    static const char names[] = "python\0line";
    const struct elf_file *elf = object_elf(object);
    struct bytes notes = elf_file_section_bytes(elf, elf_file_section(elf, ".note.stapsdt"), 1);
    uint64_t addresses[3]; /* of the site, of a base, and of the semaphore */

    if (strcmp(probe_name, "function-entry") != 0 || python_minor_version(object) != 11)
        return 0;
    for (struct note note; elf_file_next_note(&notes, &note);) {
        if (note.content.size < sizeof(addresses) + sizeof(names) ||
            memcmp(note.content.data + sizeof(addresses), names, sizeof(names)) != 0)
            continue;
        memcpy(addresses, note.content.data, sizeof(addresses));

        const struct segment *segment = object_segment_at(object, object->bias + addresses[2]);

        return segment && segment->writable ? object->bias + addresses[2] : 0;
    }
    return 0;
}
