#include "trace/reads/type_notes.h"

#include <errno.h>

enum {
    DEEPEST = 256,
    LARGEST_SCALAR = 32,

    IS_SIGNED = 1,
    IS_INCOMPLETE = 2,
    IS_REFERENCE = 4,
    IS_VARIADIC = 8,
};

static const char *const kinds[] = {
    [TYPE_VOID] = "void",       [TYPE_INTEGER] = "integer", [TYPE_FLOAT] = "float",
    [TYPE_ENUM] = "enum",       [TYPE_POINTER] = "pointer", [TYPE_ARRAY] = "array",
    [TYPE_STRUCT] = "struct",   [TYPE_UNION] = "union",     [TYPE_FUNCTION] = "function",
    [TYPE_TYPEDEF] = "typedef", [TYPE_STRING] = "string",   [TYPE_QUALIFIER] = "qualifier",
    [TYPE_FRAMES] = "frames",
};

static bool is_record(const struct type *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

static bool holds_target(const struct type *type)
{
    return type->kind == TYPE_ARRAY || type->kind == TYPE_TYPEDEF || type->kind == TYPE_QUALIFIER;
}

static bool is_basic(const struct type *type)
{
    return type >= type_basic(0) && type <= type_basic(BASIC_COUNT - 1);
}

/* Leaves the members of a struct or a union for later. */
static int64_t declare(struct type_writer *writer, const struct type *type)
{
    uintptr_t key = (uintptr_t)type;
    int64_t number = (intptr_t)map_get(&writer->numbers, &key, sizeof(key));
    struct text *out = writer->lines;

    if (!type || number || out->failed)
        return number;

    int64_t target =
        declare(writer, is_record(type) || type->kind == TYPE_ENUM ? NULL : type->target);
    for (uint64_t i = 0; type->kind == TYPE_FUNCTION && i < type->count; i++)
        declare(writer, type->members[i].type);
    text_printf(out, "type %s", is_basic(type) ? "basic" : kinds[type->kind]);
    note_put_text(out, type->name ? type->name : "");
    note_put_number(out, (int64_t)type->size);
    note_put_number(out, type->alignment);
    note_put_number(
        out, (type->is_signed ? IS_SIGNED : 0) | (type->is_incomplete ? IS_INCOMPLETE : 0) |
                 (type->is_reference ? IS_REFERENCE : 0) | (type->is_variadic ? IS_VARIADIC : 0));
    note_put_number(out, target);
    note_put_number(out, is_record(type) ? 0 : (int64_t)type->count);
    for (uint64_t i = 0; type->kind == TYPE_FUNCTION && i < type->count; i++)
        note_put_number(out, declare(writer, type->members[i].type));
    for (uint64_t i = 0; type->kind == TYPE_ENUM && i < type->count; i++) {
        note_put_text(out, type->enumerators[i].name);
        note_put_number(out, type->enumerators[i].value);
    }
    text_puts(out, "\n");
    number = (int64_t)writer->numbers.count + 1;
    out->failed |= map_put(&writer->numbers, &key, sizeof(key), (void *)(intptr_t)number) < 0;
    out->failed |= is_record(type) && vector_push(&writer->unfinished, type) < 0;
    return number;
}

/* What a struct holds by value gets its members first. */
static void complete(struct type_writer *writer, const struct type *type)
{
    struct text *out = writer->lines;

    declare(writer, type);
    while (holds_target(type))
        type = type->target;

    uintptr_t key = (uintptr_t)type;
    if (!is_record(type) || out->failed || map_get(&writer->completed, &key, sizeof(key)))
        return;
    out->failed |= map_put(&writer->completed, &key, sizeof(key), writer) < 0;
    for (uint64_t i = 0; i < type->count; i++)
        complete(writer, type->members[i].type);
    for (uint64_t i = 0; i < type->virtual_base_count; i++)
        complete(writer, type->virtual_bases[i].type);
    text_puts(out, "members");
    note_put_number(out, declare(writer, type));
    note_put_number(out, (int64_t)type->count);
    for (uint64_t i = 0; i < type->count; i++) {
        const struct type_member *member = &type->members[i];

        note_put_text(out, member->name ? member->name : "");
        note_put_number(out, declare(writer, member->type));
        note_put_number(out, (int64_t)member->bit_offset);
        note_put_number(out, member->bit_size);
        note_put_number(out, member->is_base);
    }
    note_put_number(out, (int64_t)type->virtual_base_count);
    for (uint64_t i = 0; i < type->virtual_base_count; i++) {
        note_put_number(out, declare(writer, type->virtual_bases[i].type));
        note_put_number(out, type->virtual_bases[i].slot);
    }
    text_puts(out, "\n");
}

int64_t type_writer_number(struct type_writer *writer, const struct type *type)
{
    int64_t number = declare(writer, type);

    while (writer->unfinished.count)
        complete(writer, writer->unfinished.items[--writer->unfinished.count]);
    return number;
}

void type_writer_release(struct type_writer *writer)
{
    map_release(&writer->numbers);
    map_release(&writer->completed);
    vector_release(&writer->unfinished);
}

/* NULL for the number 0, or after a fault. */
static struct read_type *take_entry(const struct type_reader *reader, struct note_line *note)
{
    int64_t number = note_number(note, 0, (int64_t)reader->types.count);

    return number ? &reader->types.items[number - 1] : NULL;
}

const struct type *type_reader_take(const struct type_reader *reader, struct note_line *note)
{
    const struct read_type *entry = take_entry(reader, note);

    return entry ? entry->type : NULL;
}

static void deepen(struct read_type *entry, const struct read_type *part, struct note_line *note)
{
    if (part && entry->depth <= part->depth)
        entry->depth = part->depth + 1;
    note_require(note, entry->depth <= DEEPEST);
}

static void take_parts(const struct type_reader *reader, struct note_line *note, struct type *type,
                       struct read_type *entry)
{
    if (type->kind == TYPE_ENUM) {
        struct type_enumerator *items = note_array(note, type->count, sizeof(*items));

        for (uint64_t i = 0; note->rc == 0 && i < type->count; i++) {
            items[i].name = note_text(note);
            items[i].value = note_number(note, INT64_MIN, INT64_MAX);
        }
        type->enumerators = items;
    } else if (type->kind == TYPE_FUNCTION) {
        struct type_member *items = note_array(note, type->count, sizeof(*items));

        for (uint64_t i = 0; note->rc == 0 && i < type->count; i++) {
            const struct read_type *parameter = take_entry(reader, note);

            note_require(note, parameter);
            deepen(entry, parameter, note);
            items[i].type = parameter ? parameter->type : NULL;
        }
        type->members = items;
    }
}

static bool is_sound(const struct type *type)
{
    uint64_t size;

    if (holds_target(type) || type->kind == TYPE_POINTER || type->kind == TYPE_FUNCTION
            ? !type->target
            : !!type->target)
        return false;
    switch (type->kind) {
    case TYPE_INTEGER:
    case TYPE_FLOAT:
        return type->name && type->size - 1 < LARGEST_SCALAR;
    case TYPE_ENUM:
        return type->size <= LARGEST_SCALAR && (type->size || type->is_incomplete);
    case TYPE_POINTER:
        return type->size == sizeof(uint64_t);
    case TYPE_ARRAY:
        return !__builtin_mul_overflow(type->count, type_size(type->target), &size) &&
               size <= type->size;
    case TYPE_TYPEDEF:
    case TYPE_QUALIFIER:
    case TYPE_VOID:
        return type->name;
    case TYPE_STRING:
        return type->size && type->name;
    default:
        return type->kind == TYPE_FUNCTION || (is_record(type) && !type->count);
    }
}

static const struct type *find_basic(const char *name)
{
    for (enum type_basic basic = 0; name && basic < BASIC_COUNT; basic++)
        if (strcmp(type_basic(basic)->name, name) == 0)
            return type_basic(basic);
    return NULL;
}

void type_reader_add(struct type_reader *reader, struct note_line *note)
{
    const char *kind = note_word(note);
    struct type *type = note_array(note, 1, sizeof(*type));
    struct read_type entry = {type, .core = reader->types.count};

    if (!type)
        return;
    while (type->kind < TYPE_FRAMES && strcmp(kinds[type->kind], kind) != 0)
        type->kind++;
    type->name = note_text_or_null(note);
    type->size = (uint64_t)note_number(note, 0, INT64_MAX / 8);
    type->alignment = (uint32_t)note_number(note, 0, UINT32_MAX) ?: 1;

    int64_t flags = note_number(note, 0, INT32_MAX);
    type->is_signed = flags & IS_SIGNED;
    type->is_incomplete = flags & IS_INCOMPLETE;
    type->is_reference = flags & IS_REFERENCE;
    type->is_variadic = flags & IS_VARIADIC;

    size_t number = (size_t)note_number(note, 0, (int64_t)reader->types.count);
    struct read_type earlier = number ? reader->types.items[number - 1] : entry;
    const struct read_type *target = number ? &earlier : NULL;
    type->target = target ? target->type : NULL;
    type->count = (uint64_t)note_number(note, 0, INT64_MAX);
    deepen(&entry, target, note);
    take_parts(reader, note, type, &entry);
    if (target && holds_target(type))
        entry.core = target->core;
    entry.open = is_record(type) ? type : NULL;
    if (strcmp(kind, "basic") == 0)
        entry.type = find_basic(type->name);
    note_require(note, entry.type == type ? is_sound(type) : entry.type != NULL);
    if (note->rc == 0)
        note->rc = vector_push(&reader->types, entry);
}

/* What is held by value can get no more members, so nothing comes to hold itself. */
static const struct type *take_held(struct type_reader *reader, struct note_line *note,
                                    struct read_type *holder)
{
    const struct read_type *entry = take_entry(reader, note);
    struct read_type *core = entry ? &reader->types.items[entry->core] : NULL;

    note_require(note, core && core != holder);
    if (note->rc < 0 || !core)
        return type_basic(BASIC_VOID);
    core->open = NULL;
    deepen(holder, core, note);
    return entry->type;
}

void type_reader_add_members(struct type_reader *reader, struct note_line *note)
{
    struct read_type *entry = take_entry(reader, note);
    struct type *type = entry ? entry->open : NULL;
    uint64_t count = (uint64_t)note_number(note, 0, INT32_MAX);
    struct type_member *members = note_array(note, count, sizeof(*members));

    note_require(note, type);
    if (note->rc < 0 || !type)
        return;
    entry->open = NULL;
    type->members = members;
    for (uint64_t i = 0; note->rc == 0 && i < count; i++) {
        struct type_member member = {.name = note_text_or_null(note)};

        member.type = take_held(reader, note, entry);
        member.bit_offset = (uint64_t)note_number(note, 0, INT64_MAX);
        member.bit_size = (uint32_t)note_number(note, 0, 128);
        member.is_base = note_number(note, 0, 1);
        if (note->rc == 0 &&
            member.bit_offset + (member.bit_size ?: 8 * type_size(member.type)) <= 8 * type->size)
            members[type->count++] = member;
    }
    count = (uint64_t)note_number(note, 0, INT32_MAX);

    struct type_virtual_base *bases = note_array(note, count, sizeof(*bases));
    for (uint64_t i = 0; note->rc == 0 && i < count; i++) {
        bases[i].type = take_held(reader, note, entry);
        bases[i].slot = note_number(note, INT64_MIN, INT64_MAX);
    }
    type->virtual_bases = bases;
    type->virtual_base_count = note->rc == 0 ? count : 0;
}
