/*
 * dowse/tracepoint/generate.h - what the macros of tracepoint.h expand to. Not for direct use.
 *
 * Everything is static, but for the struct dowse_tracepoint: the linker keeps one of those for each
 * executable or library, and the library joins them by name.
 */
#ifndef DOWSE_TRACEPOINT_GENERATE_H
#define DOWSE_TRACEPOINT_GENERATE_H

#include "support.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and lists. */

#define DOWSE_TP_OPEN(...) __VA_ARGS__
#define DOWSE_TP_QUOTE(...) DOWSE_TP_QUOTE_(__VA_ARGS__)
#define DOWSE_TP_QUOTE_(...) #__VA_ARGS__
#define DOWSE_TP_JOIN(a, b) DOWSE_TP_JOIN_(a, b)
#define DOWSE_TP_JOIN_(a, b) a##b
#define DOWSE_TP_SYSTEM DOWSE_TP_QUOTE(TRACE_SYSTEM)
#define DOWSE_TP_POINT(name) DOWSE_TP_JOIN(DOWSE_TP_JOIN(dowse_tracepoint_, TRACE_SYSTEM), __##name)

/* Counts a list that starts with a name, or is empty. */
#define DOWSE_TP_COUNT(...) \
    DOWSE_TP_PICK(DOWSE_TP_SPOT_EMPTY(__VA_ARGS__, ~) __VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, ~)
#define DOWSE_TP_SPOT_EMPTY(first, ...) DOWSE_TP_SECOND(DOWSE_TP_ZEROS first (), (), ~)
#define DOWSE_TP_ZEROS() ~, (0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,)
#define DOWSE_TP_SECOND(...) DOWSE_TP_SECOND_(__VA_ARGS__)
#define DOWSE_TP_SECOND_(first, second, ...) DOWSE_TP_OPEN second
#define DOWSE_TP_PICK(...) DOWSE_TP_PICK_(__VA_ARGS__)
#define DOWSE_TP_PICK_(a, b, c, d, e, f, g, h, i, j, k, l, count, ...) count

/* Expands first(N, name) for the first argument, and rest(N, name) for the others. */
#define DOWSE_TP_EACH(first, rest, args) DOWSE_TP_EACH_(DOWSE_TP_COUNT args, first, rest, DOWSE_TP_OPEN args)
#define DOWSE_TP_EACH_(count, ...) DOWSE_TP_JOIN(DOWSE_TP_EACH_, count)(__VA_ARGS__)
#define DOWSE_TP_EACH_0(f, r, nothing)
#define DOWSE_TP_EACH_1(f, r, a) f(1, a)
#define DOWSE_TP_EACH_2(f, r, a, ...) f(2, a) DOWSE_TP_EACH_1(r, r, __VA_ARGS__)
#define DOWSE_TP_EACH_3(f, r, a, ...) f(3, a) DOWSE_TP_EACH_2(r, r, __VA_ARGS__)
#define DOWSE_TP_EACH_4(f, r, a, ...) f(4, a) DOWSE_TP_EACH_3(r, r, __VA_ARGS__)
#define DOWSE_TP_EACH_5(f, r, a, ...) f(5, a) DOWSE_TP_EACH_4(r, r, __VA_ARGS__)
#define DOWSE_TP_EACH_6(f, r, a, ...) f(6, a) DOWSE_TP_EACH_5(r, r, __VA_ARGS__)
#define DOWSE_TP_EACH_7(f, r, a, ...) f(7, a) DOWSE_TP_EACH_6(r, r, __VA_ARGS__)
#define DOWSE_TP_EACH_8(f, r, a, ...) f(8, a) DOWSE_TP_EACH_7(r, r, __VA_ARGS__)
#define DOWSE_TP_EACH_9(f, r, a, ...) f(9, a) DOWSE_TP_EACH_8(r, r, __VA_ARGS__)
#define DOWSE_TP_EACH_10(f, r, a, ...) f(10, a) DOWSE_TP_EACH_9(r, r, __VA_ARGS__)
#define DOWSE_TP_EACH_11(f, r, a, ...) f(11, a) DOWSE_TP_EACH_10(r, r, __VA_ARGS__)
#define DOWSE_TP_EACH_12(f, r, a, ...) f(12, a) DOWSE_TP_EACH_11(r, r, __VA_ARGS__)

/* `list` after a comma; or nothing, for TP_PROTO(void). */
#define DOWSE_TP_MORE(args, list) DOWSE_TP_MORE_(DOWSE_TP_JOIN(DOWSE_TP_NONE_, DOWSE_TP_COUNT args), list)
#define DOWSE_TP_MORE_(none, list) DOWSE_TP_SECOND(none, (, DOWSE_TP_OPEN list), ~)
#define DOWSE_TP_NONE_0 ~, ()

/*
 * The fields are a sequence: (SHAPE, type, name, extra)(SHAPE, ...). A pass is two macros that hand
 * it to each other, and expand PASS_SHAPE(type, name, extra) for each field.
 */
#define DOWSE_TP_PASS(pass, fields) DOWSE_TP_FINISH(DOWSE_TP_##pass##_A fields)
#define DOWSE_TP_FINISH(...) DOWSE_TP_FINISH_(__VA_ARGS__)
#define DOWSE_TP_FINISH_(...) __VA_ARGS__##_END

/* The event's fixed part. */
#define DOWSE_TP_MEMBER_A(shape, ...) DOWSE_TP_MEMBER_##shape(__VA_ARGS__) DOWSE_TP_MEMBER_B
#define DOWSE_TP_MEMBER_B(shape, ...) DOWSE_TP_MEMBER_##shape(__VA_ARGS__) DOWSE_TP_MEMBER_A
#define DOWSE_TP_MEMBER_A_END
#define DOWSE_TP_MEMBER_B_END
#define DOWSE_TP_MEMBER_FIELD(type, name, extra) __typeof__(type) name;
#define DOWSE_TP_MEMBER_ARRAY(type, name, extra) __typeof__(type) name[extra];
#define DOWSE_TP_MEMBER_DYNAMIC(type, name, extra) uint32_t name;
#define DOWSE_TP_MEMBER_STRING(type, name, extra) uint32_t name;

/* Its other parts. */
#define DOWSE_TP_PART_A(shape, ...) DOWSE_TP_PART_##shape(__VA_ARGS__) DOWSE_TP_PART_B
#define DOWSE_TP_PART_B(shape, ...) DOWSE_TP_PART_##shape(__VA_ARGS__) DOWSE_TP_PART_A
#define DOWSE_TP_PART_A_END
#define DOWSE_TP_PART_B_END
#define DOWSE_TP_PART_FIELD(type, name, extra)
#define DOWSE_TP_PART_ARRAY(type, name, extra)
#define DOWSE_TP_PART_DYNAMIC(type, name, extra) struct dowse_tp_part name;
#define DOWSE_TP_PART_STRING(type, name, extra) struct dowse_tp_part name;

/* Their description. */
#define DOWSE_TP_TEXT_A(shape, ...) DOWSE_TP_TEXT_ANY(shape, __VA_ARGS__) DOWSE_TP_TEXT_B
#define DOWSE_TP_TEXT_B(shape, ...) DOWSE_TP_TEXT_ANY(shape, __VA_ARGS__) DOWSE_TP_TEXT_A
#define DOWSE_TP_TEXT_A_END
#define DOWSE_TP_TEXT_B_END
#define DOWSE_TP_TEXT_ANY(shape, type, name, extra) "\0" #type "\0" #name

/* Their number. */
#define DOWSE_TP_ONE_A(shape, ...) DOWSE_TP_ONE_ANY(shape, __VA_ARGS__) DOWSE_TP_ONE_B
#define DOWSE_TP_ONE_B(shape, ...) DOWSE_TP_ONE_ANY(shape, __VA_ARGS__) DOWSE_TP_ONE_A
#define DOWSE_TP_ONE_A_END
#define DOWSE_TP_ONE_B_END
#define DOWSE_TP_ONE_ANY(shape, type, name, extra) + 1

/* Their layout. */
#define DOWSE_TP_ITEM_A(shape, ...) DOWSE_TP_ITEM_ANY(shape, __VA_ARGS__) DOWSE_TP_ITEM_B
#define DOWSE_TP_ITEM_B(shape, ...) DOWSE_TP_ITEM_ANY(shape, __VA_ARGS__) DOWSE_TP_ITEM_A
#define DOWSE_TP_ITEM_A_END
#define DOWSE_TP_ITEM_B_END
#define DOWSE_TP_ITEM_ANY(shape, type, name, extra) \
    {offsetof(dowse_tp_fixed, name), sizeof(((dowse_tp_fixed *)0)->name), sizeof(type), \
     DOWSE_TP_SHAPE_##shape, DOWSE_TP_KIND(*(__typeof__(type) *)0)},

/* Before the event has memory. */
#define DOWSE_TP_MEASURE_A(shape, ...) DOWSE_TP_MEASURE_##shape(__VA_ARGS__) DOWSE_TP_MEASURE_B
#define DOWSE_TP_MEASURE_B(shape, ...) DOWSE_TP_MEASURE_##shape(__VA_ARGS__) DOWSE_TP_MEASURE_A
#define DOWSE_TP_MEASURE_A_END
#define DOWSE_TP_MEASURE_B_END
#define DOWSE_TP_MEASURE_FIELD(type, name, extra)
#define DOWSE_TP_MEASURE_ARRAY(type, name, extra)
#define DOWSE_TP_MEASURE_DYNAMIC(type, name, extra) \
    dowse_tp_reserve_array(&dowse_tp_parts.name, &dowse_tp_used, (long long)(extra), sizeof(type));
#define DOWSE_TP_MEASURE_STRING(type, name, extra) \
    dowse_tp_reserve_string(&dowse_tp_parts.name, &dowse_tp_used, DOWSE_TP_OPEN extra);

/* Before TP_fast_assign. */
#define DOWSE_TP_PLACE_A(shape, ...) DOWSE_TP_PLACE_##shape(__VA_ARGS__) DOWSE_TP_PLACE_B
#define DOWSE_TP_PLACE_B(shape, ...) DOWSE_TP_PLACE_##shape(__VA_ARGS__) DOWSE_TP_PLACE_A
#define DOWSE_TP_PLACE_A_END
#define DOWSE_TP_PLACE_B_END
#define DOWSE_TP_PLACE_FIELD(type, name, extra)
#define DOWSE_TP_PLACE_ARRAY(type, name, extra)
#define DOWSE_TP_PLACE_DYNAMIC(type, name, extra) \
    __entry->name = dowse_tp_place(&dowse_tp_parts.name, __entry, dowse_tp_start); \
    dowse_tp_whole &= dowse_tp_open_array(&dowse_tp_parts.name);
#define DOWSE_TP_PLACE_STRING(type, name, extra) \
    __entry->name = dowse_tp_place(&dowse_tp_parts.name, __entry, dowse_tp_start); \
    dowse_tp_parts.name.data[0] = 0;

/* After it: each field gives a word. */
#define DOWSE_TP_CLOSE_A(shape, ...) DOWSE_TP_CLOSE_##shape(__VA_ARGS__) DOWSE_TP_CLOSE_B
#define DOWSE_TP_CLOSE_B(shape, ...) DOWSE_TP_CLOSE_##shape(__VA_ARGS__) DOWSE_TP_CLOSE_A
#define DOWSE_TP_CLOSE_A_END
#define DOWSE_TP_CLOSE_B_END
#define DOWSE_TP_CLOSE_FIELD(type, name, extra) \
    *dowse_tp_next++ = dowse_tp_word(&__entry->name, sizeof(type), DOWSE_TP_KIND(__entry->name));
#define DOWSE_TP_CLOSE_ARRAY(type, name, extra) *dowse_tp_next++ = (uintptr_t)__entry->name;
#define DOWSE_TP_CLOSE_DYNAMIC(type, name, extra) \
    dowse_tp_close_array(&dowse_tp_parts.name, __entry); \
    *dowse_tp_next++ = (uintptr_t)__entry + dowse_tp_parts.name.offset;
#define DOWSE_TP_CLOSE_STRING(type, name, extra) *dowse_tp_next++ = (uintptr_t)dowse_tp_parts.name.data;

#define DOWSE_TP_ASSIGN_STR_1(name) DOWSE_TP_ASSIGN_STR_2(name, dowse_tp_parts.name.source)
#define DOWSE_TP_ASSIGN_STR_2(name, source) \
    dowse_tp_assign_string(&dowse_tp_parts.name, source, dowse_tp_parts.name.limit)

#define DOWSE_TP_USE(n, name) (void)name;
#define DOWSE_TP_ALIGNED __attribute__((aligned(DOWSE_TP_ALIGNMENT)))

/* Code that refers to a description keeps the compiler and the linker from dropping it. */
#define DOWSE_TP_KEEP(description) __asm__ volatile("" : : "r"(&(description)))

#define DOWSE_TP_TABLE(table, ...) \
    __extension__ static const struct { \
        struct dowse_tp_head head; \
        char text[sizeof(#__VA_ARGS__)]; \
        struct dowse_tp_symbol items[DOWSE_TP_LENGTH(__VA_ARGS__)] DOWSE_TP_ALIGNED; \
    } table DOWSE_TP_IN_TABLES = { \
        {DOWSE_TP_MAGIC_TABLE, sizeof(#__VA_ARGS__), DOWSE_TP_LENGTH(__VA_ARGS__), 0}, \
        #__VA_ARGS__, {__VA_ARGS__}}
#define DOWSE_TP_LENGTH(...) \
    (sizeof((const struct dowse_tp_symbol[]){__VA_ARGS__}) / sizeof(struct dowse_tp_symbol))
#if __has_attribute(retain)
#define DOWSE_TP_IN_TABLES __attribute__((used, retain, section(DOWSE_TP_TABLES)))
#else
#define DOWSE_TP_IN_TABLES __attribute__((used, section(DOWSE_TP_TABLES)))
#endif

/* dowse finds the table by the first string in this. */
#define DOWSE_TP_LIST(...) __extension__({ \
    (void)#__VA_ARGS__; DOWSE_TP_TABLE(dowse_tp_table, __VA_ARGS__); DOWSE_TP_KEEP(dowse_tp_table); \
    dowse_tp_make_list(dowse_tp_table.items, sizeof(dowse_tp_table.items) / sizeof(*dowse_tp_table.items)); })

#define DOWSE_TP_CLASS_TEXT(group, fields) DOWSE_TP_SYSTEM "\0" #group DOWSE_TP_PASS(TEXT, fields)

#define DOWSE_TP_CLASS(group, proto, args, fields, assign) \
    struct dowse_tp_fixed_##group { DOWSE_TP_PASS(MEMBER, fields) char dowse_tp_end; }; \
    struct dowse_tp_parts_##group { DOWSE_TP_PASS(PART, fields) char dowse_tp_end; }; \
    DOWSE_TP_ASSERT(sizeof(struct dowse_tp_fixed_##group) <= DOWSE_TP_FIXED_LIMIT, \
                    "the event's fields are too large"); \
    DOWSE_TP_INLINE void dowse_tp_describe_##group(void) \
    { \
        typedef struct dowse_tp_fixed_##group dowse_tp_fixed; \
        __extension__ static const struct { \
            struct dowse_tp_head head; \
            char text[sizeof(DOWSE_TP_CLASS_TEXT(group, fields))]; \
            struct dowse_tp_field items[1 DOWSE_TP_PASS(ONE, fields)] DOWSE_TP_ALIGNED; \
        } description __attribute__((section(DOWSE_TP_DESCRIPTIONS))) = { \
            {DOWSE_TP_MAGIC_CLASS, sizeof(description.text), 0 DOWSE_TP_PASS(ONE, fields), \
             offsetof(dowse_tp_fixed, dowse_tp_end)}, \
            DOWSE_TP_CLASS_TEXT(group, fields), {DOWSE_TP_PASS(ITEM, fields) {0, 0, 0, 0, 0}}}; \
        DOWSE_TP_KEEP(description); \
    } \
    DOWSE_TP_INLINE void dowse_tp_record_##group( \
        void (*dowse_tp_ports)(const uint64_t *, const void *, size_t), \
        size_t (*dowse_tp_printer)(char *, struct dowse_tp_fixed_##group *, struct dowse_tp_parts_##group), \
        const struct dowse_tracepoint *dowse_tp_point DOWSE_TP_MORE(args, proto)) \
    { \
        struct dowse_tp_fixed_##group dowse_tp_alone, *__entry = &dowse_tp_alone; \
        struct dowse_tp_parts_##group dowse_tp_parts; \
        const void *dowse_tp_event; \
        char *dowse_tp_longer = NULL; \
        const size_t dowse_tp_start = (sizeof(*__entry) + DOWSE_TP_ALIGNMENT - 1) / \
                                      DOWSE_TP_ALIGNMENT * DOWSE_TP_ALIGNMENT; \
        uint64_t dowse_tp_words[DOWSE_TP_WORDS DOWSE_TP_PASS(ONE, fields)] = {0}; \
        uint64_t *dowse_tp_next = dowse_tp_words; \
        size_t dowse_tp_size = sizeof(*__entry), dowse_tp_used = 0, dowse_tp_values = 0; \
        bool dowse_tp_whole = true; \
        DOWSE_TP_EACH(DOWSE_TP_USE, DOWSE_TP_USE, args) \
        dowse_tp_parts.dowse_tp_end = 0; \
        DOWSE_TP_PASS(MEASURE, fields) \
        if (sizeof(dowse_tp_parts) > 1) { \
            dowse_tp_size = dowse_tp_start + dowse_tp_used; \
            __entry = (struct dowse_tp_fixed_##group *)__builtin_alloca(dowse_tp_size); \
        } \
        memset((void *)__entry, 0, sizeof(*__entry)); \
        DOWSE_TP_PASS(PLACE, fields) \
        if (dowse_tp_whole) { \
            DOWSE_TP_OPEN assign; \
        } \
        if (__builtin_expect((dowse_tp_gate(dowse_tp_point) & DOWSE_TP_GATE_VALUES) != 0, 0) && dowse_tp_whole) { \
            dowse_tp_longer = (char *)__builtin_alloca(dowse_tp_size + DOWSE_TP_VALUES_LIMIT + sizeof(uint16_t)); \
            dowse_tp_values = dowse_tp_printer(dowse_tp_longer + dowse_tp_size, __entry, dowse_tp_parts); \
        } \
        DOWSE_TP_PASS(CLOSE, fields) \
        (void)dowse_tp_next; \
        dowse_tp_event = dowse_tp_longer ? (const void *)dowse_tp_longer : (const void *)__entry; \
        if (dowse_tp_longer) \
            dowse_tp_size = dowse_tp_join_values(dowse_tp_longer, __entry, dowse_tp_size, \
                offsetof(struct dowse_tp_fixed_##group, dowse_tp_end), dowse_tp_values); \
        if (dowse_tp_whole) \
            dowse_tp_ports(dowse_tp_words, dowse_tp_event, dowse_tp_size); \
    }

#define DOWSE_TP_PRINTER_TEXT(printer, print) DOWSE_TP_SYSTEM "\0" #printer "\0" #print

/* dowse evaluates the text of the arguments if it can, and only otherwise asks the program to. */
#define DOWSE_TP_PRINTER(group, printer, print) \
    static __attribute__((noinline, cold, unused)) size_t dowse_tp_printer_##printer( \
        char *dowse_tp_to, struct dowse_tp_fixed_##group *__entry, struct dowse_tp_parts_##group dowse_tp_parts) \
    { \
        __extension__ static const struct { \
            struct dowse_tp_head head; \
            char text[sizeof(DOWSE_TP_PRINTER_TEXT(printer, print))]; \
        } dowse_tp_description DOWSE_TP_ALIGNED __attribute__((section(DOWSE_TP_DESCRIPTIONS))) = { \
            {DOWSE_TP_MAGIC_PRINTER, sizeof(dowse_tp_description.text), 0, DOWSE_TP_PRINTER_HAS_VALUES}, \
            DOWSE_TP_PRINTER_TEXT(printer, print)}; \
        struct dowse_tp_scratch dowse_tp_text[1]; \
        (void)__entry, (void)dowse_tp_parts; \
        dowse_tp_text->used = 0; \
        (void)dowse_tp_text; \
        DOWSE_TP_KEEP(dowse_tp_description); \
        return dowse_tracepoint_values(dowse_tp_to, DOWSE_TP_OPEN print); \
    } \
    struct dowse_tp_printer_end_##printer

#if defined(__x86_64__) && defined(__LP64__)

/* An ELF note about the code at the label 990, which is dropped if that code is. */
#define DOWSE_TP_NOTE(section, owner, type, content) \
    ".pushsection " section ", \"?\", @note\n" \
    ".balign 4\n" \
    ".4byte 992f - 991f, 994f - 993f, " type "\n" \
    "991: .asciz \"" owner "\"\n" \
    "992: .balign 4\n" \
    "993: .8byte 990b\n" content "\n" \
    "994: .balign 4\n" \
    ".popsection\n"

/* Tracers compare this symbol's address with the note's, to see whether the file was prelinked. */
#define DOWSE_TP_USDT_BASE \
    ".ifndef _.stapsdt.base\n" \
    ".pushsection .stapsdt.base, \"aG\", @progbits, .stapsdt.base, comdat\n" \
    ".weak _.stapsdt.base\n" \
    ".hidden _.stapsdt.base\n" \
    "_.stapsdt.base: .space 1\n" \
    ".size _.stapsdt.base, 1\n" \
    ".popsection\n" \
    ".endif\n"

#define DOWSE_TP_OPERAND_FIRST(n, name) "%c[size" #n "]@%[value" #n "]"
#define DOWSE_TP_OPERAND_REST(n, name) " " DOWSE_TP_OPERAND_FIRST(n, name)
#define DOWSE_TP_OPERAND(n, name) \
    , [size##n] "n"(DOWSE_TP_OPERAND_SIZE(sizeof(__typeof__(name)), DOWSE_TP_KIND(name))) \
    , [value##n] "nor"(dowse_tp_word(DOWSE_TP_ADDRESS(name), sizeof(__typeof__(name)), DOWSE_TP_KIND(name)))
#define DOWSE_TP_OPERAND_SIZE(size, kind) \
    (8 % (size) ? 8 : (kind) == DOWSE_TP_SIGNED ? -(int)(size) : (int)(size))

#define DOWSE_TP_USDT(name, args) __asm__ volatile( \
    "990: nop\n" \
    DOWSE_TP_NOTE(".note.stapsdt", "stapsdt", "3", \
        ".8byte _.stapsdt.base, " DOWSE_TP_QUOTE(DOWSE_TP_POINT(name)) "\n" \
        ".asciz \"" DOWSE_TP_SYSTEM "\", \"" #name "\", \"" \
        DOWSE_TP_EACH(DOWSE_TP_OPERAND_FIRST, DOWSE_TP_OPERAND_REST, args) "\"") \
    DOWSE_TP_USDT_BASE \
    : : "n"(0) DOWSE_TP_EACH(DOWSE_TP_OPERAND, DOWSE_TP_OPERAND, args) : "memory")

/* The last instruction shows dowse that it need not keep the flags. */
#define DOWSE_TP_PORT_ROW(group, printer, name, words, event, size) \
    const uint64_t w0 = words[0], w1 = words[1], w2 = words[2], w3 = words[3], w4 = words[4], w5 = words[5]; \
    register uint64_t r8 __asm__("r8") = w4; \
    register uint64_t r9 __asm__("r9") = w5; \
    register const void *r10 __asm__("r10") = event; \
    register size_t r11 __asm__("r11") = size; \
    __asm__ volatile( \
        "990: .rept " DOWSE_TP_QUOTE(DOWSE_TP_SLOTS) "\n" \
        ".byte " DOWSE_TP_QUOTE(DOWSE_TP_SLOT_CODE) "\n" \
        ".endr\n" \
        "xor %%eax, %%eax\n" \
        DOWSE_TP_NOTE(DOWSE_TP_NOTE_SECTION, DOWSE_TP_NOTE_OWNER, DOWSE_TP_QUOTE(DOWSE_TRACEPOINT_VERSION), \
            ".8byte " DOWSE_TP_QUOTE(DOWSE_TP_POINT(name)) "\n" \
            ".asciz \"" DOWSE_TP_SYSTEM "\", \"" #name "\", \"" #group "\", \"" #printer "\"") \
        : : "D"(w0), "S"(w1), "d"(w2), "c"(w3), "r"(r8), "r"(r9), "r"(r10), "r"(r11) \
        : "rax", "cc", "memory")

#else
#define DOWSE_TP_USDT(name, args) (void)0
#define DOWSE_TP_PORT_ROW(group, printer, name, words, event, size) (void)words, (void)event, (void)size
#endif

#define DOWSE_TP_DECLARE_POINT(name) \
    extern struct dowse_tracepoint DOWSE_TP_POINT(name) __asm__(DOWSE_TP_QUOTE(DOWSE_TP_POINT(name))) \
        __attribute__((weak, visibility("hidden")));

#define DOWSE_TP_EVENT(group, printer, name, proto, args, condition) \
    DOWSE_TP_DECLARE_POINT(name) \
    static inline void dowse_tp_ports_##name(const uint64_t *words, const void *event, size_t size) \
    { \
        DOWSE_TP_PORT_ROW(group, printer, name, words, event, size); \
    } \
    static __attribute__((noinline, unused)) void dowse_tp_fire_##name proto \
    { \
        dowse_tp_record_##group(dowse_tp_ports_##name, dowse_tp_printer_##printer, \
                                &DOWSE_TP_POINT(name) DOWSE_TP_MORE(args, args)); \
    } \
    DOWSE_TP_TRACEPOINT(name, proto, args, condition, dowse_tp_describe_##group())

/* A tracepoint with no event. */
#define DOWSE_TP_BARE(name, proto, args, condition) \
    DOWSE_TP_DECLARE_POINT(name) \
    DOWSE_TP_INLINE void dowse_tp_fire_##name proto \
    { \
        DOWSE_TP_EACH(DOWSE_TP_USE, DOWSE_TP_USE, args) \
    } \
    DOWSE_TP_TRACEPOINT(name, proto, args, condition, (void)0)

/* The hooks and the description have a function of their own, to keep recording quick. */
#define DOWSE_TP_TRACEPOINT(name, proto, args, condition, describe) \
    struct dowse_tracepoint DOWSE_TP_POINT(name) __attribute__((used, section(".probes"))) = { \
        0, DOWSE_TRACEPOINT_VERSION, 0, DOWSE_TP_SYSTEM ":" #name #proto, NULL, NULL, NULL}; \
    typedef void dowse_tp_hook_##name(void *dowse_tp_data DOWSE_TP_MORE(args, proto)); \
    static __attribute__((constructor(101))) void dowse_tp_attach_##name(void) \
    { \
        dowse_tracepoint_attach(&DOWSE_TP_POINT(name)); \
    } \
    static __attribute__((destructor(101))) void dowse_tp_detach_##name(void) \
    { \
        dowse_tracepoint_detach(&DOWSE_TP_POINT(name)); \
    } \
    static __attribute__((noinline, unused)) void dowse_tp_notify_##name proto \
    { \
        const uint64_t dowse_tp_open = dowse_tp_gate(&DOWSE_TP_POINT(name)); \
        bool dowse_tp_never = false; \
        __asm__("" : "+r"(dowse_tp_never)); \
        if (dowse_tp_never) \
            describe; \
        if (dowse_tp_open & DOWSE_TP_GATE_RECORD) \
            dowse_tp_fire_##name args; \
        if (dowse_tp_open & DOWSE_TP_GATE_USDT) \
            DOWSE_TP_USDT(name, args); \
        if (dowse_tp_open & DOWSE_TP_GATE_HOOKS) { \
            long *dowse_tp_token __attribute__((cleanup(dowse_tracepoint_leave), unused)) = \
                dowse_tracepoint_enter(); \
            const struct dowse_hook *dowse_tp_hook = \
                __atomic_load_n(&DOWSE_TP_POINT(name).hooks, __ATOMIC_SEQ_CST); \
            for (; dowse_tp_hook && dowse_tp_hook->function; dowse_tp_hook++) \
                ((dowse_tp_hook_##name *)dowse_tp_hook->function)( \
                    dowse_tp_hook->data DOWSE_TP_MORE(args, args)); \
        } \
    } \
    DOWSE_TP_INLINE bool trace_##name##_enabled(void) \
    { \
        return __builtin_expect(dowse_tp_gate(&DOWSE_TP_POINT(name)) != 0, 0); \
    } \
    DOWSE_TP_INLINE void trace_##name proto \
    { \
        const uint64_t dowse_tp_open = dowse_tp_gate(&DOWSE_TP_POINT(name)); \
        if (__builtin_expect(dowse_tp_open != 0, 0) && condition) { \
            if (__builtin_expect((dowse_tp_open & ~DOWSE_TP_GATE_RECORD) != 0, 0)) \
                dowse_tp_notify_##name args; \
            else \
                dowse_tp_fire_##name args; \
        } \
    } \
    DOWSE_TP_INLINE int register_trace_prio_##name(dowse_tp_hook_##name *hook, void *data, int priority) \
    { \
        return dowse_tracepoint_register(&DOWSE_TP_POINT(name), (void (*)(void))hook, data, priority); \
    } \
    DOWSE_TP_INLINE int register_trace_##name(dowse_tp_hook_##name *hook, void *data) \
    { \
        return register_trace_prio_##name(hook, data, TRACEPOINT_DEFAULT_PRIO); \
    } \
    DOWSE_TP_INLINE int unregister_trace_##name(dowse_tp_hook_##name *hook, void *data) \
    { \
        return dowse_tracepoint_unregister(&DOWSE_TP_POINT(name), (void (*)(void))hook, data); \
    } \
    struct dowse_tp_event_end_##name

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
