/*
 * rules.c - the probes of the stable providers: a program for each of their rules.
 */
#include <bpf/bpf.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "engine/kernel/functions.h"
#include "engine/kernel/registers.h"
#include "providers/kernel/rule.h"
#include "providers/kernel/tracefs.h"

enum {
    STATUS_SIGNAL = 0x7f,
    STATUS_CORE_DUMPED = 0x80,
};

struct translation {
    const struct rule *rule;
    struct kernel *kernel;
    struct btf_types *types;
    uint64_t word_count; /* of the tracepoint or the function */
    bool is_unfit;       /* the rule needs a word or a member that this kernel lacks */
};

static void emit_member_read(struct ebpf_code *code, uint64_t offset, const struct type *type)
{
    unsigned size = (unsigned)type_size(type);

    ebpf_alu(code, BPF_MOV, BPF_REG_3, BPF_REG_0);
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_3, (int32_t)offset);
    registers_read(code, BPF_FUNC_probe_read_kernel, size);
    if (type_is_signed(type))
        ebpf_extend(code, size, BPF_REG_0);
}

/* From the pointer in r0 to the value at the end of the path. */
static void emit_path(struct ebpf_code *code, struct translation *translation, const char *path)
{
    struct type_member member;

    if (kernel_find_member(translation->kernel, path, &member))
        emit_member_read(code, member.bit_offset / CHAR_BIT, member.type);
    else
        translation->is_unfit = true;
}

static void emit_low_half(struct ebpf_code *code)
{
    ebpf_alu_constant(code, BPF_LSH, BPF_REG_0, 32);
    ebpf_alu_constant(code, BPF_RSH, BPF_REG_0, 32);
}

static void emit_call_number(struct ebpf_code *code, struct translation *translation)
{
    emit_low_half(code);
    ebpf_alu(code, BPF_MOV, BPF_REG_9, BPF_REG_0);
    ebpf_call_helper(code, BPF_FUNC_get_current_task_btf);

    struct type_member status = {0};

    translation->is_unfit |=
        !kernel_find_member(translation->kernel, "task_struct.thread_info.status", &status);
    ebpf_load(code, sizeof(uint32_t), BPF_REG_0, BPF_REG_0,
              (int16_t)(status.bit_offset / CHAR_BIT));
    ebpf_alu_constant(code, BPF_AND, BPF_REG_0, ARCH_STATUS_32_BIT_CALL);
    ebpf_alu_constant(code, BPF_MUL, BPF_REG_0, RULE_32_BIT_CALL / ARCH_STATUS_32_BIT_CALL);
    ebpf_alu(code, BPF_ADD, BPF_REG_0, BPF_REG_9);
}

static void emit_exit_reason(struct ebpf_code *code)
{
    uint32_t done = ebpf_labels(code, 1);

    ebpf_alu(code, BPF_MOV, BPF_REG_1, BPF_REG_0);
    ebpf_set(code, BPF_REG_0, CLD_DUMPED);
    ebpf_jump_constant(code, BPF_JSET, BPF_REG_1, STATUS_CORE_DUMPED, done);
    ebpf_set(code, BPF_REG_0, CLD_KILLED);
    ebpf_jump_constant(code, BPF_JSET, BPF_REG_1, STATUS_SIGNAL, done);
    ebpf_set(code, BPF_REG_0, CLD_EXITED);
    ebpf_bind(code, done);
}

/* Leaves it in r0. */
static void emit_value(struct ebpf_code *code, struct translation *translation,
                       const struct rule_value *value)
{
    if (value->base == RULE_CONSTANT) {
        ebpf_set(code, BPF_REG_0, (uint64_t)value->number);
    } else if (value->base == RULE_WORD) {
        translation->is_unfit |= (uint64_t)value->number >= translation->word_count;
        ebpf_load(code, WORD_SIZE, BPF_REG_0, EBPF_CONTEXT, (int16_t)(value->number * WORD_SIZE));
    } else {
        ebpf_call_helper(code, BPF_FUNC_get_current_task);
    }
    if (value->path)
        emit_path(code, translation, value->path);
    if (value->conversion == RULE_NEGATED)
        ebpf_alu_constant(code, BPF_MUL, BPF_REG_0, -1);
    if (value->conversion == RULE_LOW_HALF)
        emit_low_half(code);
    if (value->conversion == RULE_CALL_NUMBER)
        emit_call_number(code, translation);
    if (value->conversion == RULE_EXIT_REASON)
        emit_exit_reason(code);
}

static void select_by_tests(struct ebpf_code *code, uint32_t ignore, void *context)
{
    static const uint8_t conditions[] = {[RULE_IS] = BPF_JEQ,
                                         [RULE_IS_NOT] = BPF_JNE,
                                         [RULE_IS_BELOW] = BPF_JSLT,
                                         [RULE_IS_AT_LEAST] = BPF_JSGE};
    struct translation *translation = context;

    for (size_t i = 0; i < RULE_TESTS && translation->rule->tests[i].value.base; i++) {
        const struct rule_test *test = &translation->rule->tests[i];
        uint32_t passed = ebpf_labels(code, 1);

        emit_value(code, translation, &test->value);
        ebpf_alu(code, BPF_MOV, BPF_REG_8, BPF_REG_0);
        for (size_t k = 0; k < RULE_CHOICES && test->choices[k].base; k++) {
            emit_value(code, translation, &test->choices[k]);
            ebpf_jump(code, conditions[test->relation], BPF_REG_8, BPF_REG_0, passed);
        }
        ebpf_goto(code, ignore);
        ebpf_bind(code, passed);
    }
    ebpf_set(code, BPF_REG_0, 0);
}

static void describe_arguments(struct ebpf_code *code, unsigned usage, void *context)
{
    struct translation *translation = context;

    (void)usage;
    for (uint32_t i = 0; i < RULE_ARGUMENTS && translation->rule->arguments[i].base; i++) {
        emit_value(code, translation, &translation->rule->arguments[i]);
        ebpf_store(code, WORD_SIZE, EBPF_FIRING, argument_at(i), BPF_REG_0);
    }
}

static bool fits(struct translation *translation)
{
    struct ebpf_code trial = {0};

    select_by_tests(&trial, ebpf_labels(&trial, 1), translation);
    describe_arguments(&trial, 0, translation);
    ebpf_code_release(&trial);
    return !translation->is_unfit;
}

static int load_rule(struct attacher *attacher, const struct probe *probe,
                     struct translation *translation, struct ebpf_site site, struct error *err)
{
    site.name = "dowse_stable";
    site.select = select_by_tests;
    site.describe = describe_arguments;
    site.context = translation;
    site.skipped_frames = site.type == BPF_PROG_TYPE_KPROBE ? 0 : TRACER_FRAMES;
    return attacher_load(attacher, &site, &probe, 1, err);
}

/* BTF has a tracepoint's arguments as those of a pointer to a function, after one of its own. */
static int attach_to_tracepoint(struct attacher *attacher, const struct probe *probe,
                                struct translation *translation, struct error *err)
{
    const char *tracepoint = translation->rule->tracepoint;
    char name[NAME_MAX];

    snprintf(name, sizeof(name), "btf_trace_%s", tracepoint);

    const struct type *pointer =
        btf_types_get(translation->types, btf_types_find(translation->types, TYPE_TYPEDEF, name));

    translation->is_unfit = !pointer || type_kind(pointer) != TYPE_POINTER;
    if (!translation->is_unfit)
        translation->word_count = type_resolve(type_resolve(pointer)->target)->count - 1;
    if (!fits(translation))
        return error_set(err, -ENOTSUP, "this kernel's %s tracepoint is missing, or lacks a part",
                         tracepoint);

    int program = load_rule(attacher, probe, translation,
                            (struct ebpf_site){.type = BPF_PROG_TYPE_RAW_TRACEPOINT}, err);

    return program < 0 ? program
                       : attacher_keep(attacher, bpf_raw_tracepoint_open(tracepoint, program), err);
}

/* The name under which the function can be traced, or NULL. */
static const char *find_traceable(struct kernel *kernel, const char *function)
{
    size_t length = strlen(function);

    tracefs_list_functions(kernel);
    for (size_t i = 0; i < kernel->functions.names.count; i++) {
        const char *name = kernel->functions.names.items[i].name;

        if (strncmp(name, function, length) == 0 && (!name[length] || name[length] == '.'))
            return name;
    }
    return NULL;
}

/* One that a compiler has renamed has lost its prototype, so it gets a kprobe and has no words. */
static int attach_to_function(struct attacher *attacher, const struct probe *probe,
                              struct translation *translation, struct error *err)
{
    const struct rule *rule = translation->rule;
    const char *name = find_traceable(attacher->kernel, rule->function);
    uint32_t id = name ? btf_types_find(translation->types, TYPE_FUNCTION, name) : 0;
    const struct type *prototype = id ? btf_types_get(translation->types, id) : NULL;
    struct ebpf_site site = {.type = BPF_PROG_TYPE_KPROBE};

    if (prototype) {
        translation->word_count = prototype->count;
        site =
            (struct ebpf_site){.type = BPF_PROG_TYPE_TRACING,
                               .attach_type = rule->is_return ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY,
                               .attach_btf_id = id};
    }
    if (!name || !fits(translation))
        return error_set(err, -ENOTSUP, "this kernel does not let %s be traced", rule->function);

    int program = load_rule(attacher, probe, translation, site, err);

    if (program < 0)
        return program;
    return prototype ? attacher_keep(attacher, bpf_raw_tracepoint_open(NULL, program), err)
                     : link_kprobe(attacher, name, rule->is_return, program, 0, err);
}

static int attach_rule(struct attacher *attacher, const struct probe *probe,
                       const struct rule *rule, struct error *err)
{
    struct translation translation = {.rule = rule, .kernel = attacher->kernel};
    int rc = kernel_types(attacher->kernel, KERNEL_MODULE, &translation.types, err);

    if (rc < 0)
        return rc;
    return rule->function ? attach_to_function(attacher, probe, &translation, err)
                          : attach_to_tracepoint(attacher, probe, &translation, err);
}

static int attach_probe(struct attacher *attacher, const struct probe *probe, struct error *err)
{
    const struct rule *rules = probe->in_kernel.stable->rules;
    int rc = 0;

    for (size_t i = 0; i < RULES_PER_PROBE && (rules[i].tracepoint || rules[i].function); i++) {
        if (rc != (rules[i].is_fallback ? -ENOTSUP : 0))
            break;
        rc = attach_rule(attacher, probe, &rules[i], err);
    }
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
    int rc = 0;

    qsort(demands->items, demands->count, sizeof(*demands->items), compare_demands);
    for (size_t i = 0; rc == 0 && i < demands->count; i++)
        rc = attach_probe(attacher, demands->items[i].probe, err);
    return rc;
}
