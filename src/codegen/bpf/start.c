/*
 * The start of a firing: finding the probe, and taking a slot.
 *
 * Every firing pays for this, so it is in line, and leaves out what no clause reads. Where the
 * kernel guards against speculation, one call costs as much as all of it.
 */
#include "codegen/bpf/exchange.h"
#include "codegen/bpf/translator.h"
#include "dif/usage.h"

enum {
    WORD = sizeof(uint64_t),
    OFFSET = sizeof(uint32_t),
    PROBE = BPF_REG_4, /* the offset of the struct ebpf_probe, once the slot has been taken */
    CONTROL = BPF_REG_5,
};

#define IN_PROBE(member) ((int16_t)offsetof(struct ebpf_probe, member))

static void select_parked(const struct ebpf_translator *translator, uint32_t ignore)
{
    struct ebpf_code *code = translator->code;

    ebpf_point_at(translator, BPF_REG_1, offsetof(struct ebpf_control, parked_firings));
    ebpf_load(code, WORD, BPF_REG_1, BPF_REG_1, 0);
    ebpf_jump_constant(code, BPF_JEQ, BPF_REG_1, 0, ignore);
    ebpf_set(code, BPF_REG_1, translator->site->waiting_list);
    ebpf_call_plain(translator, "find_parked");
}

/* The probe's index is in r0. */
static void count_run(const struct ebpf_translator *translator)
{
    struct ebpf_code *code = translator->code;

    ebpf_alu(code, BPF_MOV, BPF_REG_2, BPF_REG_0);
    ebpf_alu_constant(code, BPF_MUL, BPF_REG_2, WORD);
    ebpf_point_at(translator, BPF_REG_1, translator->site->run_counts);
    ebpf_alu(code, BPF_ADD, BPF_REG_1, BPF_REG_2);
    ebpf_set(code, BPF_REG_2, 1);
    ebpf_atomic(code, BPF_ADD, BPF_REG_1, 0, BPF_REG_2);
}

/* Leaves the probe's offset in r6. */
static void find_probe(const struct ebpf_translator *translator, const struct ebpf_program *program,
                       uint32_t ignore)
{
    const struct ebpf_site *site = translator->site;
    struct ebpf_code *code = translator->code;

    if (site->resumes)
        select_parked(translator, ignore);
    else if (site->select)
        site->select(code, ignore, site->context);
    else
        ebpf_set(code, BPF_REG_0, 0);
    ebpf_jump_constant(code, BPF_JGE, BPF_REG_0, (int32_t)program->probe_count, ignore);
    if (site->run_counts)
        count_run(translator);
    ebpf_alu_constant(code, BPF_MUL, BPF_REG_0, OFFSET);
    ebpf_point_at(translator, BPF_REG_1, program->probes);
    ebpf_alu(code, BPF_ADD, BPF_REG_1, BPF_REG_0);
    ebpf_load(code, OFFSET, BPF_REG_6, BPF_REG_1, 0);
    ebpf_jump_constant(code, BPF_JEQ, BPF_REG_6, 0, ignore);
}

static void drop_firing(struct ebpf_code *code, enum drop kind, uint32_t ignore)
{
    ebpf_increment(code, CONTROL, (int16_t)(EBPF_IN_CONTROL(drops) + (int)kind * WORD));
    ebpf_goto(code, ignore);
}

/* r3 points at the first of the CPU's slots. */
static void check_alone(const struct ebpf_translator *translator, uint32_t ignore)
{
    struct ebpf_code *code = translator->code;
    uint32_t is_alone = ebpf_labels(code, 1);

    ebpf_alu(code, BPF_MOV, BPF_REG_2, BPF_REG_3);
    ebpf_set(code, BPF_REG_1, EBPF_IDLE);
    for (int i = 0; i < EBPF_SLOTS_PER_CPU; i++) {
        ebpf_load(code, WORD, BPF_REG_0, BPF_REG_2, EBPF_AT(active));
        ebpf_alu(code, BPF_OR, BPF_REG_1, BPF_REG_0);
        ebpf_alu_constant(code, BPF_ADD, BPF_REG_2, (int32_t)translator->layout->slot_size);
    }
    ebpf_jump_constant(code, BPF_JEQ, BPF_REG_1, EBPF_IDLE, is_alone);
    drop_firing(code, DROP_MISSED, ignore);
    ebpf_bind(code, is_alone);
}

/* Sets EBPF_FIRING, PROBE and CONTROL. */
static void claim_slot(const struct ebpf_translator *translator, uint32_t ignore)
{
    const struct ebpf_layout *layout = translator->layout;
    struct ebpf_code *code = translator->code;
    uint32_t has_slots = ebpf_labels(code, 2);
    uint32_t claimed = has_slots + 1;

    ebpf_call_helper(code, BPF_FUNC_get_smp_processor_id);
    ebpf_point_at(translator, CONTROL, 0);
    ebpf_jump_constant(code, BPF_JLT, BPF_REG_0, (int32_t)(layout->slot_count / EBPF_SLOTS_PER_CPU),
                       has_slots);
    drop_firing(code, DROP_THREAD, ignore);
    ebpf_bind(code, has_slots);
    ebpf_alu_constant(code, BPF_MUL, BPF_REG_0, (int32_t)(EBPF_SLOTS_PER_CPU * layout->slot_size));
    ebpf_point_at(translator, BPF_REG_3, layout->first_slot);
    ebpf_alu(code, BPF_ADD, BPF_REG_3, BPF_REG_0);
    if (translator->site->runs_alone)
        check_alone(translator, ignore);
    ebpf_set(code, BPF_REG_1, EBPF_ENTERING);
    for (int i = 0; i < EBPF_SLOTS_PER_CPU; i++) {
        ebpf_set(code, BPF_REG_0, EBPF_IDLE);
        ebpf_atomic(code, BPF_CMPXCHG, BPF_REG_3, EBPF_AT(active), BPF_REG_1);
        ebpf_jump_constant(code, BPF_JEQ, BPF_REG_0, EBPF_IDLE, claimed);
        ebpf_alu_constant(code, BPF_ADD, BPF_REG_3, (int32_t)layout->slot_size);
    }
    drop_firing(code, DROP_NESTED, ignore);
    ebpf_bind(code, claimed);
    ebpf_alu(code, BPF_MOV, PROBE, BPF_REG_6);
    /* By way of memory, so that the verifier cannot tell the slots apart. */
    ebpf_load(code, OFFSET, BPF_REG_1, BPF_REG_3, EBPF_AT(slot));
    ebpf_point_at_offset(translator, EBPF_FIRING, BPF_REG_1);
}

/* The claim is a full barrier: dowse either sees it, or has made its change before this. */
static void check_tracing(const struct ebpf_translator *translator,
                          const struct ebpf_program *program, uint32_t refuse)
{
    struct ebpf_code *code = translator->code;

    if (program->is_end)
        return;
    ebpf_load(code, WORD, BPF_REG_0, CONTROL, EBPF_IN_CONTROL(stop));
    ebpf_load(code, sizeof(uint16_t), BPF_REG_1, CONTROL, EBPF_IN_CONTROL(halted));
    ebpf_alu(code, BPF_OR, BPF_REG_0, BPF_REG_1);
    ebpf_add_process_exit(translator);
    if (!program->is_own) {
        ebpf_load(code, sizeof(uint16_t), BPF_REG_1, CONTROL, EBPF_IN_CONTROL(started));
        ebpf_alu_constant(code, BPF_XOR, BPF_REG_1, true);
        ebpf_alu(code, BPF_OR, BPF_REG_0, BPF_REG_1);
    }
    ebpf_jump_constant(code, BPF_JNE, BPF_REG_0, 0, refuse);
}

static void copy_to_firing(struct ebpf_code *code, unsigned size, int16_t to, uint8_t base,
                           int16_t from)
{
    ebpf_load(code, size, BPF_REG_0, base, from);
    ebpf_store(code, size, EBPF_FIRING, to, BPF_REG_0);
}

static void ready_firing(const struct ebpf_translator *translator, unsigned usage)
{
    struct ebpf_code *code = translator->code;

    ebpf_load(code, OFFSET, BPF_REG_0, CONTROL, EBPF_IN_CONTROL(table));
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_0, EBPF_FIRING_IN_TABLE);
    ebpf_store(code, WORD, EBPF_FIRING, EBPF_AT(active), BPF_REG_0);
    for (int at = usage & EBPF_READS_ARGUMENTS ? 0 : EBPF_AT(stack_arguments); at < EBPF_AT(active);
         at += WORD)
        ebpf_store_constant(code, WORD, EBPF_FIRING, (int16_t)at, 0);
    ebpf_store_constant(code, WORD, EBPF_FIRING, EBPF_AT(timestamp), 0);
    ebpf_store_constant(code, WORD, EBPF_FIRING, EBPF_AT(kept_word), 0);

    ebpf_store(code, OFFSET, EBPF_FIRING, EBPF_AT(progress.probe), PROBE);
    ebpf_alu(code, BPF_MOV, BPF_REG_0, PROBE);
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_0, sizeof(struct ebpf_probe));
    ebpf_store(code, OFFSET, EBPF_FIRING, EBPF_AT(progress.next), BPF_REG_0);
    ebpf_point_at_offset(translator, BPF_REG_2, PROBE);
    copy_to_firing(code, WORD, EBPF_AT(progress.enabling), BPF_REG_2, IN_PROBE(enablings));
    copy_to_firing(code, WORD, EBPF_AT(regions[REGION_NAMES]), BPF_REG_2, IN_PROBE(names));
    copy_to_firing(code, OFFSET, EBPF_AT(progress.id), BPF_REG_2, IN_PROBE(id));
    if (usage & DIF_USES_LOOPS)
        copy_to_firing(code, OFFSET, EBPF_AT(progress.loops_left), CONTROL,
                       EBPF_IN_CONTROL(loop_limit));
}

void ebpf_start_firing(const struct ebpf_translator *translator, const struct ebpf_program *program,
                       unsigned usage)
{
    struct ebpf_code *code = translator->code;
    uint32_t refuse = ebpf_labels(code, 3);
    uint32_t ignore = refuse + 1;
    uint32_t begun = refuse + 2;

    find_probe(translator, program, ignore);
    claim_slot(translator, ignore);
    check_tracing(translator, program, refuse);
    ready_firing(translator, usage);
    ebpf_goto(code, begun);
    ebpf_bind(code, refuse);
    ebpf_store_constant(code, WORD, EBPF_FIRING, EBPF_AT(active), EBPF_IDLE);
    ebpf_bind(code, ignore);
    ebpf_leave_firing(translator);
    ebpf_bind(code, begun);
}
