/*
 * helpers.c - __print_symbolic and its kin, for when the program evaluates TP_printk's arguments.
 *
 * All of this may run in a signal handler.
 */
#include <dowse/tracepoint/support.h>

static void put_text(struct dowse_tp_scratch *scratch, const char *text)
{
    while (*text && scratch->used < sizeof(scratch->text))
        scratch->text[scratch->used++] = *text++;
}

/* With at least `digits` of them. */
static void put_hex(struct dowse_tp_scratch *scratch, const char *prefix, uint64_t value,
                    int digits)
{
    char text[2 * sizeof(value) + 1] = "";
    char *start = text + 2 * sizeof(value);

    for (; value || digits > 0; value >>= 4, digits--)
        *--start = "0123456789abcdef"[value & 0xf];
    put_text(scratch, prefix);
    put_text(scratch, start);
}

static bool is_full(const struct dowse_tp_scratch *scratch)
{
    return scratch->used == sizeof(scratch->text);
}

/* Ends the string that began at `start`. */
static const char *finish(struct dowse_tp_scratch *scratch, size_t start)
{
    static const char mark[] = "...";

    if (!is_full(scratch)) {
        scratch->text[scratch->used++] = '\0';
        return scratch->text + start;
    }
    if (scratch->used - start < sizeof(mark))
        return mark;
    memcpy(scratch->text + scratch->used - sizeof(mark), mark, sizeof(mark));
    return scratch->text + start;
}

/* A small negative number is taken to be an int, as most fields are. */
static uint64_t bits_of(dowse_tp_value value)
{
    return value < 0 && value >= INT_MIN ? (uint32_t)value : (uint64_t)value;
}

/* With no separator it is __print_symbolic, and otherwise __print_flags. */
const char *dowse_tracepoint_names(struct dowse_tp_scratch *scratch, dowse_tp_value value,
                                   const char *separator, struct dowse_tp_list list)
{
    size_t start = scratch->used;
    uint64_t left = bits_of(value);

    for (const struct dowse_tp_symbol *item = list.items; item < list.items + list.count; item++) {
        uint64_t bits = bits_of(item->value);

        if (!item->name)
            continue;
        /* A flag of 0 names the empty set. */
        if ((!separator || !bits) && (bits == bits_of(value) || (uint64_t)item->value == left))
            return item->name;
        if (!separator || !bits || (left & bits) != bits)
            continue;
        put_text(scratch, scratch->used > start ? separator : "");
        put_text(scratch, item->name);
        left &= ~bits;
    }
    if (left && separator && scratch->used > start)
        put_text(scratch, separator);
    if (left || !separator)
        put_hex(scratch, "0x", left, 1);
    return finish(scratch, start);
}

const char *dowse_tracepoint_hex(struct dowse_tp_scratch *scratch, const void *bytes,
                                 long long size, const char *separator)
{
    size_t start = scratch->used;

    for (long long i = 0; bytes && i < size && !is_full(scratch); i++)
        put_hex(scratch, i ? separator : "", ((const uint8_t *)bytes)[i], 2);
    return finish(scratch, start);
}

const char *dowse_tracepoint_array(struct dowse_tp_scratch *scratch, const void *items,
                                   long long count, size_t item_size)
{
    size_t start = scratch->used;

    put_text(scratch, "{");
    for (long long i = 0; items && dowse_tp_fits_word(item_size) && i < count && !is_full(scratch);
         i++) {
        const char *item = (const char *)items + (size_t)i * item_size;

        put_hex(scratch, i ? ",0x" : "0x", dowse_tp_word(item, item_size, DOWSE_TP_UNSIGNED), 1);
    }
    put_text(scratch, "}");
    return finish(scratch, start);
}

const char *dowse_tracepoint_bitmask(struct dowse_tp_scratch *scratch, const void *bytes,
                                     size_t size)
{
    size_t start = scratch->used;

    for (size_t i = size; i-- && !is_full(scratch);)
        put_hex(scratch, i % 4 == 3 && i + 1 < size ? "," : "", ((const uint8_t *)bytes)[i], 2);
    return finish(scratch, start);
}
