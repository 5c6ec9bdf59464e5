#include "executor/native/image.h"

#include <string.h>

#include "builtins/module.h"
#include "dif/compact.h"
#include "dif/usage.h"

enum {
    ALIGNMENT = 8,
    RESULT_USAGE = DIF_USES_ARGUMENT << 1 | DIF_USES_ARGUMENT << 2 | DIF_USES_FLOATS,
    LACK_USAGE = DIF_USES_ARGUMENT << ARGUMENT_LACKS_RESULT,
};

#define LINK(builder, base, type, member, target) \
    image_link(builder, (base) + offsetof(type, member), target)

size_t image_add(struct image_builder *builder, const void *data, size_t size)
{
    struct text *bytes = &builder->bytes;

    text_fill(bytes, 0, -bytes->length % ALIGNMENT);

    size_t offset = bytes->length;

    if (data)
        text_append(bytes, data, size);
    else
        text_fill(bytes, 0, size);
    return offset;
}

static void put(struct image_builder *builder, size_t offset, const void *data, size_t size)
{
    if (!builder->bytes.failed)
        memcpy(builder->bytes.data + offset, data, size);
}

void image_link(struct image_builder *builder, size_t pointer, size_t target)
{
    uint64_t value = target;

    put(builder, pointer, &value, sizeof(value));
    if (target && vector_push(&builder->pointers, pointer) < 0)
        builder->bytes.failed = true;
}

static struct image_field make_field(const struct dif_field *field)
{
    return (struct image_field){dif_field_encoding(field), field->size};
}

static void put_fields(struct image_builder *builder, size_t offset,
                       const struct dif_fields *fields)
{
    struct image_fields made = {0};
    size_t items = image_add(builder, NULL, 0);

    for (uint32_t i = 0; i < fields->count; i++) {
        struct image_field field = make_field(&fields->items[i]);

        if (field.encoding != ENCODE_NOTHING) {
            image_add(builder, &field, sizeof(field));
            made.count++;
        }
    }
    put(builder, offset, &made, sizeof(made));
    LINK(builder, offset, struct image_fields, items, items);
}

static size_t add_variables(struct image_builder *builder, const struct dif_program *program)
{
    size_t first =
        image_add(builder, NULL, program->variables.count * sizeof(struct image_variable));

    for (size_t i = 0; i < program->variables.count; i++) {
        const struct dif_variable *from = &program->variables.items[i];
        struct image_variable variable = {
            .region = dif_scope_region(from->scope),
            .offset = from->offset,
            .value = make_field(&from->value),
            .is_signed = from->value.is_signed,
            .indexed_row = dif_indexed_row(program, (uint32_t)i, builder->jit.layout->indexed_rows),
        };
        size_t offset = first + i * sizeof(variable);

        put(builder, offset, &variable, sizeof(variable));
        put_fields(builder, offset + offsetof(struct image_variable, keys), &from->keys);
    }
    return first;
}

static size_t add_runs_to_clear(struct image_builder *builder, const struct dif_program *program)
{
    size_t first = image_add(builder, NULL, 0);
    struct dif_run run;

    for (size_t next = 0; dif_next_run_to_clear(program, &next, &run);)
        image_add(builder, &(struct image_run){run.offset, run.size}, sizeof(struct image_run));
    image_add(builder, NULL, sizeof(struct image_run));
    return first;
}

static size_t add_updates(struct image_builder *builder, const struct dif_program *program)
{
    size_t first = image_add(builder, NULL, program->updates.count * sizeof(struct image_update));

    for (size_t i = 0; i < program->updates.count; i++) {
        const struct dif_update *from = &program->updates.items[i];
        struct image_update update = {
            .how = program->aggregations.items[from->aggregation].how,
        };
        size_t offset = first + i * sizeof(update);

        update.parts = aggregating_parts(&update.how);
        update.state_words = parts_words(update.parts);
        update.has_buckets = aggregating_scale(&update.how) != SCALE_NONE;
        put(builder, offset, &update, sizeof(update));
        put_fields(builder, offset + offsetof(struct image_update, keys), &from->keys);
    }
    return first;
}

static size_t add_imports(struct image_builder *builder, const struct dif_program *program)
{
    size_t first = image_add(builder, NULL, program->imports.count * sizeof(struct image_import));
    size_t code = 0;

    for (size_t i = 0; i < program->imports.count; i++) {
        const struct builtin *from = program->imports.items[i];
        struct image_import import = {.shape = builtin_shape(from)};
        size_t offset = first + i * sizeof(import);

        if (from->row == 0)
            code = image_add(builder, from->module->code.data, from->module->code.size);
        put(builder, offset, &import, sizeof(import));
        LINK(builder, offset, struct image_import, entry, code + from->module->entries[from->row]);
    }
    return first;
}

static size_t add_actions(struct image_builder *builder, const struct dif_object *object)
{
    size_t first = image_add(builder, NULL, object->action_count * sizeof(struct image_fields));

    for (uint32_t i = 0; i < object->action_count; i++)
        put_fields(builder, first + i * sizeof(struct image_fields), &object->actions[i].fields);
    return first;
}

static int add_clause(struct image_builder *builder, const struct dif_object *object, size_t *out,
                      struct error *err)
{
    unsigned usage = dif_usage(object);
    struct image_clause clause = {
        .number = object->clause,
        .compact_size = dif_compact_size(object),
        .records = object->records,
        .conditional = object->conditional,
        /* A recording keeps the return all the same, as a replay pairs calls by it. */
        .reads_result = usage & RESULT_USAGE && !(usage & LACK_USAGE) && !object->is_filled,
    };
    size_t offset = image_add(builder, &clause, sizeof(clause));

    *out = offset;
    LINK(builder, offset, struct image_clause, actions, add_actions(builder, object));
    if (builder->compiles) {
        size_t code = 0;
        int rc = jit_clause(&builder->jit, object, &code, err);

        LINK(builder, offset, struct image_clause, native, code);
        return rc;
    }
    LINK(builder, offset, struct image_clause, code,
         image_add(builder, object->code, object->length * sizeof(*object->code)));
    LINK(builder, offset, struct image_clause, integers,
         image_add(builder, object->integers, object->integer_count * sizeof(*object->integers)));
    LINK(builder, offset, struct image_clause, strings,
         image_add(builder, object->strings, object->string_count * sizeof(*object->strings)));
    return 0;
}

static int find_clause(struct image_builder *builder, const struct dif_object *object, size_t *out,
                       struct error *err)
{
    uintptr_t key = (uintptr_t)object;

    *out = (uintptr_t)map_get(&builder->clauses, &key, sizeof(key));
    if (*out)
        return 0;

    int rc = add_clause(builder, object, out, err);

    if (rc == 0 && map_put(&builder->clauses, &key, sizeof(key), (void *)*out) < 0)
        return error_no_memory(err);
    return rc;
}

static size_t add_names(struct image_builder *builder, const struct probe *probe,
                        struct image_probe *made)
{
    const char *names[] = {probe->provider, probe->module, probe->function, probe->name};
    size_t first = builder->bytes.length;

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        made->name_offsets[i] = (uint32_t)(builder->bytes.length - first);
        text_append(&builder->bytes, names[i], strlen(names[i]) + 1);
    }
    made->names_size = (uint32_t)(builder->bytes.length - first);
    return first;
}

int image_put_probe(struct image_builder *builder, size_t offset, const struct probe_clauses *probe,
                    struct error *err)
{
    struct image_probe made = {
        .enabling_count = (uint32_t)probe->epids.count,
        .id = probe_listed_id(probe->probe),
        .uses_locals = probe->usage & DIF_USES_LOCALS,
        .ignores_exit = probe->probe->kind == PROBE_END,
    };
    size_t names = add_names(builder, probe->probe, &made);
    size_t enablings =
        image_add(builder, NULL, made.enabling_count * sizeof(struct image_enabling));

    put(builder, offset, &made, sizeof(made));
    LINK(builder, offset, struct image_probe, image, builder->tables);
    LINK(builder, offset, struct image_probe, names, names);
    LINK(builder, offset, struct image_probe, enablings, enablings);
    for (uint32_t i = 0; i < made.enabling_count; i++) {
        struct image_enabling enabling = {.epid = probe->epids.items[i]};
        size_t place = enablings + i * sizeof(enabling);
        size_t clause;
        int rc = find_clause(builder, builder->enablings[enabling.epid - 1].object, &clause, err);

        if (rc < 0)
            return rc;
        put(builder, place, &enabling, sizeof(enabling));
        LINK(builder, place, struct image_enabling, clause, clause);
    }
    return 0;
}

static int group_by_probe(struct image_builder *builder, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct enabling *enabling = &builder->enablings[i];

        while (builder->probes.count <= enabling->probe->id)
            if (vector_push(&builder->probes, (struct probe_clauses){0}) < 0)
                return -ENOMEM;

        struct probe_clauses *clauses = &builder->probes.items[enabling->probe->id];

        clauses->probe = enabling->probe;
        clauses->usage |= dif_usage(enabling->object);
        if (vector_push(&clauses->epids, (uint32_t)i + 1) < 0)
            return -ENOMEM;
    }
    return 0;
}

int image_start(struct image_builder *builder, const struct jit *jit, bool compiles,
                const struct enabling *enablings, size_t count, struct error *err)
{
    const struct dif_program *program = jit->program;
    struct image tables = {.strings_size = (uint32_t)program->strings.length};

    *builder = (struct image_builder){
        .jit = {program, jit->layout, &builder->bytes, &builder->pointers},
        .compiles = compiles && jit_is_available(),
        .enablings = enablings,
    };
    if (group_by_probe(builder, count) < 0)
        return error_no_memory(err);

    image_add(builder, NULL, ALIGNMENT);
    builder->tables = image_add(builder, &tables, sizeof(tables));
    LINK(builder, builder->tables, struct image, imports, add_imports(builder, program));
    LINK(builder, builder->tables, struct image, variables, add_variables(builder, program));
    LINK(builder, builder->tables, struct image, updates, add_updates(builder, program));
    LINK(builder, builder->tables, struct image, runs_to_clear,
         add_runs_to_clear(builder, program));
    LINK(builder, builder->tables, struct image, strings,
         image_add(builder, program->strings.data, program->strings.length));
    if (builder->probes.count <= PROBE_ID_ERROR || !builder->probes.items[PROBE_ID_ERROR].probe)
        return 0;

    size_t error = image_add(builder, NULL, sizeof(struct image_probe));

    LINK(builder, builder->tables, struct image, error, error);
    return image_put_probe(builder, error, &builder->probes.items[PROBE_ID_ERROR], err);
}

int image_finish(struct image_builder *builder, uint64_t address, struct error *err)
{
    if (builder->bytes.failed)
        return error_no_memory(err);
    for (size_t i = 0; i < builder->pointers.count; i++) {
        uint64_t value;

        memcpy(&value, builder->bytes.data + builder->pointers.items[i], sizeof(value));
        value += address;
        put(builder, builder->pointers.items[i], &value, sizeof(value));
    }
    return 0;
}

void image_release(struct image_builder *builder)
{
    for (size_t i = 0; i < builder->probes.count; i++)
        vector_release(&builder->probes.items[i].epids);
    vector_release(&builder->probes);
    vector_release(&builder->pointers);
    map_release(&builder->clauses);
    text_release(&builder->bytes);
}
