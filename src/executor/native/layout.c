#include "executor/native/layout.h"

#include <unistd.h>

#include "agent/calls.h"
#include "dif/compact.h"
#include "dif/usage.h"
#include "runtime/dynamic.h"
#include "runtime/indexed.h"
#include "runtime/speculation.h"
#include "runtime/table.h"

/* Tables, records and heaps are addressed by 32-bit offsets. */
#define LARGEST_TABLE (UINT64_C(1) << 30)
#define LARGEST_RECORD (UINT64_C(1) << 30)
#define LARGEST_VARIABLES (UINT64_C(1) << 30)
#define LARGEST_HEAP (UINT64_C(1) << 35)

enum {
    LINE = 64,
    SMALLEST_ENTRY = 32,
    SMALLEST_HEAP = 512, /* so that a size tuned to DTrace's smaller elements holds as many */
    SMALLEST_ELEMENT = 16,
    SMALLEST_RECORD_BUFFER = 64 << 10,
    /* For clauses that are compiled again, or first, for a library that arrives later. */
    LATER_TEMPORARIES = 64 << 10,
    LATER_VARIABLES = 512,
    /* What a script that only counts and records numbers has of each kind of buffer. */
    PLAIN_BUFFER = 2 << 10,
    /* Where the heap, tables and rings start, if they can grow. */
    FIRST_HEAP = 1 << 20,
    FIRST_TABLE = 32 << 10,
    FIRST_RING = 4 << 10,
    LEAST_CHAINS = 128,
};

struct needs {
    unsigned usage;
    uint64_t temporaries;
    uint64_t key;
    uint64_t spare; /* in each region of variables */
    bool has_arrays;
    bool has_aggregations;
    bool is_plain; /* it needs no scratch, and its records are small */
};

static uint64_t at_most(uint64_t value, uint64_t limit)
{
    return value < limit ? value : limit;
}

static uint64_t at_least(uint64_t value, uint64_t limit)
{
    return value > limit ? value : limit;
}

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static uint64_t key_size(const struct dif_fields *keys)
{
    uint64_t size = 0;

    for (uint32_t i = 0; i < keys->count; i++)
        size += key_field_words(keys->items[i].size) * sizeof(uint64_t);
    return size;
}

static bool is_plain(const struct dif_object *object)
{
    return !object->temporary_size && !(dif_usage(object) & (DIF_USES_CALLS | DIF_USES_STACK)) &&
           (!object->records || (uint32_t)dif_compact_size(object) <= PLAIN_BUFFER);
}

static struct needs survey(const struct dif_program *program)
{
    struct needs needs = {.has_aggregations = program->updates.count > 0, .is_plain = true};

    for (size_t i = 0; i < program->objects.count; i++) {
        needs.usage |= dif_usage(program->objects.items[i]);
        needs.is_plain &= is_plain(program->objects.items[i]);
        needs.temporaries = at_least(needs.temporaries, program->objects.items[i]->temporary_size);
    }
    for (size_t i = 0; i < program->updates.count; i++)
        needs.key = at_least(needs.key, key_size(&program->updates.items[i].keys));
    for (size_t i = 0; i < program->variables.count; i++) {
        needs.key = at_least(needs.key, key_size(&program->variables.items[i].keys));
        needs.has_arrays |= program->variables.items[i].keys.count > 0;
    }
    return needs;
}

static struct extent take(uint64_t *used, uint64_t size)
{
    struct extent extent = {round_up(*used, LINE), size};

    *used = extent.offset + size;
    return extent;
}

/* One chain for about every smallest entry that fits. */
static uint32_t chain_bits(uint64_t size)
{
    return (uint32_t)(63 - __builtin_clzll(at_least(size / SMALLEST_ENTRY, 2)));
}

static void plan_common(const struct dif_program *program, const struct options *options,
                        const struct needs *needs, struct layout *layout)
{
    uint64_t wanted = at_least((uint64_t)options->dynvarsize, SMALLEST_HEAP);
    uint64_t heap = needs->has_arrays ? at_most(wanted, LARGEST_HEAP) : 0;
    uint64_t used = sizeof(struct control);

    layout->dynamic_buckets = 1U << chain_bits(heap / 2);
    layout->heap_grows = heap > FIRST_HEAP && !options->is_set[OPTION_ID_dynvarsize];
    if (layout->heap_grows)
        heap = FIRST_HEAP;
    layout->owners = take(&used, layout->slot_count * sizeof(uint64_t));

    /* A size that the user has set is to bound every element. */
    if (!options->is_set[OPTION_ID_dynvarsize])
        layout->indexed_rows = (uint32_t)at_most(dif_count_indexed(program), INDEXED_MOST_ROWS);
    layout->indexed = take(&used, (uint64_t)layout->indexed_rows * INDEXED_ROW_SIZE);
    layout->globals = take(&used, program->global_size + needs->spare);
    layout->dynamic =
        take(&used, round_up(sizeof(struct dynamic_store) +
                                 layout->dynamic_buckets * sizeof(struct dynamic_chain),
                             SMALLEST_ENTRY) +
                        heap);
    layout->speculations = take(&used, layout->speculation_count *
                                           (sizeof(struct speculation) + layout->speculation_size));
    layout->first_slot = round_up(used, layout->page_size);
}

static void plan_slot(const struct dif_program *program, const struct options *options,
                      const struct needs *needs, struct layout *layout)
{
    uint64_t later = needs->is_plain ? PLAIN_BUFFER : LATER_TEMPORARIES;
    uint64_t scratch = (uint64_t)options->scratchsize;
    uint64_t record =
        at_most(at_least((uint64_t)options->bufsize, SMALLEST_RECORD_BUFFER), LARGEST_RECORD);
    uint64_t used = sizeof(struct firing);

    layout->builtin_state = take(&used, program->strsize + 1 + BUILTIN_STATE_EXTRA);
    layout->locals = take(&used, program->local_size + needs->spare);
    layout->thread_variables = take(&used, program->thread_size + needs->spare);
    layout->temporaries = take(&used, needs->temporaries + later);
    layout->key = take(&used, DYNAMIC_KEY_PREFIX + needs->key + later);
    layout->scratch = take(&used, needs->is_plain ? at_most(scratch, PLAIN_BUFFER) : scratch);
    layout->record = take(&used, needs->is_plain ? PLAIN_BUFFER : record);
    layout->calls = take(&used, sizeof(struct call_table) + CALLS_IN_SLOT * calls_stride(layout));
}

/* The tables and the ring come last in a slot. `entries` is the size of a table that is fixed. */
static void plan_buffers(struct layout *layout, uint64_t entries, uint64_t ring)
{
    uint64_t used = layout->calls.offset + layout->calls.size;

    layout->table_chains = layout->tables_grow
                               ? table_chains_for(FIRST_TABLE)
                               : (uint32_t)at_least(2U << chain_bits(entries), LEAST_CHAINS);
    layout->tables[0] =
        take(&used,
             layout->tables_grow ? FIRST_TABLE : table_first_entry(layout->table_chains) + entries);
    layout->tables[1] = take(&used, layout->tables[0].size);
    layout->ring = take(&used, ring);
    layout->slot_size = round_up(layout->ring.offset + 2 * ring, layout->page_size);
}

static uint64_t fixed_entries(const struct options *options)
{
    return at_most((uint64_t)options->aggsize, LARGEST_TABLE);
}

uint64_t layout_fixed_ring(const struct options *options)
{
    return (uint64_t)options->bufsize + sizeof(struct packet_header);
}

void layout_fix_buffers(struct layout *layout, const struct options *options, uint64_t ring)
{
    uint64_t room = layout->tables[0].size - table_first_entry(layout->table_chains);

    layout->tables_grow = layout->ring_grows = false;
    plan_buffers(layout, room ? fixed_entries(options) : 0, ring);
}

int layout_plan(const struct dif_program *program, const struct options *options,
                struct layout *layout, struct error *err)
{
    static const enum ring_policy policies[] = {
        [BUFFER_SWITCH] = RING_DROP,
        [BUFFER_FILL] = RING_FILL,
        [BUFFER_RING] = RING_OVERWRITE,
        [BUFFER_BLOCK] = RING_BLOCK,
    };
    struct needs needs = survey(program);

    if (options->zdefs) {
        needs.usage |= DIF_USES_ENTRY_WORDS;
        needs.spare = LATER_VARIABLES;
        needs.has_arrays = needs.has_aggregations = true;
        needs.is_plain = false;
    }
    if (needs.temporaries + program->local_size + program->thread_size > LARGEST_VARIABLES)
        return error_set(err, -E2BIG, "the script's variables need over 1 GiB for each thread");
    if (needs.has_arrays && options->dynvarsize < SMALLEST_ELEMENT)
        return error_set(err, -EINVAL, "-x dynvarsize is too small for one key and its value");
    *layout = (struct layout){
        .slot_count = (uint32_t)options->maxthreads,
        .page_size = (uint32_t)getpagesize(),
        .pool.size = (uint64_t)options->bufbudget / POOL_LEAST_BUFFER * POOL_LEAST_BUFFER,
        .tables_grow = needs.has_aggregations && !options->is_set[OPTION_ID_aggsize],
        .ring_grows = options->bufpolicy == BUFFER_SWITCH && !options->is_set[OPTION_ID_bufsize],
        .speculation_count = (uint32_t)options->nspec,
        .speculation_size = (uint32_t)options->specsize,
        .call_depth = (uint32_t)options->calldepth,
        .call_words =
            needs.usage & DIF_USES_ENTRY_WORDS ? ARGUMENT_WORDS + FLOAT_WORDS : ARGUMENT_REGISTERS,
        .strsize = program->strsize,
        .loop_limit = (uint64_t)options->loopmax,
        .ring_policy = policies[options->bufpolicy],
    };
    layout->call_depth =
        (uint32_t)at_most(layout->call_depth, LARGEST_TABLE / calls_stride(layout));
    plan_common(program, options, &needs, layout);
    plan_slot(program, options, &needs, layout);
    plan_buffers(layout, needs.has_aggregations ? fixed_entries(options) : 0,
                 layout->ring_grows ? FIRST_RING : layout_fixed_ring(options));
    return 0;
}

int layout_fits(const struct layout *layout, const struct dif_program *program, struct error *err)
{
    struct needs needs = survey(program);

    if (needs.temporaries > layout->temporaries.size ||
        DYNAMIC_KEY_PREFIX + needs.key + sizeof(uint64_t) > layout->key.size ||
        program->global_size > layout->globals.size || program->local_size > layout->locals.size ||
        program->thread_size > layout->thread_variables.size ||
        (needs.usage & DIF_USES_ENTRY_WORDS && layout->call_words == ARGUMENT_REGISTERS))
        return error_set(
            err, -E2BIG,
            "clauses for a new library need more variables than were set aside; declare "
            "them at the top of the script");
    return 0;
}
