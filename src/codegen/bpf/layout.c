#include "codegen/bpf/layout.h"

#include "codegen/bpf/usage.h"
#include "dif/names.h"
#include "dif/usage.h"

enum {
    WORD = sizeof(uint64_t),
    LINE = 64,
    LARGEST_MAP = 1 << 27, /* so that any offset is one that the verifier allows */
    SMALLEST_ENTRY = 32,
    CPUS_FOR_AGGSIZE = 4,
    LOOPING_RECORD = 64 << 10,
    FOR_LATER_CLAUSES = 1024, /* that are compiled for a library that arrives later */
};

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static uint64_t larger(uint64_t left, uint64_t right)
{
    return left > right ? left : right;
}

static uint64_t power_of_two(uint64_t least)
{
    return UINT64_C(1) << (64 - __builtin_clzll(larger(least, 2) - 1));
}

uint64_t ebpf_packed_size(const struct dif_fields *fields)
{
    uint64_t size = 0;

    for (uint32_t i = 0; i < fields->count; i++)
        size += dif_field_encoding(&fields->items[i]) == ENCODE_NOTHING ? 0 : fields->items[i].size;
    return size;
}

/* Coarser for larger sizes, as a program can have only 64 maps. */
static uint32_t size_class(uint64_t size)
{
    if (size <= WORD)
        return WORD;
    return (uint32_t)round_up(size, larger(power_of_two(size) / 8, 2 * WORD));
}

bool ebpf_is_long_string(const struct dif_field *field)
{
    return field->kind == DIF_FIELD_STRING && field->size > EBPF_SHORT_STRING + EBPF_DIGEST_SIZE;
}

static struct ebpf_elements shape_of(const struct ebpf_layout *layout,
                                     const struct dif_variable *array, bool for_long_strings)
{
    uint64_t key_size = sizeof(struct ebpf_key_prefix);

    if (!array)
        return (struct ebpf_elements){(uint32_t)key_size, layout->thread_copy.size, -1};
    key_size += ebpf_packed_size(&array->keys);
    for (uint32_t i = 0; i < array->keys.count; i++)
        if (ebpf_is_long_string(&array->keys.items[i]))
            key_size -= array->keys.items[i].size - (EBPF_SHORT_STRING + EBPF_DIGEST_SIZE);
    if (for_long_strings)
        return (struct ebpf_elements){size_class(key_size),
                                      (uint32_t)round_up(array->value.size, WORD), -1};
    return (struct ebpf_elements){
        size_class(key_size),
        ebpf_is_long_string(&array->value) ? EBPF_SHORT_STRING : size_class(array->value.size), -1};
}

static const struct ebpf_elements *find_elements(const struct ebpf_layout *layout,
                                                 struct ebpf_elements shape)
{
    for (size_t i = 0; i < layout->elements.count; i++) {
        const struct ebpf_elements *elements = &layout->elements.items[i];

        if (elements->key_size == shape.key_size && elements->value_size == shape.value_size)
            return elements;
    }
    return NULL;
}

const struct ebpf_elements *ebpf_layout_elements(const struct ebpf_layout *layout,
                                                 const struct dif_variable *array)
{
    return find_elements(layout, shape_of(layout, array, false));
}

const struct ebpf_elements *ebpf_layout_long_strings(const struct ebpf_layout *layout,
                                                     const struct dif_variable *array)
{
    return ebpf_is_long_string(&array->value) ? find_elements(layout, shape_of(layout, array, true))
                                              : NULL;
}

struct needs {
    unsigned usage;
    uint64_t temporaries;
    uint64_t record;
    uint64_t key;
};

static int add_shape(struct ebpf_layout *layout, struct ebpf_elements shape, struct needs *needs)
{
    needs->key = larger(needs->key, (uint64_t)shape.key_size + shape.value_size);
    return find_elements(layout, shape) ? 0 : vector_push(&layout->elements, shape);
}

static int add_elements(struct ebpf_layout *layout, const struct dif_variable *array,
                        struct needs *needs)
{
    int rc = add_shape(layout, shape_of(layout, array, false), needs);

    return rc == 0 && array && ebpf_is_long_string(&array->value)
               ? add_shape(layout, shape_of(layout, array, true), needs)
               : rc;
}

static uint64_t record_size(const struct dif_object *object)
{
    uint64_t size = 0;

    for (uint32_t at = 0; at < object->length; at++) {
        if (dif_opcode(object->code[at]) == DIF_REC)
            size += sizeof(uint16_t) +
                    ebpf_packed_size(&object->actions[dif_label(object->code[at])].fields);
    }
    return size && dif_usage(object) & DIF_USES_LOOPS ? size + LOOPING_RECORD : size;
}

static int survey(const struct dif_program *program, struct ebpf_layout *layout,
                  struct needs *needs)
{
    int rc = 0;

    for (size_t i = 0; i < program->objects.count; i++) {
        const struct dif_object *object = program->objects.items[i];

        needs->usage |= ebpf_usage(object);
        needs->temporaries = larger(needs->temporaries, object->temporary_size);
        needs->record = larger(needs->record, record_size(object));
    }
    for (size_t i = 0; i < program->updates.count; i++)
        needs->key = larger(needs->key, ebpf_packed_size(&program->updates.items[i].keys));
    if (program->thread_size) {
        layout->thread_copy.size = (uint32_t)larger(round_up(program->thread_size, WORD),
                                                    (uint64_t)EBPF_FEW_THREAD_WORDS * WORD);
        rc = add_elements(layout, NULL, needs);
    }
    for (size_t i = 0; i < program->variables.count && rc == 0; i++) {
        if (program->variables.items[i].keys.count > 0)
            rc = add_elements(layout, &program->variables.items[i], needs);
    }
    return rc;
}

struct planner {
    uint64_t used;
    uint64_t largest;
};

/* Each part has a spare word after it, as the runtime moves whole words. */
static struct ebpf_span take(struct planner *planner, uint64_t size)
{
    uint64_t offset = round_up(planner->used, WORD);

    planner->used = offset + size + WORD;
    planner->largest = larger(planner->largest, size);
    return (struct ebpf_span){(uint32_t)offset, (uint32_t)size};
}

static uint64_t plan_slot(const struct dif_program *program, const struct options *options,
                          const struct needs *needs, struct ebpf_layout *layout)
{
    struct planner planner = {.used = offsetof(struct ebpf_firing, event)};

    layout->event = take(&planner, layout->event.size);
    layout->locals = take(&planner, program->local_size);
    layout->thread_variables = take(&planner, layout->thread_copy.size);
    layout->thread_variables.size = program->thread_size;
    layout->key = take(&planner, larger(needs->key, program->strsize) + FOR_LATER_CLAUSES);
    layout->thread_copy = take(&planner, layout->thread_copy.size);
    if (program->global_size <= EXCHANGE_LARGEST_GLOBALS) {
        layout->global_copy = take(&planner, program->global_size);
        layout->global_original = take(&planner, program->global_size);
    }
    layout->kept_string = take(&planner, program->strsize);
    layout->temporaries = take(&planner, needs->temporaries + FOR_LATER_CLAUSES);
    layout->scratch =
        take(&planner, needs->usage & EBPF_USES_SCRATCH ? (uint64_t)options->scratchsize : 0);
    layout->record = take(&planner, sizeof(struct record_header) + needs->record +
                                        layout->event.size + FOR_LATER_CLAUSES);
    return round_up(planner.used, 2 * LINE);
}

static void plan_tables(const struct dif_program *program, const struct options *options,
                        uint32_t cpu_count, struct ebpf_layout *layout)
{
    uint64_t size =
        program->updates.count == 0
            ? 0
            : (uint64_t)options->aggsize * round_up(cpu_count, CPUS_FOR_AGGSIZE) / CPUS_FOR_AGGSIZE;

    size = size < LARGEST_MAP ? size : LARGEST_MAP;
    layout->chain_shift = (uint32_t)__builtin_clzll(larger(size / SMALLEST_ENTRY / 2, 2)) + 1;
    layout->table_size =
        (uint32_t)round_up(larger(size, ebpf_first_entry(layout->chain_shift)), LINE);
    layout->bindings[EBPF_TABLES_MASK] =
        (int32_t)power_of_two(2 * (uint64_t)layout->table_size) - 1;
}

int ebpf_layout_plan(const struct dif_program *program, const struct options *options,
                     uint32_t cpu_count, uint32_t event_size, uint64_t probes_size,
                     struct ebpf_layout *layout, struct error *err)
{
    struct planner planner = {.used = sizeof(struct ebpf_control)};
    uint64_t speculation_size = round_up((uint64_t)options->specsize, WORD);
    struct needs needs = {0};
    uint64_t slot_size;

    *layout = (struct ebpf_layout){.slot_count = cpu_count * EBPF_SLOTS_PER_CPU,
                                   .event.size = event_size};
    if (survey(program, layout, &needs) < 0)
        return error_no_memory(err);
    slot_size = plan_slot(program, options, &needs, layout);
    if (!(needs.usage & EBPF_USES_SPECULATION))
        speculation_size = 0;
    layout->globals = take(&planner, program->global_size);
    layout->strings = take(&planner, 2 * program->strings.length + FOR_LATER_CLAUSES);
    /* No copy is larger than a region, nor than a slot. */
    layout->bindings[EBPF_SIZE_MASK] =
        (int32_t)power_of_two(larger(planner.largest, slot_size) + 1) - 1;
    layout->probes = take(&planner, probes_size);
    layout->speculations = take(&planner, (uint64_t)options->nspec *
                                              (sizeof(struct ebpf_speculation) + speculation_size));
    layout->cpus = (uint32_t)round_up(planner.used, LINE);
    planner.used = round_up(layout->cpus + cpu_count * sizeof(struct ebpf_cpu), 2 * LINE);
    if (planner.used + (layout->slot_count + 1) * slot_size > LARGEST_MAP)
        return error_set(err, -E2BIG,
                         "the script needs over %d MiB of the kernel's memory; lower -x strsize, "
                         "scratchsize, specsize or nspec",
                         LARGEST_MAP >> 20);
    layout->speculation_size = (uint32_t)speculation_size;
    layout->first_slot = (uint32_t)planner.used;
    layout->slot_size = (uint32_t)slot_size;
    layout->bindings[EBPF_MEMORY_MASK] =
        (int32_t)power_of_two(planner.used + (layout->slot_count + 1) * slot_size) - 1;
    plan_tables(program, options, cpu_count, layout);
    return 0;
}

bool ebpf_layout_suits(const struct ebpf_layout *layout, const struct dif_program *program,
                       const struct dif_object *object)
{
    for (size_t i = 0; i < program->variables.count; i++) {
        const struct dif_variable *array = &program->variables.items[i];

        if (array->keys.count && ebpf_is_long_string(&array->value) &&
            !ebpf_layout_long_strings(layout, array))
            return false;
    }
    for (uint32_t at = 0; at < object->length; at++) {
        uint32_t word = object->code[at];
        enum dif_form form = dif_form(word);

        if (form == DIF_FORM_AGGREGATE &&
            ebpf_packed_size(&program->updates.items[dif_label(word)].keys) > layout->key.size)
            return false;
        if (form >= DIF_FORM_GET_ELEMENT && form <= DIF_FORM_ATOMIC &&
            dif_user_variable(program, dif_index(word))->keys.count &&
            !ebpf_layout_elements(layout, dif_user_variable(program, dif_index(word))))
            return false;
    }
    return object->temporary_size <= layout->temporaries.size &&
           program->global_size <= layout->globals.size &&
           program->local_size <= layout->locals.size &&
           program->thread_size <= layout->thread_variables.size;
}

void ebpf_layout_release(struct ebpf_layout *layout)
{
    vector_release(&layout->elements);
}
