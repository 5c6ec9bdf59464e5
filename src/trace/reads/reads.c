#include "trace/reads/reads.h"

#include "dif/names.h"

enum {
    LONGEST_NAME = 32
};

static void name_variable(unsigned id, char name[LONGEST_NAME])
{
    size_t length = 0;

    for (const char *from = dif_builtin_variable(id)->name; *from && length + 1 < LONGEST_NAME;
         from++)
        if (*from != '%' && *from != '>')
            name[length++] = *from == '-' ? '_' : *from;
    name[length] = '\0';
}

static struct recorded_field field_of(unsigned id, const char *name)
{
    if (id == VARIABLE_EXECNAME)
        return (struct recorded_field){name, EVENT_POINTER, 1, dif_field_size_of(id)};
    return (struct recorded_field){name, EVENT_SIGNED, dif_field_size_of(id), 0};
}

static const struct recorded_field last_fields[] = {
    {READS_HAS_ENTRY, EVENT_UNSIGNED, 1, 0},
    {READS_EVENT, EVENT_POINTER, 1, EVENT_SEQUENCE},
    {READS_JOURNAL, EVENT_POINTER, sizeof(uint64_t), EVENT_SEQUENCE},
    {READS_TEXT, EVENT_STRING, 0, 0},
};

int reads_describe(struct event_class *class, const struct dif_inputs *inputs, struct arena *arena)
{
    const bool has[] = {inputs->has_entry, inputs->has_event, inputs->has_journal,
                        inputs->has_text};
    struct recorded_field *fields =
        arena_array(arena, inputs->field_count + ARRAY_LENGTH(has), sizeof(*fields));
    uint32_t count = 0;

    for (; fields && count < inputs->field_count; count++) {
        char name[LONGEST_NAME];

        name_variable(inputs->fields[count], name);
        fields[count] = field_of(inputs->fields[count], arena_strdup(arena, name));
        if (!fields[count].name)
            return -ENOMEM;
    }
    for (size_t i = 0; fields && i < ARRAY_LENGTH(has); i++)
        if (has[i])
            fields[count++] = last_fields[i];
    class->holds_reads = true;
    class->fields = fields;
    class->field_count = count;
    return fields ? 0 : -ENOMEM;
}

static bool is_same(const struct recorded_field *left, struct recorded_field right)
{
    return left->kind == right.kind && left->size == right.size && left->count == right.count &&
           strcmp(left->name, right.name) == 0;
}

/* Returns 0 if it is no variable's. */
static unsigned variable_of(const struct recorded_field *field)
{
    static const unsigned ids[] = {
#define VARIABLE(NAME, name, id, type) id,
#include "runtime/variables.def"
#undef VARIABLE
    };
    char name[LONGEST_NAME];

    for (size_t i = 0; i < ARRAY_LENGTH(ids); i++) {
        name_variable(ids[i], name);
        if (is_same(field, field_of(ids[i], name)))
            return ids[i];
    }
    return 0;
}

bool reads_recognise(const struct recorded_field *fields, size_t count, struct dif_inputs *out)
{
    bool *has[] = {&out->has_entry, &out->has_event, &out->has_journal, &out->has_text};
    size_t at = 0;

    *out = (struct dif_inputs){0};
    for (unsigned id; at < count && at < DIF_MOST_INPUTS && (id = variable_of(&fields[at])); at++)
        out->fields[out->field_count++] = (uint16_t)id;
    for (size_t i = 0; i < ARRAY_LENGTH(has); i++) {
        *has[i] = at < count && is_same(&fields[at], last_fields[i]);
        at += *has[i];
    }
    return at == count;
}

uint32_t reads_fixed_size(const struct dif_inputs *inputs)
{
    uint32_t size = inputs->has_entry;

    for (size_t i = 0; i < inputs->field_count; i++)
        size += dif_field_size_of(inputs->fields[i]);
    return size;
}
