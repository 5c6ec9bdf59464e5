#include "providers/kernel/tracepoint.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <traceevent/event-parse.h>
#include <traceevent/trace-seq.h>

#include "providers/kernel/tracefs.h"

enum {
    COMMON_SIZE = 8,    /* the fields that start every event, which a BPF program is not given */
    VARYING_ROOM = 256, /* for each field of varying length, and once more */
    LONGEST_EVENT = 2048,
    LOCATION_BITS = 16, /* a varying field is its offset, then its length */
};

static int read_event_file(struct kernel *kernel, const char *system, const char *name,
                           const char *file, struct text *out, struct error *err)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "events/%s/%s/%s", system, name, file);

    int rc = tracefs_read(kernel, path, out);

    return rc < 0 ? error_set(err, rc, "cannot read %s in tracefs: %s", path, strerror(-rc)) : 0;
}

int tracepoint_find_id(struct kernel *kernel, const char *system, const char *name,
                       struct error *err)
{
    struct text text = {0};
    int rc = read_event_file(kernel, system, name, "id", &text, err);

    if (rc == 0)
        rc = (int)strtol(text.data, NULL, 10);
    text_release(&text);
    return rc;
}

static char *name_function(void *kernel, unsigned long long *address, char **module)
{
    const struct kallsyms *symbols = kernel_symbols(kernel);
    struct address_name name = {0};

    if (symbols)
        kallsyms_name_address(symbols, *address, &name);
    *address -= name.offset;
    *module = NULL;
    return (char *)name.function;
}

static int start_formats(struct kernel *kernel)
{
    struct text strings = {0};

    tep_set_loglevel(TEP_LOG_NONE);
    kernel->formats = tep_alloc();
    /* A print format may take a length from a field, and so read past what was copied. */
    kernel->event = calloc(1, (size_t)2 << LOCATION_BITS);
    if (!kernel->formats || !kernel->event ||
        tep_set_function_resolver(kernel->formats, name_function, kernel) < 0)
        return -ENOMEM;
    tep_set_long_size(kernel->formats, sizeof(long));
    /* Some events hold the address of one of these constant strings. */
    if (tracefs_read(kernel, "printk_formats", &strings) == 0)
        tep_parse_printk_formats(kernel->formats, strings.data);
    text_release(&strings);
    return 0;
}

/* Cuts each field of varying length down to what was copied. */
static void clamp_fields(const struct tracepoint *tracepoint, uint8_t *event)
{
    uint32_t size = tracepoint->size;

    for (struct tep_format_field *field = tracepoint->event->format.fields; field;
         field = field->next) {
        uint32_t base = field->flags & TEP_FIELD_IS_RELATIVE ? (uint32_t)field->offset + 4 : 0;
        uint16_t location[2];

        if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
            continue;
        memcpy(location, event + field->offset, sizeof(location));
        if ((uint32_t)field->offset >= size || base + location[0] > size)
            location[0] = (uint16_t)(size - base);
        if (base + location[0] + location[1] > size)
            location[1] = (uint16_t)(size - base - location[0]);
        memcpy(event + field->offset, location, sizeof(location));
    }
}

static void print_event(const struct signature *signature, const void *data, size_t size,
                        struct text *out)
{
    const struct tracepoint *tracepoint = (const struct tracepoint *)signature;
    uint8_t *event = tracepoint->kernel->event;
    struct tep_record record = {.data = event, .size = (int)size};
    uint16_t id = (uint16_t)tracepoint->id;
    struct trace_seq line;

    memcpy(event, &id, sizeof(id));
    memcpy(event + COMMON_SIZE, (const uint8_t *)data + COMMON_SIZE,
           tracepoint->size - COMMON_SIZE);
    clamp_fields(tracepoint, event);
    trace_seq_init(&line);
    tep_print_event(tracepoint->kernel->formats, &line, &record, "%s", TEP_PRINT_INFO);
    while (line.len > 0 && line.buffer[line.len - 1] == '\n')
        line.len--;
    text_append(out, line.buffer, line.len);
    out->failed |= line.state != TRACE_SEQ__GOOD;
    trace_seq_destroy(&line);
    memset(event, 0, size);
}

static bool is_integer_size(uint64_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

/* The declared type of a field, or of its elements; NULL if it is not known. */
static int find_declared_type(struct kernel *kernel, const struct tep_format_field *field,
                              const struct type **out, struct error *err)
{
    const char *spelling = field->type;
    char element[NAME_MAX];

    if (field->flags & TEP_FIELD_IS_DYNAMIC)
        spelling += strcspn(spelling, " ") + (strchr(spelling, ' ') != NULL);
    snprintf(element, sizeof(element), "%.*s", (int)strcspn(spelling, "["), spelling);

    int rc = kernel_parse_type(kernel, element, out, err);

    if (*out && type_size(*out) == 0)
        *out = NULL;
    return rc;
}

/* Returns NULL when memory runs out. */
static const struct type *choose_type(struct kernel *kernel, const struct tep_format_field *field,
                                      const struct type *declared)
{
    uint64_t size = field->flags & TEP_FIELD_IS_DYNAMIC ? 0 : (uint64_t)field->size;
    bool is_array = field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC);
    const struct type *byte = type_basic(BASIC_UNSIGNED_CHAR);

    if (is_array && declared == type_basic(BASIC_CHAR)) {
        struct type *string = type_create(&kernel->arena, TYPE_STRING, "string");

        if (string)
            string->size = size ? size : VARYING_ROOM;
        return string;
    }
    if (is_array && declared && size % type_size(declared) == 0)
        return type_array(&kernel->arena, declared, size / type_size(declared));
    if (!is_array && declared &&
        (type_size(declared) == size || strcmp(field->event->system, SYSTEM_CALL_EVENTS) == 0))
        return declared;
    if (!is_array && is_integer_size(size))
        return type_integer(size, field->flags & TEP_FIELD_IS_SIGNED);
    return type_array(&kernel->arena, byte, size);
}

static int describe_field(struct kernel *kernel, const struct tep_format_field *field,
                          struct argument *out, struct error *err)
{
    const struct type *declared;
    int rc = find_declared_type(kernel, field, &declared, err);

    if (rc < 0)
        return rc;
    *out = (struct argument){
        .name = field->name,
        .type = choose_type(kernel, field, declared),
        .place =
            field->flags & TEP_FIELD_IS_DYNAMIC ? ARGUMENT_LOCATED_IN_EVENT : ARGUMENT_IN_EVENT,
        .event_offset = (uint32_t)field->offset,
    };
    if (field->flags & TEP_FIELD_IS_RELATIVE) {
        out->place = ARGUMENT_LOST;
        out->loss = "dowse does not read __rel_loc fields";
    }
    return out->type ? 0 : error_no_memory(err);
}

static uint32_t at_most(uint32_t value, uint32_t limit)
{
    return value < limit ? value : limit;
}

static int describe_fields(struct tracepoint *tracepoint, struct error *err)
{
    const struct tep_event *event = tracepoint->event;
    struct signature *signature = &tracepoint->signature;
    struct argument *arguments = arena_array(
        &tracepoint->kernel->arena, (size_t)event->format.nr_fields + 1, sizeof(*arguments));
    bool is_call = strcmp(event->system, SYSTEM_CALL_EVENTS) == 0;
    uint32_t room = 0;
    int rc = arguments ? 0 : error_no_memory(err);

    tracepoint->size = signature->event_size = COMMON_SIZE;
    for (struct tep_format_field *field = event->format.fields; rc == 0 && field;
         field = field->next) {
        signature->event_size = (uint32_t)(field->offset + field->size);
        /* The strings that newer kernels add to a system call's event are not given to BPF. */
        if (is_call && field->flags & TEP_FIELD_IS_DYNAMIC)
            continue;
        if (field->flags & TEP_FIELD_IS_DYNAMIC || field->size == 0)
            room += room ? VARYING_ROOM : 2 * VARYING_ROOM;
        tracepoint->size = signature->event_size;
        rc = describe_field(tracepoint->kernel, field, &arguments[signature->named_count++], err);
    }
    if (room && tracepoint->size < LONGEST_EVENT)
        tracepoint->size = signature->event_size = at_most(tracepoint->size + room, LONGEST_EVENT);
    signature->named = signature->numbered = arguments;
    signature->numbered_count = signature->named_count;
    return rc;
}

/* The print format, as a line for -lv. */
static const char *copy_print_format(struct kernel *kernel, const char *text)
{
    const char *line = strstr(text, "print fmt:");

    return arena_strdup(&kernel->arena, line ? line : "");
}

/* What %pS and its kin print is not in the fields. Returns 0 or -ENOMEM. */
static int keep_print_format(struct kernel *kernel, struct signature *signature)
{
    const char *print = strchr(signature->format, '"');

    for (const char *at = print; at && (at = strchr(at, '%'));) {
        at += 1 + strspn(at + 1, "0123456789#-+ .*");
        if (at[0] == 'p' && isalpha((unsigned char)at[1]))
            return 0;
    }
    if (print)
        signature->print = arena_strndup(&kernel->arena, print, strcspn(print, "\n"));
    return print && !signature->print ? -ENOMEM : 0;
}

static int parse_format(struct tracepoint *tracepoint, const char *system, const struct text *text,
                        struct error *err)
{
    struct kernel *kernel = tracepoint->kernel;
    const char *id = strstr(text->data, "\nID: ");

    if (!kernel->formats && start_formats(kernel) < 0)
        return error_no_memory(err);
    /* An event whose print format cannot be parsed is kept, and is printed field by field. */
    tep_parse_event(kernel->formats, text->data, text->length, system);
    tracepoint->id = id ? (uint32_t)strtoul(id + strlen("\nID: "), NULL, 10) : 0;
    tracepoint->event = tep_find_event(kernel->formats, (int)tracepoint->id);
    if (!tracepoint->event)
        return error_set(err, -EINVAL, "cannot understand the format of a tracepoint in %s",
                         system);
    tracepoint->signature.print_event = print_event;
    tracepoint->signature.format = copy_print_format(kernel, text->data);
    if (!tracepoint->signature.format || keep_print_format(kernel, &tracepoint->signature) < 0)
        return error_no_memory(err);
    return describe_fields(tracepoint, err);
}

int tracepoint_find(struct kernel *kernel, const char *system, const char *name,
                    const struct tracepoint **out, struct error *err)
{
    char key[PATH_MAX];
    struct text text = {0};

    snprintf(key, sizeof(key), "%s/%s", system, name);
    *out = map_get_string(&kernel->tracepoints, key);
    if (*out)
        return 0;

    struct tracepoint *tracepoint = arena_alloc(&kernel->arena, sizeof(*tracepoint));
    if (!tracepoint)
        return error_no_memory(err);
    tracepoint->kernel = kernel;

    int rc = read_event_file(kernel, system, name, "format", &text, err);
    if (rc == 0)
        rc = parse_format(tracepoint, system, &text, err);
    text_release(&text);
    if (rc == 0 && map_put_string(&kernel->tracepoints, key, tracepoint) < 0)
        rc = error_no_memory(err);
    *out = tracepoint;
    return rc;
}
