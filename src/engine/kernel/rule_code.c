#include "engine/kernel/rule_code.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/kernel/registers.h"
#include "providers/kernel/kernel.h"

enum {
    STATUS_SIGNAL = 0x7f,
    STATUS_CORE_DUMPED = 0x80,
    SECTOR_SHIFT = 9,
    ITEM_REGISTER = BPF_REG_9,
    /* In the stack, below the word that registers_read uses. */
    STEP_BASE = -2 * WORD_SIZE,
    STEP_SUM = -3 * WORD_SIZE,
    CONVERTED = -4 * WORD_SIZE,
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

static void emit_member(struct ebpf_code *code, struct translation *translation, const char *name)
{
    struct type_member member;

    if (kernel_find_member(translation->kernel, name, &member))
        emit_member_read(code, member.bit_offset / CHAR_BIT, member.type);
    else
        translation->is_unfit = true;
}

static void emit_sum(struct ebpf_code *code, struct translation *translation, const char *first,
                     const char *second)
{
    ebpf_store(code, WORD_SIZE, BPF_REG_10, STEP_BASE, BPF_REG_0);
    emit_member(code, translation, first);
    ebpf_store(code, WORD_SIZE, BPF_REG_10, STEP_SUM, BPF_REG_0);
    ebpf_load(code, WORD_SIZE, BPF_REG_0, BPF_REG_10, STEP_BASE);
    emit_member(code, translation, second);
    ebpf_load(code, WORD_SIZE, BPF_REG_1, BPF_REG_10, STEP_SUM);
    ebpf_alu(code, BPF_ADD, BPF_REG_0, BPF_REG_1);
}

/* From the value in r0 to that at the end of the path. */
static void emit_path(struct ebpf_code *code, struct translation *translation, const char *path)
{
    char copy[NAME_MAX];

    snprintf(copy, sizeof(copy), "%s", path);
    for (char *rest = copy, *step; (step = strsep(&rest, " "));) {
        int32_t number = (int32_t)strtol(step + 1, NULL, 0);
        const char *first = strsep(&step, "+");

        if (*first == '@')
            emit_member_read(code, (uint64_t)number, type_basic(BASIC_UNSIGNED_CHAR));
        else if (*first == '&' || *first == '>')
            ebpf_alu_constant(code, *first == '&' ? BPF_AND : BPF_RSH, BPF_REG_0, number);
        else if (step)
            emit_sum(code, translation, first, step);
        else
            emit_member(code, translation, first);
    }
}

static void emit_bio_end(struct ebpf_code *code, struct translation *translation)
{
    emit_path(code, translation, "bio.bi_iter.bi_sector");
    ebpf_store(code, WORD_SIZE, BPF_REG_10, CONVERTED, BPF_REG_0);
    ebpf_load(code, WORD_SIZE, BPF_REG_0, EBPF_CONTEXT, 0);
    emit_path(code, translation, "request.__sector");
    ebpf_load(code, WORD_SIZE, BPF_REG_1, BPF_REG_10, CONVERTED);
    ebpf_alu(code, BPF_SUB, BPF_REG_1, BPF_REG_0);
    ebpf_alu_constant(code, BPF_LSH, BPF_REG_1, SECTOR_SHIFT);
    ebpf_store(code, WORD_SIZE, BPF_REG_10, CONVERTED, BPF_REG_1);
    ebpf_alu(code, BPF_MOV, BPF_REG_0, ITEM_REGISTER);
    emit_path(code, translation, "bio.bi_iter.bi_size");
    ebpf_load(code, WORD_SIZE, BPF_REG_1, BPF_REG_10, CONVERTED);
    ebpf_alu(code, BPF_ADD, BPF_REG_0, BPF_REG_1);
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
    } else if (value->base == RULE_RESULT) {
        translation->is_unfit |= translation->word_count == 0;
        ebpf_load(code, WORD_SIZE, BPF_REG_0, EBPF_CONTEXT,
                  (int16_t)(translation->word_count * WORD_SIZE));
    } else if (value->base == RULE_ITEM) {
        ebpf_alu(code, BPF_MOV, BPF_REG_0, ITEM_REGISTER);
    } else {
        ebpf_call_helper(code, BPF_FUNC_get_current_task);
    }
    if (value->path)
        emit_path(code, translation, value->path);
    if (value->conversion == RULE_NEGATED)
        ebpf_alu_constant(code, BPF_MUL, BPF_REG_0, -1);
    if (value->conversion == RULE_LOW_HALF)
        emit_low_half(code);
    if (value->conversion == RULE_SIGNED_LOW_HALF)
        ebpf_extend(code, sizeof(int32_t), BPF_REG_0);
    if (value->conversion == RULE_CALL_NUMBER)
        emit_call_number(code, translation);
    if (value->conversion == RULE_EXIT_REASON)
        emit_exit_reason(code);
    if (value->conversion == RULE_BIO_END)
        emit_bio_end(code, translation);
}

/* A rule with no second word gives the wait a detail of all ones. */
static void emit_wait_call(struct ebpf_code *code, const struct translation *translation,
                           const char *function)
{
    /* To the verifier, a function's own word is a pointer, and only a copy is a number. */
    ebpf_alu(code, BPF_MOV, BPF_REG_3, EBPF_CONTEXT);
    registers_read(code, BPF_FUNC_probe_read_kernel, WORD_SIZE);
    ebpf_alu(code, BPF_MOV, BPF_REG_2, BPF_REG_0);
    ebpf_set(code, BPF_REG_1, translation->probe->id);
    if (translation->word_count > 1)
        ebpf_load(code, sizeof(uint32_t), BPF_REG_3, EBPF_CONTEXT, WORD_SIZE);
    else
        ebpf_set(code, BPF_REG_3, UINT64_MAX);
    ebpf_site_call(code, function);
}

static void select_by_tests(struct ebpf_code *code, uint32_t ignore, void *context)
{
    static const uint8_t conditions[] = {[RULE_IS] = BPF_JEQ,
                                         [RULE_IS_NOT] = BPF_JNE,
                                         [RULE_IS_BELOW] = BPF_JSLT,
                                         [RULE_IS_AT_LEAST] = BPF_JSGE};
    struct translation *translation = context;

    if (translation->rule->wait == RULE_ENDS_WAIT) {
        emit_wait_call(code, translation, "end_wait");
        ebpf_jump_constant(code, BPF_JEQ, BPF_REG_0, 0, ignore);
        ebpf_alu(code, BPF_MOV, ITEM_REGISTER, BPF_REG_0);
    }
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
    if (translation->rule->wait == RULE_BEGINS_WAIT)
        emit_wait_call(code, translation, "begin_wait");
    ebpf_set(code, BPF_REG_0, 0);
}

static void describe_arguments(struct ebpf_code *code, unsigned usage, void *context)
{
    struct translation *translation = context;

    if (!(usage & EBPF_READS_ARGUMENTS))
        return;
    for (uint32_t i = 0; i < RULE_ARGUMENTS && translation->rule->arguments[i].base; i++) {
        emit_value(code, translation, &translation->rule->arguments[i]);
        ebpf_store(code, WORD_SIZE, EBPF_FIRING, argument_at(i), BPF_REG_0);
    }
}

static void find_first_item(struct ebpf_code *code, void *context)
{
    struct translation *translation = context;

    emit_value(code, translation, &translation->rule->first_item);
    ebpf_alu(code, BPF_MOV, ITEM_REGISTER, BPF_REG_0);
}

static void find_next_item(struct ebpf_code *code, void *context)
{
    struct translation *translation = context;

    emit_value(code, translation, &(struct rule_value)ITEM(translation->rule->next_item));
    ebpf_alu(code, BPF_MOV, ITEM_REGISTER, BPF_REG_0);
}

bool rule_fill_site(struct translation *translation, struct ebpf_site *site)
{
    struct ebpf_code trial = {0};

    translation->is_unfit = translation->rule->wait && translation->word_count == 0;
    site->select = select_by_tests;
    site->describe = describe_arguments;
    site->context = translation;
    if (translation->rule->next_item) {
        site->first_item = find_first_item;
        site->next_item = find_next_item;
        find_first_item(&trial, translation);
        find_next_item(&trial, translation);
    }
    select_by_tests(&trial, ebpf_labels(&trial, 1), translation);
    describe_arguments(&trial, EBPF_READS_ARGUMENTS, translation);
    ebpf_code_release(&trial);
    return !translation->is_unfit;
}
