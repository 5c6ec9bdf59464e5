/*
 * dowse/tracepoint/support.h - the functions that generated code calls. Not for direct use.
 */
#ifndef DOWSE_TRACEPOINT_SUPPORT_H
#define DOWSE_TRACEPOINT_SUPPORT_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#ifdef __cplusplus
extern "C++" {
#include <type_traits>

#include "layout.h"

template <typename Type> constexpr int dowse_tp_kind_of()
{
    if constexpr (std::is_enum_v<Type>)
        return dowse_tp_kind_of<std::underlying_type_t<Type>>();
    else if constexpr (std::is_integral_v<Type>)
        return std::is_signed_v<Type> ? DOWSE_TP_SIGNED : DOWSE_TP_UNSIGNED;
    else if constexpr (std::is_pointer_v<Type>)
        return DOWSE_TP_POINTER;
    else
        return std::is_floating_point_v<Type> ? DOWSE_TP_FLOAT : DOWSE_TP_OTHER;
}
#define DOWSE_TP_KIND(value) dowse_tp_kind_of<std::remove_reference_t<decltype(value)>>()
#define DOWSE_TP_ADDRESS(value) __builtin_addressof(value)
#define DOWSE_TP_ASSERT static_assert

/* Takes any integer or enumeration, without a warning. */
struct dowse_tp_number {
    dowse_tp_value value;
    template <typename Value>
    constexpr dowse_tp_number(Value number) : value(static_cast<dowse_tp_value>(number))
    {
    }
    constexpr operator dowse_tp_value() const
    {
        return value;
    }
};
}
#else
#include "layout.h"

/* clang-format off */
#define DOWSE_TP_KIND(value)                                                                    \
    _Generic((value),                                                                           \
        char: CHAR_MIN < 0, signed char: 1, short: 1, int: 1, long: 1, long long: 1,            \
        bool: 0, unsigned char: 0, unsigned short: 0, unsigned: 0, unsigned long: 0,            \
        unsigned long long: 0,                                                                  \
        float: DOWSE_TP_FLOAT, double: DOWSE_TP_FLOAT, long double: DOWSE_TP_FLOAT,             \
        default: __builtin_classify_type(value) == __builtin_classify_type((void *)0)           \
            ? DOWSE_TP_POINTER : DOWSE_TP_OTHER)
/* clang-format on */
#define DOWSE_TP_ADDRESS(value) (&(value))
#define DOWSE_TP_ASSERT _Static_assert

typedef dowse_tp_value dowse_tp_number;
#endif

#define DOWSE_TP_INLINE static inline __attribute__((always_inline, unused))
#define DOWSE_TP_EXPORT __attribute__((visibility("default")))

/* A string or a dynamic array, while its event is being made. */
struct dowse_tp_part {
    char *data;
    const char *source; /* a string's */
    size_t limit;       /* the most of that to read */
    size_t size;        /* what the program may fill */
    size_t kept;        /* what the event has room for */
    size_t offset;
};

/* The { value, "name" } pairs of __print_symbolic or __print_flags. */
struct dowse_tp_list {
    const struct dowse_tp_symbol *items;
    size_t count;
};

/* Holds the strings that TP_printk's helpers make, until they are copied into the event. */
struct dowse_tp_scratch {
    size_t used;
    char text[DOWSE_TP_PART_LIMIT];
};

#ifdef __cplusplus
extern "C" {
#endif

DOWSE_TP_EXPORT void dowse_tracepoint_attach(struct dowse_tracepoint *point);
DOWSE_TP_EXPORT void dowse_tracepoint_detach(struct dowse_tracepoint *point);
DOWSE_TP_EXPORT int dowse_tracepoint_register(struct dowse_tracepoint *point,
                                              void (*function)(void), void *data, int priority);
DOWSE_TP_EXPORT int dowse_tracepoint_unregister(struct dowse_tracepoint *point,
                                                void (*function)(void), void *data);
DOWSE_TP_EXPORT void dowse_tracepoint_synchronize(void);

/* Lists of hooks stay allocated between these two. They take no lock, and may nest. */
DOWSE_TP_EXPORT long *dowse_tracepoint_enter(void);
DOWSE_TP_EXPORT void dowse_tracepoint_leave(long **token);

/* The bytes that a string needs, with its NUL, but at most `limit`. NULL stands for "(null)". */
DOWSE_TP_EXPORT size_t dowse_tracepoint_measure(const char *source, size_t limit);

/* Writes at most `size` bytes, and always a NUL. A string that does not fit ends in "...". */
DOWSE_TP_EXPORT void dowse_tracepoint_copy(char *to, size_t size, const char *source);

/* Writes at most `length` characters of the source, and a NUL. */
DOWSE_TP_EXPORT void dowse_tracepoint_copy_start(char *to, size_t length, const char *source);

/* Memory for an array that is too long for its event, or NULL. These leave errno alone. */
DOWSE_TP_EXPORT char *dowse_tracepoint_borrow(size_t size);
DOWSE_TP_EXPORT void dowse_tracepoint_give_back(char *data, size_t size);

/* Writes the arguments as layout.h describes, in at most DOWSE_TP_VALUES_LIMIT bytes: the result.
 */
DOWSE_TP_EXPORT size_t dowse_tracepoint_values(char *to, const char *format, ...);

/* Each makes a string in the scratch space. One that does not fit ends in "...". */
DOWSE_TP_EXPORT const char *dowse_tracepoint_names(struct dowse_tp_scratch *scratch,
                                                   dowse_tp_value value, const char *separator,
                                                   struct dowse_tp_list list);
DOWSE_TP_EXPORT const char *dowse_tracepoint_hex(struct dowse_tp_scratch *scratch,
                                                 const void *bytes, long long size,
                                                 const char *separator);
DOWSE_TP_EXPORT const char *dowse_tracepoint_array(struct dowse_tp_scratch *scratch,
                                                   const void *items, long long count,
                                                   size_t item_size);
DOWSE_TP_EXPORT const char *dowse_tracepoint_bitmask(struct dowse_tp_scratch *scratch,
                                                     const void *bytes, size_t size);

#ifdef __cplusplus
}
#endif

DOWSE_TP_INLINE uint64_t dowse_tp_gate(const struct dowse_tracepoint *point)
{
    return __atomic_load_n(&point->gate, __ATOMIC_RELAXED);
}

DOWSE_TP_INLINE bool dowse_tp_fits_word(size_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

/* A value as a register holds it; or its address, if none can. */
DOWSE_TP_INLINE uint64_t dowse_tp_word(const volatile void *value, size_t size, int kind)
{
    uint64_t word = 0;

    if (!dowse_tp_fits_word(size))
        return (uintptr_t)value;
    memcpy(&word, (const void *)(uintptr_t)value, size < sizeof(word) ? size : sizeof(word));
    if (kind != DOWSE_TP_SIGNED)
        return word;
    return (uint64_t)((int64_t)(word << (64 - 8 * size) % 64) >> (64 - 8 * size) % 64);
}

/* How long the next part may be. Even the last has room for a mark. */
DOWSE_TP_INLINE size_t dowse_tp_room(size_t used)
{
    if (used + DOWSE_TP_PART_LIMIT <= DOWSE_TP_PARTS_LIMIT)
        return DOWSE_TP_PART_LIMIT;
    return used + sizeof("...") < DOWSE_TP_PARTS_LIMIT ? DOWSE_TP_PARTS_LIMIT - used
                                                       : sizeof("...");
}

DOWSE_TP_INLINE void dowse_tp_reserve(struct dowse_tp_part *part, size_t *used, size_t kept)
{
    part->kept = kept;
    part->offset = *used;
    *used += (kept + DOWSE_TP_ALIGNMENT - 1) / DOWSE_TP_ALIGNMENT * DOWSE_TP_ALIGNMENT;
}

DOWSE_TP_INLINE void dowse_tp_reserve_string(struct dowse_tp_part *part, size_t *used,
                                             const char *source, size_t limit)
{
    size_t room = dowse_tp_room(*used);

    part->source = source;
    part->limit = source ? limit : SIZE_MAX;
    part->size = dowse_tracepoint_measure(source, part->limit < room ? part->limit + 1 : room);
    dowse_tp_reserve(part, used, part->size);
}

/* A source with a length need not end in a NUL. */
DOWSE_TP_INLINE void dowse_tp_assign_string(struct dowse_tp_part *part, const char *source,
                                            size_t limit)
{
    if (source && limit < part->size)
        dowse_tracepoint_copy_start(part->data, limit, source);
    else
        dowse_tracepoint_copy(part->data, part->size, source);
}

DOWSE_TP_INLINE void dowse_tp_assign_bytes(struct dowse_tp_part *part, const void *source,
                                           size_t size)
{
    memcpy(part->data, source, size < part->size ? size : part->size);
}

DOWSE_TP_INLINE void dowse_tp_reserve_array(struct dowse_tp_part *part, size_t *used,
                                            long long count, size_t item_size)
{
    size_t room = dowse_tp_room(*used) / item_size * item_size;

    part->size = count > 0 ? (size_t)count * item_size : 0;
    dowse_tp_reserve(part, used, part->size < room ? part->size : room);
}

/* Gives a part its memory, and returns the field that locates it. */
DOWSE_TP_INLINE uint32_t dowse_tp_place(struct dowse_tp_part *part, void *event, size_t fixed_size)
{
    part->offset += fixed_size;
    part->data = (char *)event + part->offset;
    return (uint32_t)(part->kept << 16 | part->offset);
}

/* The program fills all of an array, whatever the event keeps of it. */
DOWSE_TP_INLINE bool dowse_tp_open_array(struct dowse_tp_part *part)
{
    if (part->size > part->kept)
        part->data = dowse_tracepoint_borrow(part->size);
    else
        memset(part->data, 0, part->kept);
    return part->data != NULL;
}

DOWSE_TP_INLINE void dowse_tp_close_array(struct dowse_tp_part *part, void *event)
{
    if (part->size > part->kept && part->data) {
        memcpy((char *)event + part->offset, part->data, part->kept);
        dowse_tracepoint_give_back(part->data, part->size);
    }
}

DOWSE_TP_INLINE char *dowse_tp_get_str(const struct dowse_tp_part *part)
{
    return part->data;
}

DOWSE_TP_INLINE void *dowse_tp_get_dynamic_array(const struct dowse_tp_part *part)
{
    return part->data;
}

DOWSE_TP_INLINE unsigned dowse_tp_get_dynamic_array_len(const struct dowse_tp_part *part)
{
    return (unsigned)part->size;
}

/* The event goes before the values that are in `whole` already. Returns the size of it all. */
DOWSE_TP_INLINE size_t dowse_tp_join_values(char *whole, const void *event, size_t size,
                                            size_t fixed_size, size_t values_size)
{
    uint16_t trailer = (uint16_t)values_size;

    memcpy(whole, event, size);
    whole[fixed_size] = 1;
    memcpy(whole + size + values_size, &trailer, sizeof(trailer));
    return size + values_size + sizeof(trailer);
}

/* TP_printk's helpers. dowse knows them by these names in the text of its arguments. */

DOWSE_TP_INLINE struct dowse_tp_list dowse_tp_make_list(const struct dowse_tp_symbol *items,
                                                        size_t count)
{
    struct dowse_tp_list list = {items, count};

    return list;
}

DOWSE_TP_INLINE const char *dowse_tp_print_symbolic(struct dowse_tp_scratch *scratch,
                                                    dowse_tp_number value,
                                                    struct dowse_tp_list list)
{
    return dowse_tracepoint_names(scratch, value, NULL, list);
}

DOWSE_TP_INLINE const char *dowse_tp_print_flags(struct dowse_tp_scratch *scratch,
                                                 dowse_tp_number value, const char *separator,
                                                 struct dowse_tp_list list)
{
    return dowse_tracepoint_names(scratch, value, separator ? separator : "", list);
}

DOWSE_TP_INLINE const char *dowse_tp_print_hex(struct dowse_tp_scratch *scratch, const void *bytes,
                                               dowse_tp_number size)
{
    return dowse_tracepoint_hex(scratch, bytes, (long long)(dowse_tp_value)size, " ");
}

DOWSE_TP_INLINE const char *dowse_tp_print_hex_str(struct dowse_tp_scratch *scratch,
                                                   const void *bytes, dowse_tp_number size)
{
    return dowse_tracepoint_hex(scratch, bytes, (long long)(dowse_tp_value)size, "");
}

DOWSE_TP_INLINE const char *dowse_tp_print_array(struct dowse_tp_scratch *scratch,
                                                 const void *items, dowse_tp_number count,
                                                 dowse_tp_number item_size)
{
    return dowse_tracepoint_array(scratch, items, (long long)(dowse_tp_value)count,
                                  (size_t)(dowse_tp_value)item_size);
}

DOWSE_TP_INLINE const char *dowse_tp_print_bitmask(struct dowse_tp_scratch *scratch,
                                                   const void *bytes, size_t size)
{
    return dowse_tracepoint_bitmask(scratch, bytes, size);
}

#endif
