/*
 * What surrounds the clauses: describing the event, ERROR, and going from clause to clause.
 *
 * The code of every clause is in line, and runs if it is the next in the probe's own list. That
 * makes one program serve many probes with no loop.
 */
#include "codegen/bpf/program.h"

#include "arch/arch.h"
#include "codegen/bpf/exchange.h"
#include "codegen/bpf/translator.h"
#include "codegen/bpf/usage.h"
#include "dif/usage.h"

enum {
    WORD = sizeof(uint64_t),
    OFFSET = sizeof(uint32_t),
};

struct maker {
    const struct ebpf_program *program;
    struct ebpf_translator translator;
    unsigned usage;     /* enum dif_usage, of the clauses and of ERROR's */
    unsigned own_usage; /* enum ebpf_usage */
    unsigned error_usage;
    uint32_t error_function;
};

/* One that loops is a function of its own, as the linker rewrites whole functions. */
static void emit_body(struct ebpf_translator *translator, const struct dif_object *object)
{
    struct ebpf_code *caller = translator->code;
    struct ebpf_code code = {0};

    if (!(dif_usage(object) & DIF_USES_LOOPS)) {
        ebpf_translate_clause(translator, object);
        return;
    }
    /* Inside it, the kernel's stack has more of the tracer's own frames than a site can know. */
    for (enum ebpf_stack_kind kind = EBPF_KERNEL_STACK; kind <= EBPF_USER_STACK; kind++)
        if (ebpf_usage(object) & 1U << kind)
            ebpf_fetch_stack(translator, kind);
    translator->code = &code;
    translator->has_stacks = true;
    ebpf_translate_clause(translator, object);
    translator->has_stacks = false;
    ebpf_exit(&code);
    translator->code = caller;
    ebpf_linker_run(translator->linker, caller, &code);
}

static void emit_start_record(struct ebpf_code *code)
{
    ebpf_store_constant(code, OFFSET, EBPF_FIRING, EBPF_AT(speculating), false);
    ebpf_load(code, OFFSET, BPF_REG_1, EBPF_FIRING, EBPF_AT(record));
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_1, sizeof(struct record_header));
    ebpf_store(code, OFFSET, EBPF_FIRING, EBPF_AT(cursors[EBPF_TO_RECORD].at), BPF_REG_1);
}

static void emit_start_clause(const struct ebpf_translator *translator,
                              const struct dif_object *object)
{
    struct ebpf_code *code = translator->code;
    uint32_t started = ebpf_labels(code, 1);

    if (translator->site->resumes && translator->has_context) {
        ebpf_load(code, OFFSET, BPF_REG_1, EBPF_FIRING, EBPF_AT(resume_at));
        ebpf_jump_constant(code, BPF_JNE, BPF_REG_1, 0, started);
    }
    ebpf_store_constant(code, OFFSET, EBPF_FIRING, EBPF_AT(regions[REGION_SCRATCH].size), 0);
    if (object->records)
        emit_start_record(code);
    ebpf_bind(code, started);
}

/* Follows a fault. A firing that is parked goes to `parked`, and runs no more clauses here. */
static void emit_parking(const struct ebpf_translator *translator, uint32_t parked)
{
    struct ebpf_code *code = translator->code;

    ebpf_set(code, BPF_REG_2, translator->site->waiting_list);
    ebpf_call_runtime(translator, "park_firing", NULL);
    ebpf_store_constant(code, OFFSET, EBPF_FIRING, EBPF_AT(resume_at), 0);
    ebpf_jump_constant(code, BPF_JNE, BPF_REG_0, false, parked);
}

static void emit_fault_handling(const struct maker *maker, uint32_t parked)
{
    const struct ebpf_translator *translator = &maker->translator;
    struct ebpf_code *code = translator->code;
    uint32_t handled = ebpf_labels(code, 2);
    uint32_t well = handled + 1;

    ebpf_load(code, OFFSET, BPF_REG_1, EBPF_FIRING, EBPF_AT(fault));
    ebpf_jump_constant(code, BPF_JEQ, BPF_REG_1, FAULT_NONE, well);
    if (translator->site->parks && translator->has_context)
        emit_parking(translator, parked);
    ebpf_set(code, BPF_REG_2, !translator->has_context);
    ebpf_call_runtime(translator, "report_fault", NULL);
    if (translator->has_context && maker->program->error_clauses.count > 0) {
        ebpf_jump_constant(code, BPF_JEQ, BPF_REG_0, false, handled);
        for (unsigned stacks = maker->error_usage & EBPF_USES_STACKS; stacks; stacks &= stacks - 1)
            ebpf_fetch_stack(translator, (enum ebpf_stack_kind)__builtin_ctz(stacks));
        ebpf_load(code, OFFSET, BPF_REG_1, EBPF_FIRING, EBPF_AT(slot));
        ebpf_set(code, BPF_REG_2, translator->object->clause);
        ebpf_linker_call(translator->linker, code, maker->error_function);
    }
    ebpf_bind(code, handled);
    ebpf_store_constant(code, OFFSET, EBPF_FIRING, EBPF_AT(fault), FAULT_NONE);
    ebpf_bind(code, well);
}

static void emit_advance(const struct ebpf_translator *translator)
{
    struct ebpf_code *code = translator->code;

    ebpf_load(code, OFFSET, BPF_REG_1, EBPF_FIRING, EBPF_AT(progress.next));
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_1, sizeof(struct ebpf_enabling));
    ebpf_store(code, OFFSET, EBPF_FIRING, EBPF_AT(progress.next), BPF_REG_1);
    ebpf_point_at_offset(translator, BPF_REG_2, BPF_REG_1);
    ebpf_load(code, WORD, BPF_REG_1, BPF_REG_2, 0);
    ebpf_store(code, WORD, EBPF_FIRING, EBPF_AT(progress.enabling), BPF_REG_1);
}

static void emit_clauses(struct maker *maker, const struct ebpf_clauses *clauses, bool obeys_exit)
{
    struct ebpf_translator *translator = &maker->translator;
    struct ebpf_code *code = translator->code;

    for (size_t i = 0; i < clauses->count; i++) {
        const struct dif_object *object = clauses->objects[i];
        uint32_t skip = ebpf_labels(code, 2);
        uint32_t recorded = skip + 1;

        ebpf_load(code, OFFSET, BPF_REG_1, EBPF_FIRING, EBPF_AT(progress.enabling.position));
        ebpf_jump_constant(code, BPF_JNE, BPF_REG_1, (int32_t)i + 1, skip);
        if (obeys_exit && i > 0) {
            ebpf_point_at(translator, BPF_REG_1, offsetof(struct ebpf_control, stop));
            ebpf_load(code, WORD, BPF_REG_1, BPF_REG_1, 0);
            ebpf_jump_constant(code, BPF_JNE, BPF_REG_1, 0, skip);
        }
        emit_start_clause(translator, object);
        /* To the clause, execname is a constant address. */
        if (ebpf_usage(object) & EBPF_USES_NAME)
            ebpf_call_runtime(translator, "get_EXECNAME", NULL);
        emit_body(translator, object);
        if (object->records) {
            ebpf_jump_constant(code, BPF_JEQ, BPF_REG_0, 0, recorded);
            ebpf_set(code, BPF_REG_2, object->conditional);
            ebpf_call_runtime(translator, "finish_record", NULL);
        }
        ebpf_bind(code, recorded);
        emit_fault_handling(maker, skip);
        if (i + 1 < clauses->count)
            emit_advance(translator);
        ebpf_bind(code, skip);
    }
}

/* Takes the slot and the clause. It is global, to be verified once and not after every clause. */
static uint32_t add_error_function(struct maker *maker)
{
    struct ebpf_translator *translator = &maker->translator;
    struct ebpf_code code = {0};

    translator->code = &code;
    ebpf_point_at_offset(translator, EBPF_FIRING, BPF_REG_1);
    ebpf_alu(&code, BPF_MOV, BPF_REG_3, BPF_REG_2);
    ebpf_set(&code, BPF_REG_2, maker->program->error_probe);
    ebpf_call_runtime(translator, "begin_error", NULL);
    emit_clauses(maker, &maker->program->error_clauses, false);
    ebpf_call_runtime(translator, "end_error", NULL);
    ebpf_exit(&code);
    translator->code = NULL;
    return ebpf_linker_add(translator->linker, &code, "fire_error", true);
}

/* The return's clauses may read any argument. */
static unsigned event_usage(const struct maker *maker)
{
    return maker->translator.site->pairing == EBPF_ENTRY ? ~0U : maker->usage;
}

static void emit_event(const struct maker *maker)
{
    const struct ebpf_translator *translator = &maker->translator;
    const struct ebpf_site *site = translator->site;
    struct ebpf_code *code = translator->code;

    if (site->resumes) {
        ebpf_set(code, BPF_REG_2, site->waiting_list);
        ebpf_call_runtime(translator, "resume_firing", NULL);
        return;
    }
    if (site->describe)
        site->describe(code, event_usage(maker), site->context);
    ebpf_load(code, OFFSET, BPF_REG_1, EBPF_FIRING, EBPF_AT(event_size));
    ebpf_store(code, OFFSET, EBPF_FIRING, EBPF_AT(regions[REGION_EVENT].size), BPF_REG_1);
    if (site->pairing != EBPF_UNPAIRED)
        ebpf_call_runtime(translator, site->pairing == EBPF_ENTRY ? "keep_entry" : "take_entry",
                          NULL);
    if (site->is_in_any_process && maker->own_usage & EBPF_USES_FILE)
        ebpf_call_runtime(translator, "find_file_base", NULL);
    if (maker->usage & DIF_USES_LOCALS)
        ebpf_call_runtime(translator, "clear_locals", NULL);
}

static void emit_thread_variables(const struct maker *maker, bool is_storing)
{
    static const char *const functions[][2] = {{"load_thread", "store_thread"},
                                               {"load_few", "store_few"}};
    const struct ebpf_layout *layout = maker->program->layout;
    bool are_few = layout->thread_copy.size == EBPF_FEW_THREAD_WORDS * WORD;

    if (!((maker->own_usage | maker->error_usage) & EBPF_USES_THREAD) ||
        layout->thread_copy.size == 0)
        return;
    ebpf_set(maker->translator.code, BPF_REG_2, layout->thread_copy.size);
    ebpf_call_runtime(&maker->translator, functions[are_few][is_storing],
                      ebpf_layout_elements(layout, NULL));
}

/* dowse must see the firing's updates before it sees the slot idle. */
static void emit_release(struct ebpf_code *code)
{
    if (ARCH_ORDERS_STORES) {
        ebpf_store_constant(code, WORD, EBPF_FIRING, EBPF_AT(active), EBPF_IDLE);
        return;
    }
    ebpf_set(code, BPF_REG_1, EBPF_IDLE);
    ebpf_atomic(code, BPF_XCHG, EBPF_FIRING, EBPF_AT(active), BPF_REG_1);
}

static void emit_firing(struct maker *maker)
{
    struct ebpf_translator *translator = &maker->translator;

    ebpf_start_firing(translator, maker->program, event_usage(maker));
    emit_event(maker);
    emit_thread_variables(maker, false);
    ebpf_import_variables(translator, maker->program);
    emit_clauses(maker, &maker->program->clauses, !maker->program->is_end);
    ebpf_export_variables(translator, maker->program);
    emit_thread_variables(maker, true);
    emit_release(translator->code);
    ebpf_leave_firing(translator);
}

static void emit_firing_for_each_item(struct maker *maker)
{
    struct ebpf_translator *translator = &maker->translator;
    const struct ebpf_site *site = translator->site;
    struct ebpf_code *caller = translator->code;
    struct ebpf_code code = {.linker = translator->linker};
    uint32_t head = ebpf_labels(&code, 3);
    uint32_t done = head + 1;

    translator->code = &code;
    translator->next_item = head + 2;
    site->first_item(&code, site->context);
    ebpf_bind(&code, head);
    ebpf_jump_constant(&code, BPF_JEQ, BPF_REG_9, 0, done);
    emit_firing(maker);
    ebpf_bind(&code, translator->next_item);
    site->next_item(&code, site->context);
    ebpf_goto(&code, head);
    ebpf_bind(&code, done);
    ebpf_leave_program(translator);

    translator->code = caller;
    ebpf_linker_run(translator->linker, caller, &code);
    ebpf_leave_program(translator);
}

static uint32_t add_main_function(struct maker *maker)
{
    struct ebpf_translator *translator = &maker->translator;
    struct ebpf_code code = {.linker = translator->linker};

    translator->code = &code;
    translator->has_context = true;
    ebpf_alu(&code, BPF_MOV, EBPF_CONTEXT, BPF_REG_1);
    if (translator->site->next_item)
        emit_firing_for_each_item(maker);
    else
        emit_firing(maker);
    translator->code = NULL;
    return ebpf_linker_add(translator->linker, &code, "dowse", false);
}

static void survey(const struct ebpf_clauses *clauses, unsigned *usage, unsigned *kernel_usage)
{
    for (size_t i = 0; i < clauses->count; i++) {
        *usage |= dif_usage(clauses->objects[i]);
        *kernel_usage |= ebpf_usage(clauses->objects[i]);
    }
}

int ebpf_program_load(const struct ebpf_program *program, struct error *err)
{
    struct ebpf_linker linker;
    struct maker maker = {program, .translator = {program->dif, program->layout, program->site,
                                                  &linker, .is_own = program->is_own}};
    int rc;

    survey(&program->clauses, &maker.usage, &maker.own_usage);
    survey(&program->error_clauses, &maker.usage, &maker.error_usage);
    ebpf_linker_start(&linker, program->layout->bindings, program->site);
    if (program->error_clauses.count > 0)
        maker.error_function = add_error_function(&maker);
    rc = ebpf_linker_load(&linker, add_main_function(&maker), program->site, err);
    ebpf_linker_release(&linker);
    return rc;
}
