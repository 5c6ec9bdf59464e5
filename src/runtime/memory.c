/*
 * memory.c - every access that a clause makes by address.
 */
#include <string.h>

#include "runtime/firing.h"
#include "runtime/scan.h"
#include "runtime/system.h"

enum {
    WORD = sizeof(uint64_t)
};

struct span {
    uint8_t *data;
    uint64_t size;
};

static struct span slot_span(struct firing *firing, struct extent part)
{
    return (struct span){firing_slot_part(firing, part), part.size};
}

static struct span region_span(struct firing *firing, enum region region)
{
    const struct layout *layout = firing_layout(firing);
    const struct image_probe *probe = firing->probe;

    switch (region) {
    case REGION_TEMPORARY:
        return slot_span(firing, layout->temporaries);
    case REGION_SCRATCH:
        return (struct span){firing_slot_part(firing, layout->scratch), firing->scratch_used};
    case REGION_LOCAL:
        return slot_span(firing, layout->locals);
    case REGION_THREAD:
        return firing->shared_row ? (struct span){firing->shared_row, layout->thread_variables.size}
                                  : slot_span(firing, layout->thread_variables);
    case REGION_GLOBAL:
        return (struct span){firing->globals, layout->globals.size};
    case REGION_STRINGS:
        return (struct span){(uint8_t *)probe->image->strings, probe->image->strings_size};
    case REGION_NAMES:
        return (struct span){(uint8_t *)probe->names, probe->names_size};
    case REGION_CONTEXT:
        return (struct span){(uint8_t *)firing->environment->execname, EXECNAME_SIZE};
    default:
        return (struct span){(uint8_t *)firing->event, firing->event_size};
    }
}

/* From an address to the end of its region. `data` is NULL if it is in none. */
static inline struct span span_from(struct firing *firing, uint64_t address)
{
    if (!address_is_own(address))
        return (struct span){0};

    struct span span = region_span(firing, address_region(address));
    uint32_t offset = (uint32_t)address;

    if (!span.data || offset > span.size)
        return (struct span){0};
    return (struct span){span.data + offset, span.size - offset};
}

void *firing_borrow(struct firing *firing, uint64_t address, uint64_t size, enum access access)
{
    struct span span = span_from(firing, address);

    if (!span.data || size > span.size ||
        (access == ACCESS_WRITE && address_region(address) >= REGION_FIRST_READ_ONLY)) {
        firing_fault(firing, FAULT_BAD_ADDRESS, address);
        return NULL;
    }
    return span.data;
}

static const char *borrow_bounded(struct firing *firing, uint64_t address, uint64_t limit,
                                  uint64_t *length)
{
    struct span span = span_from(firing, address);

    if (!span.size) {
        firing_fault(firing, FAULT_BAD_ADDRESS, address);
        return NULL;
    }
    *length = scan_length(span.data, span.size < limit ? span.size : limit);
    return (const char *)span.data;
}

const char *firing_borrow_text(struct firing *firing, uint64_t address, uint64_t *size)
{
    struct span span = span_from(firing, address);
    uint64_t strsize = firing_layout(firing)->strsize;

    *size = span.size < strsize ? span.size : strsize;
    if (!span.size)
        firing_fault(firing, FAULT_BAD_ADDRESS, address);
    return span.size ? (const char *)span.data : NULL;
}

const char *firing_borrow_string(struct firing *firing, uint64_t address, uint32_t *length)
{
    uint64_t size;
    const char *text = firing_borrow_text(firing, address, &size);

    *length = (uint32_t)scan_length(text, size);
    return text;
}

int64_t firing_copy_string(struct firing *firing, char *to, uint64_t address, uint64_t limit)
{
    uint64_t size;
    const char *text = firing_borrow_text(firing, address, &size);

    return text ? (int64_t)scan_copy(to, text, size < limit ? size : limit) : -1;
}

static uint64_t bytes_left_in_page(uint64_t address)
{
    return MEMORY_PAGE - address % MEMORY_PAGE;
}

/* The hook has just written to the page of the stack pointer, so that page is there. */
static bool is_beside_stack_pointer(const struct firing *firing, uint64_t address)
{
    uint64_t sp = firing->stack_pointer;

    return sp && address >= sp && address / MEMORY_PAGE == (sp - 1) / MEMORY_PAGE;
}

/* Reads less than a word, in one load of a word that lies in the same page. */
static bool copy_part_of_word(struct firing *firing, uint8_t *to, uint64_t address, uint64_t size)
{
    uint64_t early = bytes_left_in_page(address) < WORD ? WORD - bytes_left_in_page(address) : 0;
    uint64_t word;

    if (window_copy(firing, &word, address - early, WORD, false) < 0)
        return false;
    word >>= 8 * early;
    for (uint64_t i = 0; i < size; i++, word >>= 8)
        to[i] = (uint8_t)word;
    return true;
}

/* For a range within one page that no window shows. */
static bool copy_without_window(struct firing *firing, void *to, uint64_t address, uint64_t size)
{
    if (!is_beside_stack_pointer(firing, address))
        return firing->environment->system_calls &&
               read_through_kernel(firing->tid, to, address, size) == size;
    memcpy(to, (const void *)address, size);
    return true;
}

static bool copy_from_page(struct firing *firing, void *to, uint64_t address, uint64_t size)
{
    uint64_t whole = size - size % WORD;

    if (firing->environment->memory_map &&
        (!whole || window_copy(firing, to, address, whole, false) >= 0) &&
        (whole == size ||
         copy_part_of_word(firing, (uint8_t *)to + whole, address + whole, size - whole)))
        return true;
    return copy_without_window(firing, to, address, size);
}

bool firing_try_read(struct firing *firing, void *to, uint64_t address, uint64_t size)
{
    for (uint64_t done = 0, part; done < size; done += part) {
        part = bytes_left_in_page(address + done);
        part = part < size - done ? part : size - done;
        if (!copy_from_page(firing, (uint8_t *)to + done, address + done, part))
            return false;
    }
    return true;
}

static void fault_at(struct firing *firing, uint64_t address)
{
    if (firing_may_call_system(firing))
        firing_fault(firing, FAULT_BAD_ADDRESS, address);
}

bool firing_read(struct firing *firing, void *to, uint64_t address, uint64_t size)
{
    if (address_is_own(address)) {
        const void *from = firing_borrow(firing, address, size, ACCESS_READ);

        if (from)
            memmove(to, from, size);
        return from != NULL;
    }
    if (firing_try_read(firing, to, address, size))
        return true;
    fault_at(firing, address);
    return false;
}

/* Clears what follows the NUL in a word of a copy, and returns the NUL's place in the word. */
static uint64_t end_string_in_word(char *place)
{
    uint64_t word;

    __builtin_memcpy(&word, place, WORD);

    uint64_t zeros = scan_zeros(word);

    word &= zeros ^ (zeros - 1);
    __builtin_memcpy(place, &word, WORD);
    return (unsigned)__builtin_ctzll(zeros) / 8;
}

static int64_t read_foreign_string(struct firing *firing, char *to, uint64_t address,
                                   uint64_t limit)
{
    uint64_t length = 0;

    while (length < limit) {
        uint64_t part = bytes_left_in_page(address + length);

        part = part < limit - length ? part : limit - length;

        uint64_t whole = part - part % WORD;
        int64_t copied =
            whole ? window_copy(firing, to + length, address + length, whole, true) : -1;

        if (copied >= 0) {
            length += (uint64_t)copied;
            if ((uint64_t)copied < whole)
                return (int64_t)(length + end_string_in_word(to + length));
            continue;
        }
        if (!(whole ? copy_without_window : copy_from_page)(firing, to + length, address + length,
                                                            part)) {
            to[length] = '\0';
            fault_at(firing, address + length);
            return -1;
        }

        uint64_t found = scan_length(to + length, part);

        length += found;
        if (found < part)
            break;
    }
    to[length] = '\0';
    return (int64_t)length;
}

static int64_t read_string(struct firing *firing, char *to, uint64_t address, uint64_t size)
{
    if (!address_is_own(address))
        return read_foreign_string(firing, to, address, size - 1);

    uint64_t length;
    const char *from = borrow_bounded(firing, address, size - 1, &length);

    if (!from)
        return -1;
    memmove(to, from, length);
    to[length] = '\0';
    return (int64_t)length;
}

/* Whether a string goes on at this address. Looking is no fault, as the script did not ask to. */
static bool goes_on_at(struct firing *firing, uint64_t address)
{
    enum fault fault = firing->fault;
    char next = 0;

    firing_read(firing, &next, address, sizeof(next));
    firing->fault = fault;
    return next;
}

int64_t firing_read_string(struct firing *firing, char *to, uint64_t address, uint64_t size)
{
    int64_t length = read_string(firing, to, address, size);

    if (length == firing_layout(firing)->strsize && goes_on_at(firing, address + (uint64_t)length))
        firing_drop(firing, DROP_CUT);
    return length;
}

uint64_t firing_allocate(struct firing *firing, uint64_t size)
{
    struct extent scratch = firing_layout(firing)->scratch;
    uint64_t start = (firing->scratch_used + 7) & ~UINT64_C(7);

    if (start > scratch.size || size > scratch.size - start) {
        firing_fault(firing, FAULT_NO_SCRATCH, size);
        return 0;
    }
    memset(firing_slot_part(firing, scratch) + firing->scratch_used, 0,
           start + size - firing->scratch_used);
    firing->scratch_used = start + size;
    return address_make(REGION_SCRATCH, (uint32_t)start);
}
