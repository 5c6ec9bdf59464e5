/*
 * dowse/tracepoint.h - TRACE_EVENT for ordinary programs, in C11 or C++17.
 *
 *     #define TRACE_SYSTEM store
 *     #include <dowse/tracepoint.h>
 *
 *     TRACE_EVENT(put,
 *         TP_PROTO(const struct item *item, const char *key),
 *         TP_ARGS(item, key),
 *         TP_STRUCT__entry(__field(long, size) __string(key, key)),
 *         TP_fast_assign(__entry->size = item->size; __assign_str(key, key);),
 *         TP_printk("key=%s size=%ld", __get_str(key), __entry->size));
 *
 * That declares the following, in any number of files. Link with `pkg-config dowse-tracepoint`.
 *
 *     void trace_put(const struct item *item, const char *key);
 *     bool trace_put_enabled(void);
 *     int register_trace_put(hook, void *data);                     0, -EEXIST or -ENOMEM
 *     int register_trace_prio_put(hook, void *data, int priority);  the highest runs first
 *     int unregister_trace_put(hook, void *data);                   0, -ENOENT or -ENOMEM
 *
 * A hook is a void function of `void *data` and then the event's arguments, of which there may
 * be 12.
 */
#ifndef DOWSE_TRACEPOINT_H
#define DOWSE_TRACEPOINT_H

#include <sys/types.h> /* Fields are often a dev_t or a pid_t. */

#include "tracepoint/generate.h"

#define TRACEPOINT_DEFAULT_PRIO 10

/* Waits until no thread is in a hook that was unregistered earlier. Never call it from a hook. */
static inline void tracepoint_synchronize_unregister(void)
{
    dowse_tracepoint_synchronize();
}

/* Each part is wrapped in parentheses, so that it passes through macros as one argument. */
#define TP_PROTO(...) (__VA_ARGS__)
#define TP_ARGS(...) (__VA_ARGS__)
#define TP_CONDITION(...) (__VA_ARGS__)
#define TP_STRUCT__entry(...) __VA_ARGS__
#define TP_fast_assign(...) (__VA_ARGS__)
#define TP_printk(...) (__VA_ARGS__)

#define DECLARE_EVENT_CLASS(group, proto, args, fields, assign, print) \
    DOWSE_TP_CLASS(group, proto, args, fields, assign) DOWSE_TP_PRINTER(group, group, print)

#define DEFINE_EVENT_CONDITION(group, name, proto, args, condition) \
    DOWSE_TP_EVENT(group, group, name, proto, args, condition)

#define DEFINE_EVENT(group, name, proto, args) DOWSE_TP_EVENT(group, group, name, proto, args, (1))

#define DEFINE_EVENT_PRINT(group, name, proto, args, print) \
    DOWSE_TP_PRINTER(group, name##_own, print);             \
    DOWSE_TP_EVENT(group, name##_own, name, proto, args, (1))

#define TRACE_EVENT_CONDITION(name, proto, args, condition, fields, assign, print) \
    DECLARE_EVENT_CLASS(name, proto, args, fields, assign, print);                 \
    DEFINE_EVENT_CONDITION(name, name, proto, args, condition)

#define TRACE_EVENT(name, proto, args, fields, assign, print) \
    TRACE_EVENT_CONDITION(name, proto, args, (1), fields, assign, print)

/* A tracepoint that has hooks and a USDT probe, but no fields and no format. */
#define DECLARE_TRACE_CONDITION(name, proto, args, condition) \
    DOWSE_TP_BARE(name, proto, args, condition)

#define DECLARE_TRACE(name, proto, args) DOWSE_TP_BARE(name, proto, args, (1))

/* The kernel's sources say these too. Here a declaration is all that a tracepoint needs. */
#define DEFINE_TRACE(name, proto, args) struct dowse_tp_defined_##name
#define EXPORT_TRACEPOINT_SYMBOL(name) struct dowse_tp_exported_##name
#define EXPORT_TRACEPOINT_SYMBOL_GPL(name) struct dowse_tp_exported_##name
#define TRACE_DEFINE_SIZEOF(type) struct dowse_tp_sized

/* Tells dowse a constant's value, so that the program need not evaluate a TP_printk that uses it.
 */
#define TRACE_DEFINE_ENUM(name) DOWSE_TP_TABLE(dowse_tp_enum_##name, {name, ""})

/* In TP_STRUCT__entry. */
#define __field(type, name) (FIELD, type, name, 1)
#define __field_struct(type, name) __field(type, name)
#define __array(type, name, count) (ARRAY, type, name, count)
#define __dynamic_array(type, name, count) (DYNAMIC, type, name, count)
#define __string(name, source) (STRING, char, name, (source, SIZE_MAX))
#define __string_len(name, source, length) (STRING, char, name, (source, (size_t)(length)))
#define __field_ext(type, name, filter) __field(type, name)
#define __bitmask(name, bits)            \
    __dynamic_array(unsigned long, name, \
                    ((size_t)(bits) + 8 * sizeof(long) - 1) / (8 * sizeof(long)))
#define __sockaddr(name, size) __dynamic_array(unsigned char, name, size)

/* In TP_fast_assign: __assign_str(name), or __assign_str(name, source). */
#define __assign_str(...) \
    DOWSE_TP_JOIN(DOWSE_TP_ASSIGN_STR_, DOWSE_TP_COUNT(__VA_ARGS__))(__VA_ARGS__)
#define __assign_str_len(name, source, length) \
    dowse_tp_assign_string(&dowse_tp_parts.name, source, (size_t)(length))
#define __assign_bitmask(name, source, bits) \
    dowse_tp_assign_bytes(&dowse_tp_parts.name, source, ((size_t)(bits) + 7) / 8)
#define __assign_sockaddr(name, source, size) \
    dowse_tp_assign_bytes(&dowse_tp_parts.name, source, (size_t)(size))

/* In TP_fast_assign and TP_printk. The length is in bytes. */
#define __get_str(name) dowse_tp_get_str(&dowse_tp_parts.name)
#define __get_dynamic_array(name) dowse_tp_get_dynamic_array(&dowse_tp_parts.name)
#define __get_dynamic_array_len(name) dowse_tp_get_dynamic_array_len(&dowse_tp_parts.name)
#define __get_sockaddr(name) __get_dynamic_array(name)

/* In TP_printk. The lists are of { value, "name" }. */
#define __print_symbolic(value, ...) \
    dowse_tp_print_symbolic(dowse_tp_text, value, DOWSE_TP_LIST(__VA_ARGS__))
#define __print_flags(value, separator, ...) \
    dowse_tp_print_flags(dowse_tp_text, value, separator, DOWSE_TP_LIST(__VA_ARGS__))
#define __print_symbolic_u64(...) __print_symbolic(__VA_ARGS__)
#define __print_flags_u64(...) __print_flags(__VA_ARGS__)
#define __print_hex(bytes, size) dowse_tp_print_hex(dowse_tp_text, bytes, size)
#define __print_hex_str(bytes, size) dowse_tp_print_hex_str(dowse_tp_text, bytes, size)
#define __print_array(items, count, item_size) \
    dowse_tp_print_array(dowse_tp_text, items, count, item_size)
#define __print_dynamic_array(name, item_size) \
    __print_array(__get_dynamic_array(name), __get_dynamic_array_len(name) / (item_size), item_size)
#define __get_bitmask(name) \
    dowse_tp_print_bitmask(dowse_tp_text, __get_dynamic_array(name), __get_dynamic_array_len(name))
#define __print_ns_to_secs(value) ((unsigned long long)(value) / 1000000000)
#define __print_ns_without_secs(value) ((unsigned)((unsigned long long)(value) % 1000000000))

#endif
