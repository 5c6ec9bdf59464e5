#include "dif/reads/assembly.h"

#include "dif/verify.h"

void assemble(struct assembly *assembly, uint32_t word)
{
    assembly->failed |= vector_push(&assembly->code, word) < 0;
}

void assemble_integer(struct assembly *assembly, unsigned rd, uint64_t value)
{
    uintptr_t count = (uintptr_t)map_get(&assembly->indices, &value, sizeof(value));

    if (!count) {
        assembly->failed |= vector_push(&assembly->integers, value) < 0;
        count = assembly->integers.count;
        assembly->failed |= map_put(&assembly->indices, &value, sizeof(value), (void *)count) < 0;
    }
    assemble(assembly, dif_make_indexed(DIF_SETX, (uint16_t)(count - 1), rd));
}

void assemble_get(struct assembly *assembly, enum journal_variable variable, unsigned rd)
{
    assemble(assembly, dif_make_indexed(DIF_LDLS, assembly->keeper->first_variable + variable, rd));
}

void assemble_put(struct assembly *assembly, enum journal_variable variable, unsigned value)
{
    assemble(assembly,
             dif_make_indexed(DIF_STLS, assembly->keeper->first_variable + variable, value));
}

void assemble_branch(struct assembly *assembly, unsigned left, enum dif_opcode branch,
                     unsigned right, uint32_t label)
{
    assemble(assembly, dif_make(DIF_CMP, left, right, 0));
    assemble(assembly, dif_make_labelled(branch, label));
}

uint32_t assembly_label(struct assembly *assembly)
{
    assembly->failed |= vector_push(&assembly->labels, 0) < 0;
    return (uint32_t)assembly->labels.count - 1;
}

void assembly_place(struct assembly *assembly, uint32_t label)
{
    if (!assembly->failed)
        assembly->labels.items[label] = (uint32_t)assembly->code.count;
}

/* Returns NULL without memory. */
static struct dif_object *complete(const struct assembly *assembly, struct dif_object model)
{
    struct arena *arena = assembly->keeper->arena;

    model.length = (uint32_t)assembly->code.count;
    model.code = arena_copy(arena, assembly->code.items, model.length * sizeof(*model.code));
    model.integer_count = (uint32_t)assembly->integers.count;
    model.integers =
        arena_copy(arena, assembly->integers.items, model.integer_count * sizeof(*model.integers));
    if (!model.code || !model.integers)
        return NULL;
    for (uint32_t *word = model.code; word < model.code + model.length; word++)
        if (dif_form(*word) == DIF_FORM_BRANCH)
            *word = dif_make_labelled(dif_opcode(*word), assembly->labels.items[dif_label(*word)]);
    return arena_copy(arena, &model, sizeof(model));
}

int assembly_finish(struct assembly *assembly, struct dif_object model, const void *key,
                    size_t key_size, const struct dif_object **out, struct error *err)
{
    struct dif_keeper *keeper = assembly->keeper;
    bool is_too_large = assembly->integers.count > UINT16_MAX || assembly->labels.count >= 1 << 24;
    struct dif_object *object = assembly->failed || is_too_large ? NULL : complete(assembly, model);

    vector_release(&assembly->code);
    vector_release(&assembly->labels);
    vector_release(&assembly->integers);
    map_release(&assembly->indices);
    if (is_too_large)
        return error_set(err, -E2BIG, "a clause is too large to be recorded");
    if (!object || vector_push(&keeper->program->objects, object) < 0 ||
        map_put(&keeper->objects, key, key_size, object) < 0)
        return error_no_memory(err);
    *out = object;
    return dif_verify_object(keeper->program, object, err);
}
