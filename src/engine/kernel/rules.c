/*
 * rules.c - the probes of the stable providers: a program for each of their rules.
 */
#include <bpf/bpf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "engine/kernel/functions.h"
#include "engine/kernel/misses.h"
#include "engine/kernel/resumers.h"
#include "engine/kernel/rule_code.h"
#include "providers/kernel/tracefs.h"

/* One rule, as it is being attached. */
struct attachment {
    struct attacher *attacher;
    struct translation translation;
    uint32_t waiting_list;
};

static bool begins_system_call(const struct probe *probe)
{
    const char *tracepoint = probe->in_kernel.stable->rules[0].tracepoint;

    return tracepoint && strcmp(tracepoint, "sys_enter") == 0;
}

/* Returns the program's descriptor, which the attacher keeps; -ENOTSUP if the rule is unfit. */
static int load_rule(struct attachment *attachment, struct ebpf_site site, struct error *err)
{
    struct attacher *attacher = attachment->attacher;
    const struct probe *probe = attachment->translation.probe;
    const struct rule *rule = attachment->translation.rule;

    if (!rule_fill_site(&attachment->translation, &site))
        return -ENOTSUP;
    site.name = "dowse_stable";
    site.waiting_list = attachment->waiting_list;
    site.parks = site.waiting_list && begins_system_call(probe);
    site.runs_alone = probe->in_kernel.stable->is_in_locking_code;
    site.skipped_frames =
        site.type == BPF_PROG_TYPE_KPROBE ? 0 : TRACER_FRAMES + (rule->next_item != NULL);

    int rc = rule->wait ? ebpf_machine_need_notes(attacher->machine, err) : 0;

    if (rc < 0 || rule->wait != RULE_BEGINS_WAIT)
        return rc < 0 ? rc : attacher_load(attacher, &site, &probe, 1, err);
    if (vector_reserve(&attacher->programs, attacher->programs.count + 1) < 0)
        return error_no_memory(err);
    rc = ebpf_machine_load_helper(attacher->machine, &site, err);
    if (rc >= 0)
        attacher->programs.items[attacher->programs.count++] = rc;
    return rc;
}

/* BTF has a tracepoint's arguments as those of a pointer to a function, after one of its own. */
static int attach_to_tracepoint(struct attachment *attachment, struct btf_types *types,
                                struct error *err)
{
    const char *tracepoint = attachment->translation.rule->tracepoint;
    char name[NAME_MAX];
    int program = -ENOTSUP;

    snprintf(name, sizeof(name), "btf_trace_%s", tracepoint);

    const struct type *pointer = btf_types_get(types, btf_types_find(types, TYPE_TYPEDEF, name));

    if (pointer && type_kind(pointer) == TYPE_POINTER) {
        attachment->translation.word_count = type_resolve(type_resolve(pointer)->target)->count - 1;
        program =
            load_rule(attachment, (struct ebpf_site){.type = BPF_PROG_TYPE_RAW_TRACEPOINT}, err);
    }
    if (program == -ENOTSUP)
        return error_set(err, -ENOTSUP, "this kernel's %s tracepoint is missing, or lacks a part",
                         tracepoint);
    return program < 0 ? program
                       : attacher_keep(attachment->attacher,
                                       bpf_raw_tracepoint_open(tracepoint, program), err);
}

static int attach_trampoline(struct attachment *attachment, const char *module, struct error *err)
{
    const struct rule *rule = attachment->translation.rule;
    struct btf_types *types;
    int rc = kernel_types(attachment->attacher->kernel, module, &types, err);
    uint32_t id = rc < 0 ? 0 : btf_types_find(types, TYPE_FUNCTION, rule->function);
    const struct type *prototype = id ? btf_types_get(types, id) : NULL;
    int btf = prototype ? open_module_btf(module) : -ENOTSUP;

    if (btf < 0)
        return btf;
    attachment->translation.word_count = prototype->count;
    rc = load_rule(
        attachment,
        (struct ebpf_site){.type = BPF_PROG_TYPE_TRACING,
                           .attach_type = rule->is_return ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY,
                           .attach_btf_id = id,
                           .attach_btf_descriptor = btf},
        err);
    if (btf > 0)
        close(btf);
    return rc < 0 ? rc
                  : attacher_keep(attachment->attacher, bpf_raw_tracepoint_open(NULL, rc), err);
}

/* A function that a compiler has renamed has lost its prototype, so the rule gets no words. */
static int attach_kprobe(struct attachment *attachment, const char *name, struct error *err)
{
    struct attacher *attacher = attachment->attacher;
    struct ebpf_site site = {.type = BPF_PROG_TYPE_KPROBE,
                             .run_counts = misses_make_run_counts(attacher, 1)};

    attachment->translation.word_count = 0;

    int program = load_rule(attachment, site, err);

    return program < 0 ? program
                       : link_kprobe(attacher, name, attachment->translation.rule->is_return,
                                     program, 0, site.run_counts, err);
}

/* The name and the module under which the function can be traced, or NULL. */
static const struct kernel_name *find_traceable(struct kernel *kernel, const char *function)
{
    size_t length = strlen(function);

    tracefs_list_functions(kernel);
    for (size_t i = 0; i < kernel->functions.names.count; i++) {
        const char *name = kernel->functions.names.items[i].name;

        if (strncmp(name, function, length) == 0 && (!name[length] || name[length] == '.'))
            return &kernel->functions.names.items[i];
    }
    return NULL;
}

/* The list of functions is slow to read, and BTF alone nearly always does. */
static int attach_to_function(struct attachment *attachment, struct error *err)
{
    const char *function = attachment->translation.rule->function;
    int rc = attach_trampoline(attachment, KERNEL_MODULE, err);

    if (rc == 0 || rc == -ENOMEM || rc == -E2BIG)
        return rc;

    const struct kernel_name *found = find_traceable(attachment->attacher->kernel, function);

    if (found && strcmp(found->name, function) != 0)
        rc = attach_kprobe(attachment, found->name, err);
    else if (found && strcmp(found->group, KERNEL_MODULE) != 0)
        rc = attach_trampoline(attachment, found->group, err);
    if (!found || rc == -ENOTSUP || rc == -EPERM)
        return error_set(err, -ENOTSUP, "this kernel does not let %s be traced", function);
    return rc;
}

static int attach_rule(struct attachment *attachment, struct error *err)
{
    struct btf_types *types;
    int rc = kernel_types(attachment->attacher->kernel, KERNEL_MODULE, &types, err);

    if (rc < 0)
        return rc;
    return attachment->translation.rule->function ? attach_to_function(attachment, err)
                                                  : attach_to_tracepoint(attachment, types, err);
}

/* A probe that lacks a rule would miss some of its events, so it gets all of them or none. */
static int attach_probe(struct attacher *attacher, const struct probe *probe, uint32_t waiting_list,
                        struct error *err)
{
    size_t links_before = attacher->links.count;
    int rc = 0;

    for (const struct rule *rule = probe->in_kernel.stable->rules;
         rule->tracepoint || rule->function; rule++) {
        if (rule->is_fallback && rc != -ENOTSUP)
            break;
        if (!rule->is_fallback && rc < 0)
            continue;

        struct attachment attachment = {
            attacher, {.probe = probe, .rule = rule, .kernel = attacher->kernel}, waiting_list};

        rc = attach_rule(&attachment, err);
        if (rc == -ENOTSUP && rule->is_optional)
            rc = 0;
    }
    while (rc < 0 && attacher->links.count > links_before)
        close(attacher->links.items[--attacher->links.count].descriptor);
    return rc == -ENOTSUP ? attacher_skip(attacher, probe, rc, err) : rc;
}

/* The kernel runs a tracepoint's programs in the order of attaching, which is the table's. */
static int compare_demands(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct demand *)left)->probe->in_kernel.stable;
    uintptr_t b = (uintptr_t)((const struct demand *)right)->probe->in_kernel.stable;

    return (a > b) - (a < b);
}

int attach_rules(struct attacher *attacher, const demand_list *demands, struct error *err)
{
    int waiting_list = attach_resumers(attacher, demands, begins_system_call, err);
    int rc = waiting_list < 0 ? waiting_list : 0;

    qsort(demands->items, demands->count, sizeof(*demands->items), compare_demands);
    for (size_t i = 0; rc == 0 && i < demands->count; i++)
        rc = attach_probe(attacher, demands->items[i].probe, (uint32_t)waiting_list, err);
    return rc;
}
