/*
 * dowse/tracepoint/layout.h - what an instrumented binary holds, for dowse and for the library.
 *
 * Users ship such binaries, so a change needs a new version unless older readers can ignore it.
 */
#ifndef DOWSE_TRACEPOINT_LAYOUT_H
#define DOWSE_TRACEPOINT_LAYOUT_H

#include <stdint.h>

#ifndef DOWSE_TRACEPOINT_VERSION
#define DOWSE_TRACEPOINT_VERSION 1
#endif

/*
 * Each place that records an event has a row of slots: 5-byte nops, one for each dowse that may be
 * attached. There the argument registers hold the first six fields, r10 the event's address and r11
 * its size.
 *
 * A note, whose type is the version, describes the row. In every version it starts with the
 * addresses of the first slot and of the struct dowse_tracepoint, and the names of the system and
 * the event. In this one, the names of its class and its printer follow.
 */
#define DOWSE_TP_NOTE_SECTION ".note.dowse"
#define DOWSE_TP_NOTE_OWNER "dowse"
#define DOWSE_TP_SLOTS 4
#define DOWSE_TP_SLOT_CODE 0x0f, 0x1f, 0x44, 0x00, 0x00
#define DOWSE_TP_WORDS 6

/*
 * The gate is four counts of 16 bits: USDT tracers, dowse commands, whether it has hooks, and dowse
 * commands that also want the values of TP_printk's arguments.
 */
#define DOWSE_TP_GATE_USDT UINT64_C(0xffff)
#define DOWSE_TP_GATE_RECORD UINT64_C(0xffff0000ffff0000)
#define DOWSE_TP_GATE_RECORD_OFFSET 2
#define DOWSE_TP_GATE_HOOKS UINT64_C(0x100000000)
#define DOWSE_TP_GATE_VALUES UINT64_C(0xffff000000000000)
#define DOWSE_TP_GATE_VALUES_OFFSET 6

struct dowse_hook {
    void (*function)(void); /* NULL ends a list */
    void *data;
    int priority;
};

/* One event, in one executable or library. */
struct dowse_tracepoint {
    uint64_t gate;
    uint32_t version;
    uint32_t users;  /* source files that have attached it */
    const char *key; /* equal in every object that has this event */
    struct dowse_hook *hooks;
    struct dowse_tracepoint *next;
    struct dowse_tracepoint **link;
};

/* The most bytes that one string or dynamic array, and that all of an event's, may take. */
#define DOWSE_TP_PART_LIMIT 4096
#define DOWSE_TP_PARTS_LIMIT 16384
#define DOWSE_TP_FIXED_LIMIT 16384

/*
 * A description is this head, its text and then its items, each at a multiple of the alignment. It
 * is read from the file, so its pointers mean nothing.
 */
#define DOWSE_TP_DESCRIPTIONS "dowse_events"
#define DOWSE_TP_TABLES "dowse_tables"
#define DOWSE_TP_ALIGNMENT 16

enum dowse_tp_magic {
    /* Text: the system and the class, then each field's type and name. Items: fields. */
    DOWSE_TP_MAGIC_CLASS = 0x5e7d0c01,
    /* Text: the system, the printer's name and TP_printk's arguments, in parentheses. */
    DOWSE_TP_MAGIC_PRINTER,
    /* Text: a list of { value, "name" }. Items: their values, as the compiler found them. */
    DOWSE_TP_MAGIC_TABLE
};

struct dowse_tp_head {
    uint32_t magic;
    uint32_t text_size;
    uint32_t item_count;
    /* A class: its event's size without strings and dynamic arrays. A printer: the flags below. */
    uint32_t fixed_size;
};

/* The program can evaluate this printer's arguments. */
#define DOWSE_TP_PRINTER_HAS_VALUES 1

/*
 * When the gate asks for values, the byte after the event's fixed part is 1, and the event ends
 * with the values and then their size, in 16 bits. There is a value for each argument that the
 * format takes. It is a tag, a 16-bit size, and that many bytes.
 */
#define DOWSE_TP_VALUES_LIMIT 8192

enum dowse_tp_value_tag {
    DOWSE_TP_VALUE_INTEGER = 'i', /* 64 bits */
    DOWSE_TP_VALUE_REAL = 'f',    /* a double */
    DOWSE_TP_VALUE_BYTES = 'b'    /* a string, or what a pointer for %pI4 and its kin points at */
};

/* How many bytes the kernel's %p reads with this suffix and field width; 0 if it reads none. */
static inline unsigned dowse_tp_pointed_size(const char *suffix, int width)
{
    switch (suffix[0]) {
    case 'I':
    case 'i': /* For an S it depends on the sockaddr's family, and this is the most. */
        return suffix[1] == '4' ? 4 : suffix[1] == '6' ? 16 : suffix[1] == 'S' ? 28 : 0;
    case 'M':
    case 'm':
        return 6;
    case 'U':
        return 16;
    case 'h':
        return width < 0 ? 1 : width > 64 ? 64 : (unsigned)width;
    case 'b':
        return width < 0 ? 0 : ((unsigned)width + 7) / 8;
    default:
        return 0;
    }
}

enum dowse_tp_shape {
    DOWSE_TP_SHAPE_FIELD,
    DOWSE_TP_SHAPE_ARRAY,
    /* For these the field is 32 bits: the size in the upper half, and the offset in the lower. */
    DOWSE_TP_SHAPE_DYNAMIC,
    DOWSE_TP_SHAPE_STRING
};

enum dowse_tp_kind {
    DOWSE_TP_UNSIGNED,
    DOWSE_TP_SIGNED,
    DOWSE_TP_POINTER,
    DOWSE_TP_FLOAT,
    DOWSE_TP_OTHER
};

struct dowse_tp_field {
    uint32_t offset;
    uint32_t size;
    uint32_t item_size;
    uint16_t shape;
    uint16_t kind; /* of an item */
};

/* The low 64 bits count. It is wider so that no value draws a warning about its sign. */
#ifdef __SIZEOF_INT128__
__extension__ typedef __int128 dowse_tp_value;
#else
typedef long long dowse_tp_value;
#endif

struct dowse_tp_symbol {
    dowse_tp_value value;
    const char *name;
#ifdef __cplusplus
    template <typename Value>
    constexpr dowse_tp_symbol(Value number, const char *text)
        : value(static_cast<dowse_tp_value>(number)), name(text)
    {
    }
#endif
};

#endif
