/*
 * Every access that a clause makes by address.
 */
#include "runtime/bpf/common.h"

enum {
    SMALLEST_PAGE = 4096
};

#define read_program ((long (*)(void *, uint32_t, const void *))(EBPF_TAG + EBPF_READ_PROGRAM))
#define LOW_BITS UINT64_C(0x0101010101010101)

/* From an address to the end of its region. The offset is 0 if it is in none. */
static struct ebpf_span span_from(uint64_t slot, uint64_t address)
{
    struct ebpf_span span;
    uint32_t offset = (uint32_t)address;

    if (!address_is_own(address))
        return (struct ebpf_span){0, 0};
    span = *(struct ebpf_span *)memory_at(slot + offsetof(struct ebpf_firing, regions) +
                                          address_region(address) * sizeof(span));
    if (!span.offset || offset > span.size)
        return (struct ebpf_span){0, 0};
    return (struct ebpf_span){span.offset + offset, span.size - offset};
}

ENTRY borrow(uint64_t slot, uint64_t address, uint64_t size, uint64_t writing)
{
    struct ebpf_span span = span_from(slot, address);

    if (!span.offset || size > span.size ||
        (writing && address_region(address) >= REGION_FIRST_READ_ONLY))
        return raise_fault(slot, FAULT_BAD_ADDRESS, address);
    return span.offset;
}

uint64_t try_to_borrow(uint64_t slot, uint64_t address, uint64_t size)
{
    struct ebpf_span span = span_from(slot, address);

    return span.size < size ? 0 : span.offset;
}

uint64_t bytes_before_nul(uint64_t word)
{
    uint64_t zeros = (word - LOW_BITS) & ~word & LOW_BITS << 7;

    return zeros ? ((((zeros & -zeros) >> 7) - 1) & LOW_BITS) * LOW_BITS >> 56 : sizeof(word);
}

/* It reads whole words, which the memory has room for. */
ENTRY measure_string(uint64_t offset, uint64_t limit)
{
    for (uint64_t length = 0; length < limit; length += sizeof(uint64_t)) {
        uint64_t count = bytes_before_nul(WORD_AT(offset + length));

        if (count < sizeof(uint64_t))
            return smaller(length + count, limit);
    }
    return limit;
}

static uint64_t find_string(uint64_t slot, uint64_t address, uint64_t limit)
{
    struct ebpf_span span = span_from(slot, address);

    if (!span.size)
        return raise_fault(slot, FAULT_BAD_ADDRESS, address);
    return STRING(span.offset, measure_string(span.offset, smaller(span.size, limit)));
}

ENTRY borrow_string(uint64_t slot, uint64_t address, uint64_t limit)
{
    return find_string(slot, address, limit);
}

ENTRY move_overlapping(uint64_t to, uint64_t from, uint64_t size)
{
    for (uint64_t done = 0; done < size; done++) {
        uint64_t at = to < from ? done : size - 1 - done;
        uint8_t byte = BYTE_AT(from + at);

        BYTE_AT(to + at) = byte;
    }
    return 0;
}

uint64_t copy_apart(uint64_t to, uint64_t from, uint64_t size)
{
    return (uint64_t)bpf_probe_read_kernel(memory_at(to), SIZE(size), memory_at(from));
}

uint64_t move_bytes(uint64_t to, uint64_t from, uint64_t size)
{
    return to - from < size || from - to < size ? move_overlapping(to, from, size)
                                                : copy_apart(to, from, size);
}

/* A read that fails leaves zeros. */
ENTRY zero_bytes(uint64_t to, uint64_t size)
{
    return (uint64_t)bpf_probe_read_kernel(memory_at(to), SIZE(size), NULL);
}

/* The size is a whole number of words. */
ENTRY are_zeros(uint64_t offset, uint64_t size)
{
    for (uint64_t at = 0; at < size; at += sizeof(uint64_t)) {
        if (WORD_AT(offset + at))
            return false;
    }
    return true;
}

static bool is_kernel_address(uint64_t address)
{
    return (int64_t)address < 0;
}

bool read_foreign(void *to, uint64_t address, uint32_t size)
{
    return (is_kernel_address(address) ? bpf_probe_read_kernel(to, size, (void *)address)
                                       : read_program(to, size, (void *)address)) == 0;
}

/* Asked before a read, so that a bad pointer does not wipe the variable that it was to fill. */
static bool is_readable(uint64_t address)
{
    uint8_t byte;

    return read_foreign(&byte, address, sizeof(byte));
}

ENTRY read_bytes(uint64_t slot, uint64_t to, uint64_t address, uint64_t size)
{
    if (address_is_own(address)) {
        uint64_t from = borrow(slot, address, size, false);

        if (from)
            move_bytes(to, from, size);
        return from;
    }
    if (size && !(is_readable(address) && read_foreign(memory_at(to), address, SIZE(size))))
        return raise_fault(slot, FAULT_BAD_ADDRESS, address);
    return true;
}

/* Returns the size of the copy with its NUL, or a negative errno. */
static long read_foreign_string(uint64_t to, uint64_t address, uint64_t size)
{
    if (is_kernel_address(address))
        return bpf_probe_read_kernel_str(memory_at(to), SIZE(size), (void *)address);

    long copied = bpf_probe_read_user_str(memory_at(to), SIZE(size), (void *)address);

    /* That helper never waits for a page, and the string may run on into an absent one. */
    if (copied < 0 && is_readable((address | (SMALLEST_PAGE - 1)) + 1))
        copied = bpf_probe_read_user_str(memory_at(to), SIZE(size), (void *)address);
    /* Linux 6.12 and older count no NUL for an empty string. */
    return copied == 0 && size > 0 ? 1 : copied;
}

/* A copy has stopped after strsize bytes, at this address. Returns true. */
ENTRY count_if_cut(uint64_t slot, uint64_t address)
{
    struct ebpf_span span = span_from(slot, address);
    uint8_t next = 0;

    if (span.size)
        next = BYTE_AT(span.offset);
    else if (!address_is_own(address))
        read_foreign(&next, address, sizeof(next));
    if (next)
        count_drop(DROP_CUT);
    return true;
}

ENTRY read_string(uint64_t slot, uint64_t to, uint64_t address, uint64_t size)
{
    uint64_t string = 0;

    if (address_is_own(address)) {
        string = find_string(slot, address, size - 1);
        if (!string)
            return 0;
        if (STRING_LENGTH(string) == CONTROL->strsize)
            count_if_cut(slot, address + STRING_LENGTH(string));
        move_bytes(to, STRING_OFFSET(string), STRING_LENGTH(string));
    } else if (size > 1 && is_readable(address)) {
        long copied = read_foreign_string(to, address, size);

        if (copied <= 0)
            return raise_fault(slot, FAULT_BAD_ADDRESS, address);
        return copied <= CONTROL->strsize || count_if_cut(slot, address + CONTROL->strsize);
    } else if (size > 1) {
        raise_fault(slot, FAULT_BAD_ADDRESS, address);
    }
    BYTE_AT(to + STRING_LENGTH(string)) = 0;
    return FIRING->fault == FAULT_NONE;
}

/* Gives at most 8 bytes, extended with zeros. */
ENTRY load_integer(uint64_t slot, uint64_t address, uint64_t size)
{
    uint64_t value = 0;

    if (address_is_own(address)) {
        uint64_t from = borrow(slot, address, size, false);
        uint64_t unused = 64 - 8 * size;

        return from ? WORD_AT(from) << unused >> unused : 0;
    }
    size = (size - 1) % sizeof(value);
    __asm__ volatile("" : "+r"(size)); /* so that the verifier sees the bound */
    return read_foreign(&value, address, (uint32_t)size + 1)
               ? value
               : raise_fault(slot, FAULT_BAD_ADDRESS, address);
}

ENTRY store_integer(uint64_t slot, uint64_t value, uint64_t address, uint64_t size)
{
    uint64_t to = borrow(slot, address, size, true);

    if (!to)
        return 0;
    if (size == 8)
        WORD_AT(to) = value;
    else if (size == 4)
        *(uint32_t *)memory_at(to) = (uint32_t)value;
    else if (size == 2)
        *(uint16_t *)memory_at(to) = (uint16_t)value;
    else
        BYTE_AT(to) = (uint8_t)value;
    return 0;
}

/* The instructions copys, copyb and zero. */

ENTRY copy_string(uint64_t slot, uint64_t from, uint64_t size, uint64_t address)
{
    uint64_t to = borrow(slot, address, size, true);

    return to && size ? read_string(slot, to, from, size) : 0;
}

ENTRY copy_bytes(uint64_t slot, uint64_t from, uint64_t size, uint64_t address)
{
    uint64_t to = borrow(slot, address, size, true);

    return to && size ? read_bytes(slot, to, from, size) : 0;
}

ENTRY clear_bytes(uint64_t slot, uint64_t size, uint64_t address)
{
    uint64_t to = borrow(slot, address, size, true);

    return to ? zero_bytes(to, size) : 0;
}

/* The word's bytes that are within a string of `left` more, with the first as the highest. */
static uint64_t ordered_word(uint64_t offset, uint64_t left)
{
    uint64_t word = __builtin_bswap64(WORD_AT(offset));

    return left < sizeof(word) ? word & ~(UINT64_MAX >> 8 * left) : word;
}

ENTRY order_strings(uint64_t left, uint64_t right)
{
    uint64_t shared = smaller(STRING_LENGTH(left), STRING_LENGTH(right));

    for (uint64_t at = 0; at < shared; at += sizeof(uint64_t)) {
        uint64_t first = ordered_word(STRING_OFFSET(left) + at, shared - at);
        uint64_t second = ordered_word(STRING_OFFSET(right) + at, shared - at);

        if (first != second)
            return first < second ? UINT64_MAX : 1;
    }
    return STRING_LENGTH(left) - STRING_LENGTH(right);
}

ENTRY compare_strings(uint64_t slot, uint64_t left, uint64_t right)
{
    left = borrow_string(slot, left, CONTROL->strsize);
    return order_strings(left, borrow_string(slot, right, CONTROL->strsize));
}

/* BPF has signed division only from Linux 6.6. The divisor is not zero. */

ENTRY divide_signed(uint64_t left, uint64_t right)
{
    uint64_t quotient = size_of(left) / size_of(right);

    return (int64_t)(left ^ right) < 0 ? -quotient : quotient;
}

ENTRY remainder_signed(uint64_t left, uint64_t right)
{
    uint64_t remainder = size_of(left) % size_of(right);

    return (int64_t)left < 0 ? -remainder : remainder;
}
