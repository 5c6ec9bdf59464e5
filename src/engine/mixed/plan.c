#include "engine/mixed/plan.h"

#include <unistd.h>

#include "base/map.h"
#include "engine/mixed/flow.h"
#include "engine/mixed/obstacles.h"
#include "target/tree.h"

enum {
    LINE = 64,
    ROWS_PER_THREAD = 2,        /* so that a bucket is seldom full */
    USUAL_ROWS_SIZE = 31 << 20, /* long strings make for fewer rows, but no fewer than the next */
    LEAST_LONG_ROWS = 2048,
    LARGEST_EXCHANGE = 64 << 20,
    BOTH_ENGINES = ATTACH_IN_PROCESS | ATTACH_IN_KERNEL,
};

struct planner {
    const struct engine_setup *setup;
    const struct dif_program *program;
    struct split *split;
    VECTOR(struct flow_clause) clauses;
    VECTOR(int) targets;
    struct flow flow;
};

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static enum flow_context context_in_kernel(const struct probe *probe)
{
    if (probe->in_kernel.source == KERNEL_SYSTEM_CALL ||
        probe->in_kernel.source == KERNEL_SYSTEM_CALL_32)
        return FLOW_IN_SYSTEM_CALL;
    return probe_is_dowses_own(probe) ? FLOW_IN_DOWSE : FLOW_IN_KERNEL;
}

static int add_clause(struct planner *planner, struct map *seen, const struct dif_object *object,
                      enum flow_context context)
{
    const uintptr_t key[] = {(uintptr_t)object, context};

    if (map_get(seen, key, sizeof(key)))
        return 0;
    if (map_put(seen, key, sizeof(key), planner) < 0)
        return -ENOMEM;
    return vector_push(&planner->clauses, (struct flow_clause){object, context});
}

/* A clause that the names of today's probes rule out may yet run at a later library's. */
static int list_clauses(struct planner *planner)
{
    size_t count;
    const struct enabling *matches = script_matches(planner->setup->script, &count);
    struct map seen = {0};
    int rc = 0;

    planner->clauses.count = 0;
    for (const struct enabling *match = matches; rc == 0 && match < matches + count; match++) {
        if (split_gives(planner->split, match->probe, ATTACH_IN_PROCESS))
            rc = add_clause(planner, &seen, match->object, FLOW_IN_PROCESS);
        if (rc == 0 && split_gives(planner->split, match->probe, ATTACH_IN_KERNEL))
            rc = add_clause(planner, &seen, match->object, context_in_kernel(match->probe));
    }
    map_release(&seen);
    return rc;
}

static bool is_shared(const struct planner *planner, size_t index)
{
    const struct flow_variable *use = &planner->flow.variables[index];

    return (use->readers | use->writers) == BOTH_ENGINES && use->writers &&
           planner->program->variables.items[index].scope != DIF_SCOPE_LOCAL;
}

static int refuse_variable(const struct dif_variable *variable, const char *reason,
                           struct error *why)
{
    return error_set(why, -ENOTSUP, "%s%s%s %s",
                     variable->scope == DIF_SCOPE_THREAD ? "self->" : "", variable->name,
                     variable->keys.count ? "[]" : "", reason);
}

static int share_variable(struct planner *planner, size_t index, struct error *why)
{
    const struct dif_variable *variable = &planner->program->variables.items[index];
    const struct flow_variable *use = &planner->flow.variables[index];
    bool is_written = use->writers & ATTACH_IN_KERNEL;

    if (variable->keys.count)
        return refuse_variable(variable, "is an array that both user and kernel probes use", why);
    if (is_written && use->marks & FLOW_SECRET)
        return refuse_variable(
            variable, "would show the traced process data of the kernel's or of other processes",
            why);
    if (variable->value.size > EXCHANGE_LARGEST_VARIABLE)
        return refuse_variable(variable, "is too large to share between the engines", why);
    return vector_push(&planner->split->variables,
                       (struct exchange_variable){
                           .id = VARIABLE_FIRST_USER + (uint32_t)index,
                           .is_imported = use->writers & ATTACH_IN_PROCESS,
                           .is_exported = is_written,
                           .is_written = is_written,
                           .is_copied = variable->scope == DIF_SCOPE_THREAD || use->is_addressed});
}

/*
 * The kernel reaches all globals' addresses through one region. So if one of them is shared, its
 * firings work on a copy of each. A copy is put back whole, which is right only for a string.
 */
static int copy_globals(struct planner *planner, struct error *why)
{
    const struct dif_program *program = planner->program;
    int rc = 0;

    if (program->global_size > EXCHANGE_LARGEST_GLOBALS)
        return error_set(why, -ENOTSUP,
                         "a global string or struct is shared, and the globals take over %d bytes",
                         EXCHANGE_LARGEST_GLOBALS);
    for (size_t i = 0; rc == 0 && i < program->variables.count; i++) {
        const struct dif_variable *variable = &program->variables.items[i];
        const struct flow_variable *use = &planner->flow.variables[i];
        bool is_written = use->writers & ATTACH_IN_KERNEL;

        if (variable->scope != DIF_SCOPE_GLOBAL || !use->is_addressed)
            continue;
        if (is_written && variable->value.kind != DIF_FIELD_STRING)
            return refuse_variable(variable, "is a global that kernel probes write by its address",
                                   why);
        if (!is_shared(planner, i) && (use->readers | use->writers) & ATTACH_IN_KERNEL)
            rc = vector_push(&planner->split->variables,
                             (struct exchange_variable){.id = VARIABLE_FIRST_USER + (uint32_t)i,
                                                        .is_written = is_written,
                                                        .is_copied = true});
    }
    return rc;
}

static bool process_may_exit(const struct planner *planner)
{
    for (size_t i = 0; i < planner->clauses.count; i++) {
        const struct flow_clause *clause = &planner->clauses.items[i];

        if (clause->context == FLOW_IN_PROCESS && obstacles_has_opcode(clause->object, DIF_EXIT))
            return true;
    }
    return false;
}

static int lay_out(struct planner *planner, bool has_rows, struct error *why)
{
    const struct dif_program *program = planner->program;
    uint64_t row_size = round_up(program->thread_size, LINE);
    uint64_t rows = has_rows ? EXCHANGE_BUCKET_ROWS : 0;

    while (rows && rows < ROWS_PER_THREAD * (uint64_t)planner->setup->options->maxthreads &&
           (rows < LEAST_LONG_ROWS || 2 * rows * row_size <= USUAL_ROWS_SIZE))
        rows *= 2;

    uint64_t owners = round_up(sizeof(struct exchange) + program->global_size, 2 * LINE);
    uint64_t first_row = owners + rows * sizeof(uint64_t);
    uint64_t size = round_up(first_row + rows * row_size, (uint64_t)getpagesize());

    if (size > LARGEST_EXCHANGE || (has_rows && row_size > EXCHANGE_LARGEST_VARIABLE))
        return error_set(why, -ENOTSUP,
                         "the variables are too large to share; lower -x strsize or maxthreads");
    planner->split->layout = (struct exchange_layout){
        .size = (uint32_t)size,
        .globals = sizeof(struct exchange),
        .owners = (uint32_t)owners,
        .rows = (uint32_t)first_row,
        .row_size = (uint32_t)row_size,
        .bucket_count = (uint32_t)(rows / EXCHANGE_BUCKET_ROWS),
        .process_may_exit = process_may_exit(planner),
    };
    return 0;
}

static int share_variables(struct planner *planner, struct error *why)
{
    bool has_rows = false;
    bool copies_globals = false;
    int rc = 0;

    planner->split->variables.count = 0;
    for (size_t i = 0; rc == 0 && i < planner->program->variables.count; i++) {
        bool is_global = planner->program->variables.items[i].scope == DIF_SCOPE_GLOBAL;

        if (!is_shared(planner, i))
            continue;
        rc = share_variable(planner, i, why);
        has_rows |= !is_global;
        copies_globals |= is_global && planner->flow.variables[i].is_addressed;
    }
    if (rc == 0 && copies_globals)
        rc = copy_globals(planner, why);
    return rc < 0 ? rc : lay_out(planner, has_rows, why);
}

static int try_split(struct planner *planner, enum attachment_way own_probes, struct error *why)
{
    planner->split->own_probes = own_probes;

    int rc = list_clauses(planner);

    if (rc == 0)
        rc = obstacles_in_clauses(planner->setup, planner->clauses.items, planner->clauses.count,
                                  why);
    if (rc < 0)
        return rc;
    planner->flow =
        (struct flow){planner->program,       planner->clauses.items, planner->clauses.count,
                      planner->targets.items, planner->targets.count, .variables = NULL};
    rc = flow_analyse(&planner->flow);
    if (rc == -E2BIG)
        rc = error_set(why, -ENOTSUP, "the script has too many variables that are not integers");
    if (rc == 0 && planner->flow.steered)
        rc = error_set(why, -ENOTSUP,
                       "clause %u acts destructively, or follows a pointer, as a variable says "
                       "that the traced process could then change",
                       planner->flow.steered->clause + 1);
    if (rc == 0)
        rc = share_variables(planner, why);
    free(planner->flow.variables);
    return rc;
}

/*
 * BEGIN, END and ticks run in the kernel, where what they set is out of a process's reach. If that
 * fails, as when BEGIN fills an array for the user probes, they may run beside those.
 */
int plan_split(const struct engine_setup *setup, struct split *split, struct error *why)
{
    struct planner planner = {setup, script_program(setup->script), .split = split};
    struct error ignored;
    int rc = obstacles_in_setup(setup, why);

    for (size_t i = 0; rc == 0 && i < tree_count(setup->tree); i++)
        rc = vector_push(&planner.targets, target_pid(tree_member(setup->tree, i)));
    if (rc == 0) {
        rc = try_split(&planner, ATTACH_IN_KERNEL, why);
        if (rc == -ENOTSUP)
            rc = try_split(&planner, ATTACH_IN_PROCESS, &ignored);
    }
    vector_release(&planner.clauses);
    vector_release(&planner.targets);
    return rc == -ENOMEM ? error_no_memory(why) : rc;
}
