/*
 * The checks on everything but code. Each fault_in_ function returns what is wrong, or NULL.
 */
#include "dif/verify.h"
#include "dif/verify_parts.h"

enum {
    MAX_FIELDS = 1024,
    MAX_FIELD_SIZE = 16 << 20, /* so that a record's or a key's size fits 32 bits */
    MAX_ACTIONS = 1 << 16,     /* a record names an action in 16 bits */
    MAX_MAGNITUDE = 63,
};

static bool is_integer_size(uint32_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static const char *fault_in_field(const struct dif_field *field)
{
    switch (field->kind) {
    case DIF_FIELD_PROBE_NAME:
        if (field->name_part < VARIABLE_PROBEPROV || field->name_part > VARIABLE_PROBENAME)
            return "a field names no part of a probe";
        /* fall through */
    case DIF_FIELD_INTEGER:
        return is_integer_size(field->size) ? NULL : "an integer is not 1, 2, 4 or 8 bytes";
    case DIF_FIELD_FLOAT:
        return field->size == 4 || field->size == 8 ? NULL : "a float is not 4 or 8 bytes";
    case DIF_FIELD_CONSTANT:
        return field->text ? NULL : "a constant has no text";
    case DIF_FIELD_STRING:
        return field->size > 0 ? NULL : "a string has no room for its NUL";
    case DIF_FIELD_BYTES:
        return NULL;
    case DIF_FIELD_EVENT:
        return field->printer ? NULL : "an event has no printer";
    case DIF_FIELD_STACK:
    case DIF_FIELD_SYMBOL:
    case DIF_FIELD_MODULE:
    case DIF_FIELD_ADDRESS:
        return field->size >= sizeof(struct frames) ? NULL : "frames have no room for their count";
    }
    return "a field is of no known kind";
}

static const char *fault_in_fields(const struct dif_fields *fields)
{
    if (fields->count > MAX_FIELDS)
        return "it has too many fields";
    for (uint32_t i = 0; i < fields->count; i++) {
        const char *fault = fault_in_field(&fields->items[i]);

        if (fault)
            return fault;
        if (fields->items[i].size > MAX_FIELD_SIZE)
            return "a field is larger than 16 MiB";
    }
    return NULL;
}

static const char *fault_in_array(const struct dif_variable *array)
{
    const char *fault = fault_in_fields(&array->keys);

    if (fault)
        return fault;
    if (array->scope == DIF_SCOPE_LOCAL)
        return "a clause-local variable has keys";
    if (array->value.size > MAX_FIELD_SIZE)
        return "an element is larger than 16 MiB";
    for (uint32_t i = 0; i < array->keys.count; i++) {
        enum dif_field_kind kind = array->keys.items[i].kind;

        if (kind == DIF_FIELD_CONSTANT || kind == DIF_FIELD_PROBE_NAME)
            return "a key is not stored by value";
    }
    return NULL;
}

static const char *fault_in_variable(const struct dif_program *program,
                                     const struct dif_variable *variable)
{
    const uint32_t region_sizes[] = {[DIF_SCOPE_GLOBAL] = program->global_size,
                                     [DIF_SCOPE_THREAD] = program->thread_size,
                                     [DIF_SCOPE_LOCAL] = program->local_size};
    const struct dif_field *value = &variable->value;
    const char *fault = fault_in_field(value);
    enum encoding encoding = dif_field_encoding(value);

    if (fault)
        return fault;
    if (!variable->name)
        return "it has no name";
    if ((size_t)variable->scope >= ARRAY_LENGTH(region_sizes))
        return "it is in no known scope";
    if (encoding == ENCODE_NOTHING || encoding >= ENCODE_FRAMES ||
        value->kind == DIF_FIELD_PROBE_NAME)
        return "a variable cannot hold its kind of value";
    if (variable->keys.count > 0)
        return fault_in_array(variable);
    if ((uint64_t)variable->offset + value->size > region_sizes[variable->scope])
        return "it lies outside its region";
    if (encoding == ENCODE_INTEGER && variable->offset % value->size != 0)
        return "it is not aligned";
    return NULL;
}

static const char *fault_in_aggregation(const struct dif_aggregation *aggregation)
{
    const struct aggregating *how = &aggregation->how;

    if (!aggregation->name)
        return "it has no name";
    if ((unsigned)how->function >= AGGREGATING_FUNCTION_COUNT)
        return "it has no known function";
    if (how->is_real && aggregating_is_histogram(&(struct aggregating){.function = how->function}))
        return "a histogram takes integers";
    if (how->function == AGGREGATE_PERCENTILE &&
        (how->out_of < 1 || how->rank < 0 || how->rank > how->out_of))
        return "its percentile is out of range";
    if (how->function == AGGREGATE_LQUANTIZE && (how->step < 1 || how->levels < 1))
        return "lquantize has no buckets";
    if (how->function == AGGREGATE_LLQUANTIZE &&
        (how->factor < 2 || how->steps < 1 || how->low < 0 || how->high < how->low ||
         how->high > MAX_MAGNITUDE))
        return "llquantize has no buckets";
    return fault_in_fields(&aggregation->keys);
}

static const char *fault_in_update(const struct dif_program *program,
                                   const struct dif_update *update)
{
    if (update->aggregation >= program->aggregations.count)
        return "it names no aggregation";
    if (update->keys.count != program->aggregations.items[update->aggregation].keys.count)
        return "it has not as many keys as its aggregation";
    return fault_in_fields(&update->keys);
}

static int refuse(struct error *err, const char *table, size_t index, const char *fault)
{
    return error_set(err, -EINVAL, "%s %zu: %s", table, index, fault);
}

int dif_verify_program(const struct dif_program *program, struct error *err)
{
    const struct text *strings = &program->strings;
    const char *fault;

    if (program->strsize == 0 || program->strsize >= MAX_FIELD_SIZE)
        return error_set(err, -EINVAL, "strsize must be at least 1, and under 16 MiB");
    if (strings->length > UINT32_MAX || (strings->length > 0 && strings->data[strings->length - 1]))
        return error_set(err, -EINVAL, "the string table does not end with a NUL");
    for (size_t i = 0; i < program->variables.count; i++) {
        if ((fault = fault_in_variable(program, &program->variables.items[i])) != NULL)
            return refuse(err, "variable", i + VARIABLE_FIRST_USER, fault);
    }
    for (size_t i = 0; i < program->aggregations.count; i++) {
        if ((fault = fault_in_aggregation(&program->aggregations.items[i])) != NULL)
            return refuse(err, "aggregation", i, fault);
    }
    for (size_t i = 0; i < program->updates.count; i++) {
        if ((fault = fault_in_update(program, &program->updates.items[i])) != NULL)
            return refuse(err, "update", i, fault);
    }
    return 0;
}

/* What each kind of action needs, beyond well-formed fields. */
static const struct action_shape {
    uint32_t least_fields, most_fields;
    uint32_t least_aggregations, most_aggregations;
    bool needs_format;
} action_shapes[] = {
    [DIF_ACTION_TRACE] = {1, 1, 0, 0, false},
    [DIF_ACTION_TRACEMEM] = {1, 2, 0, 0, false},
    [DIF_ACTION_PRINT] = {2, 2, 0, 0, false},
    [DIF_ACTION_PRINTF] = {0, MAX_FIELDS, 0, 0, true},
    [DIF_ACTION_SYSTEM] = {0, MAX_FIELDS, 0, 0, true},
    [DIF_ACTION_FREOPEN] = {0, MAX_FIELDS, 0, 0, true},
    [DIF_ACTION_PRINTA] = {0, 0, 1, MAX_FIELDS, false},
    [DIF_ACTION_CLEAR] = {0, 0, 1, 1, false},
    [DIF_ACTION_TRUNC] = {1, 1, 1, 1, false},
    [DIF_ACTION_NORMALIZE] = {1, 1, 1, 1, false},
    [DIF_ACTION_DENORMALIZE] = {0, 0, 1, 1, false},
    [DIF_ACTION_FTRUNCATE] = {0, 0, 0, 0, false},
    [DIF_ACTION_SETOPT] = {1, 2, 0, 0, false},
    [DIF_ACTION_EXIT] = {1, 1, 0, 0, false},
};

static const char *fault_in_action(const struct dif_program *program,
                                   const struct dif_action *action)
{
    const struct action_shape *shape;

    if ((size_t)action->kind >= ARRAY_LENGTH(action_shapes))
        return "it is of no known kind";
    shape = &action_shapes[action->kind];
    if (action->fields.count < shape->least_fields || action->fields.count > shape->most_fields)
        return "it has the wrong number of fields";
    if (action->aggregation_count < shape->least_aggregations ||
        action->aggregation_count > shape->most_aggregations)
        return "it has the wrong number of aggregations";
    if (shape->needs_format && !action->format)
        return "it has no format";
    for (uint32_t i = 0; i < action->aggregation_count; i++) {
        if (action->aggregations[i] >= program->aggregations.count)
            return "it names no aggregation";
    }
    return fault_in_fields(&action->fields);
}

int dif_verify_tables(const struct dif_program *program, const struct dif_object *object,
                      struct error *err)
{
    for (uint32_t i = 0; i < object->string_count; i++) {
        if (object->strings[i] >= program->strings.length)
            return refuse(err, "string", i, "it lies outside the string table");
    }
    if (object->action_count > MAX_ACTIONS)
        return error_set(err, -EINVAL, "it has more than %d actions", MAX_ACTIONS);
    for (uint32_t i = 0; i < object->action_count; i++) {
        const char *fault = fault_in_action(program, &object->actions[i]);

        if (fault)
            return refuse(err, "action", i, fault);
    }
    for (uint32_t i = 0; i < object->line_count; i++) {
        uint32_t instruction = object->lines[i].instruction;

        if (instruction > object->length ||
            (i > 0 && instruction < object->lines[i - 1].instruction))
            return refuse(err, "line entry", i, "it is out of order");
    }
    return 0;
}
