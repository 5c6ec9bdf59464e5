/*
 * handler.c - the code between a hook and the clauses.
 *
 * The agent uses no vector register, so nothing here aligns the stack.
 */
#include "agent/agent.h"
#include "arch/x86_64/jit/pairing.h"
#include "dif/usage.h"

enum {
    THREAD_ENTRY_SHIFT = 4
};

_Static_assert(sizeof(struct thread_entry) == 1 << THREAD_ENTRY_SHIFT, "indexed by a shift");

#define THREAD_ENTRY(member)                                                                     \
    mem_indexed(RBX, RCX, 1,                                                                     \
                offsetof(struct agent_threads, entries) + offsetof(struct thread_entry, member), \
                8)

static const enum gpr argument_gprs[ARGUMENT_REGISTERS] = {RDI, RSI, RDX, RCX, R8, R9};
static const enum gpr gprs_by_dwarf_number[ARCH_GENERAL_REGISTERS] = {
    RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15};

/* These keep the arithmetic flags in ax, at a tenth of the cost of pushf and popf. */
static void emit_save_flags(struct assembler *assembler)
{
    EMIT_BARE(assembler, LAHF);
    EMIT(assembler, SETO, reg_sized(RAX, 1));
    EMIT(assembler, PUSH, reg(RAX));
}

static void emit_restore_flags(struct assembler *assembler)
{
    EMIT(assembler, POP, reg(RAX));
    EMIT(assembler, ADD, reg_sized(RAX, 1), imm(INT8_MAX));
    EMIT_BARE(assembler, SAHF);
}

/* `pushed` counts the words on top of the handler's return address. */
static struct operand hook_word(unsigned pushed)
{
    return mem(RSP, (pushed + 1) * sizeof(uint64_t), 8);
}

static void emit_agent_call(struct assembler *assembler, const struct jit_agent *agent,
                            uint64_t offset)
{
    EMIT(assembler, MOV, reg(RAX), imm(agent->blob + offset));
    EMIT(assembler, CALL, reg(RAX));
}

int jit_general_handler(const struct jit *jit, const struct jit_agent *agent, bool all_registers,
                        size_t *offset, struct error *err)
{
    /* Pushed in this order, they make a struct cpu_registers. */
    static const enum gpr order[] = {RDI, RSI, RDX, RCX, RAX, R8,  R9, R10,
                                     R11, RBX, RBP, R12, R13, R14, R15};
    const unsigned changed = (unsigned)__builtin_popcount(CALLER_SAVED_GPRS);
    const uint64_t kept_size = (ARRAY_LENGTH(order) - changed) * sizeof(uint64_t);
    struct assembler assembler = {.image = jit->image};

    *offset = assembler_align(&assembler);
    for (unsigned i = 0; i < (all_registers ? ARRAY_LENGTH(order) : changed); i++)
        EMIT(&assembler, PUSH, reg(order[i]));
    if (!all_registers)
        EMIT(&assembler, LEA, reg(RSP), mem(RSP, -kept_size, 8));
    EMIT(&assembler, MOV, reg(RDI), reg(RSP));
    emit_save_flags(&assembler);
    translator_load_site(&assembler, RSI, hook_word(ARRAY_LENGTH(order) + 1));
    EMIT(&assembler, MOV, reg(RDX), imm(agent->process));
    emit_agent_call(&assembler, agent, AGENT_FIRE_OFFSET);
    emit_restore_flags(&assembler);
    EMIT(&assembler, LEA, reg(RSP), mem(RSP, kept_size, 8));
    for (unsigned i = changed; i--;)
        EMIT(&assembler, POP, reg(order[i]));
    EMIT_BARE(&assembler, RET);
    return assembler_finish(&assembler, err);
}

struct fuser {
    struct assembler assembler;
    const struct jit_agent *agent;
    const struct jit_fusion *fusion;
    struct translator *clauses;
    unsigned usage;
    unsigned arguments;     /* a bit for each that is read */
    unsigned argument_gprs; /* GPR_BITs of those that stay where the program has them */
    uint64_t clock;
    unsigned saved;  /* GPR_BITs */
    unsigned pushed; /* words */
    struct operand
        registers[ARCH_GENERAL_REGISTERS]; /* where the clauses find those that they read */
};

/* As threads_find, but leaves the firing in rbx. */
static void emit_find_thread(struct fuser *fuser, uint32_t fallback)
{
    struct assembler *assembler = &fuser->assembler;

    EMIT(assembler, MOV, reg(RBX), imm(fuser->agent->threads));
    EMIT(assembler, CMP, mem(RBX, offsetof(struct agent_threads, trusts_tls), 1), imm(0));
    JUMP(assembler, JZ, fallback);
    assembler_load_fs(assembler, reg(RAX), 0);
    EMIT(assembler, IMUL, reg32(RCX), reg32(RAX), imm(THREAD_MULTIPLIER));
    EMIT(assembler, SHR, reg32(RCX), imm(32 - THREAD_INDEX_BITS));
    EMIT(assembler, SHL, reg32(RCX), imm(THREAD_ENTRY_SHIFT));
    EMIT(assembler, CMP, THREAD_ENTRY(pointer), reg(RAX));
    JUMP(assembler, JNZ, fallback);
    EMIT(assembler, MOV, reg(RBX), THREAD_ENTRY(firing));
    assembler_load_fs(assembler, reg32(RAX), fuser->agent->tid_offset);
    EMIT(assembler, CMP, FIRING(expected_tid), reg32(RAX));
    JUMP(assembler, JNZ, fallback);
    EMIT(assembler, CMP, FIRING(stack_pointer), imm(0));
    JUMP(assembler, JNZ, fallback);
}

static struct operand program_stack(const struct fuser *fuser)
{
    return mem(RSP, fuser->pushed * sizeof(uint64_t) + HOOK_STACK_OFFSET, 8);
}

static void emit_begin_firing(struct fuser *fuser, uint32_t stopped)
{
    struct assembler *assembler = &fuser->assembler;

    EMIT(assembler, LEA, reg(RAX), program_stack(fuser));
    EMIT(assembler, MOV, FIRING(stack_pointer), reg(RAX));
    EMIT(assembler, MOV, reg(RAX), imm(fuser->agent->control));
    EMIT(assembler, MOV, reg(RAX), mem(RAX, offsetof(struct control, table), 8));
    EMIT(assembler, TEST, reg(RAX), reg(RAX));
    JUMP(assembler, JZ, stopped);
    EMIT(assembler, MOV, FIRING(table), reg(RAX));
    if (!fuser->agent->exchange)
        return;
    EMIT(assembler, MOV, reg(RAX), imm(fuser->agent->exchange));
    EMIT(assembler, CMP, mem(RAX, offsetof(struct exchange, has_stopped), 8), imm(0));
    JUMP(assembler, JNZ, stopped);
}

static struct operand saved_register(const struct fuser *fuser, enum gpr gpr)
{
    unsigned earlier = (unsigned)__builtin_popcount(fuser->saved & (GPR_BIT(gpr) - 1));

    return mem(RSP, (fuser->pushed - 1 - earlier) * sizeof(uint64_t), 8);
}

/* A register as the program had it. Before the clauses, only rax, rcx, rdx and rbx have changed. */
static struct operand program_register(const struct fuser *fuser, enum gpr gpr)
{
    return gpr > RBX || !(fuser->saved & GPR_BIT(gpr)) ? reg(gpr) : saved_register(fuser, gpr);
}

static void emit_copy(struct fuser *fuser, struct operand to, struct operand from)
{
    if (from.kind == OPERAND_MEMORY) {
        EMIT(&fuser->assembler, MOV, reg(RCX), from);
        from = reg(RCX);
    }
    EMIT(&fuser->assembler, MOV, to, from);
}

/* Stores the arguments that are read, but for those that stay in their registers. */
static void emit_arguments(struct fuser *fuser)
{
    for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++) {
        struct operand from = program_register(fuser, argument_gprs[i]);

        if (!(fuser->arguments >> i & 1) || fuser->argument_gprs & GPR_BIT(argument_gprs[i]))
            continue;
        if (fuser->fusion->site.is_return && i == 0) {
            translator_load_site(&fuser->assembler, RCX, hook_word(fuser->pushed));
            from = mem(RCX, offsetof(struct site, offset), 8);
        } else if (fuser->fusion->site.is_return) {
            from = i > 2 ? imm(0) : program_register(fuser, i == 1 ? RAX : RDX);
        }
        emit_copy(fuser, FIRING_WORD(arguments, i), from);
    }
}

static void emit_pairing(struct fuser *fuser, const struct layout *layout, uint32_t unusual)
{
    const struct jit_site *site = &fuser->fusion->site;
    struct pairing pairing = {
        &fuser->assembler, layout, program_stack(fuser), hook_word(fuser->pushed), unusual,
    };

    if (site->is_return && site->is_paired)
        pairing_leave(&pairing);
    else if (site->is_return)
        pairing_expect_none(&pairing);
    else if (site->is_paired)
        pairing_enter(&pairing);
    for (unsigned i = 0; site->entry_usage & DIF_USES_ENTRY_REGISTERS && i < ARGUMENT_REGISTERS;
         i++)
        emit_copy(fuser, mem(RAX, offsetof(struct entry_values, words) + i * sizeof(uint64_t), 8),
                  program_register(fuser, argument_gprs[i]));
}

static void emit_keep_time(struct fuser *fuser)
{
    translator_read_clock(&fuser->assembler, fuser->clock);
    EMIT(&fuser->assembler, MOV, reg(RCX), FIRING(entry));
    EMIT(&fuser->assembler, MOV, mem(RCX, offsetof(struct entry_values, timestamp), 8), reg(RAX));
}

static void emit_clear_locals(struct assembler *assembler, const struct jit *jit)
{
    struct dif_run run;

    for (size_t next = 0; dif_next_run_to_clear(jit->program, &next, &run);)
        for (uint32_t at = run.offset; at < run.offset + run.size; at += sizeof(uint64_t))
            EMIT(assembler, MOV, mem(RBX, jit->layout->locals.offset + at, 8), imm(0));
}

/* As dif_run_probe starts a firing. */
static void emit_fresh_state(struct fuser *fuser, const struct jit *jit)
{
    struct assembler *assembler = &fuser->assembler;
    const struct layout *layout = jit->layout;

    if (fuser->usage & DIF_USES_LOOPS) {
        EMIT(assembler, MOV, reg(RAX), imm(layout->loop_limit));
        EMIT(assembler, MOV, FIRING(loops_left), reg(RAX));
    }
    if (fuser->usage & DIF_USES_CALLS)
        EMIT(assembler, MOV, mem(RBX, layout->builtin_state.offset, 8), imm(0));
    if (fuser->usage & DIF_USES_LOCALS)
        emit_clear_locals(assembler, jit);
}

/* A subroutine may ask which clause calls it, and have scratch space. */
static void emit_clause_state(struct fuser *fuser, struct translator *clause)
{
    struct assembler *assembler = &fuser->assembler;

    translator_load_probe(clause, false);
    EMIT(assembler, MOV, reg(RAX), mem(RAX, offsetof(struct image_probe, enablings), 8));
    EMIT(assembler, ADD, reg(RAX),
         imm((size_t)(clause - fuser->clauses) * sizeof(struct image_enabling)));
    EMIT(assembler, MOV, FIRING(enabling), reg(RAX));
    EMIT(assembler, MOV, FIRING(scratch_used), imm(0));
}

static void emit_clause(struct fuser *fuser, struct translator *clause)
{
    clause->preserved = CALLER_SAVED_GPRS & ~fuser->saved;
    clause->hook_word = hook_word(fuser->pushed);
    clause->clock = fuser->clock;
    clause->registers = fuser->registers;
    for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++)
        if (fuser->argument_gprs & GPR_BIT(argument_gprs[i]))
            clause->arguments[i] = reg(argument_gprs[i]);
    if (fuser->usage & DIF_USES_CALLS)
        emit_clause_state(fuser, clause);
    if (clause->object->records)
        clause->recorded = assembler_labels(&fuser->assembler, 2);
    translator_emit_body(clause);
    if (!clause->recorded)
        return;
    if (fuser->clock)
        translator_emit_append(clause, (size_t)(clause - fuser->clauses),
                               fuser->agent->has_fast_cpu_number, clause->recorded + 1);
    else
        JUMP(&fuser->assembler, JMP, clause->recorded + 1);
    assembler_bind(&fuser->assembler, clause->done);
}

static void emit_restore(struct fuser *fuser)
{
    if (fuser->fusion->site.flags_live)
        emit_restore_flags(&fuser->assembler);
    assembler_pop(&fuser->assembler, fuser->saved);
}

/* Calls one of the agent's functions about a clause, and goes on after the clause. */
static void emit_clause_call(struct fuser *fuser, size_t index, uint64_t function)
{
    struct assembler *assembler = &fuser->assembler;
    struct translator *clause = &fuser->clauses[index];

    if (clause->has_sequences)
        translator_leave_sequences(assembler);
    translator_load_probe(clause, true);
    assembler_push(assembler, clause->preserved);
    EMIT(assembler, MOV, reg(RDI), reg(RBX));
    EMIT(assembler, MOV, reg32(RSI), imm(index));
    emit_agent_call(assembler, fuser->agent, function);
    assembler_pop(assembler, clause->preserved);
    JUMP(assembler, JMP, clause->done);
}

static void emit_rare_paths(struct fuser *fuser, size_t index)
{
    struct translator *clause = &fuser->clauses[index];

    translator_emit_detours(clause);
    emit_clause_call(fuser, index, AGENT_FAULT_OFFSET);
    if (!clause->recorded)
        return;
    assembler_bind(&fuser->assembler, clause->recorded + 1);
    emit_clause_call(fuser, index, AGENT_RECORD_OFFSET);
}

static void emit_fused(struct fuser *fuser, const struct jit *jit)
{
    struct assembler *assembler = &fuser->assembler;
    uint32_t fallback = assembler_labels(assembler, 1);
    uint32_t unusual = assembler_labels(assembler, 1);
    uint32_t stopped = assembler_labels(assembler, 1);
    bool has_sequences = false;
    bool keeps_time = fuser->fusion->site.entry_usage & DIF_USES_ENTRY_TIMESTAMP;

    assembler_push(assembler, fuser->saved);
    if (fuser->fusion->site.flags_live)
        emit_save_flags(assembler);
    emit_find_thread(fuser, fallback);
    emit_begin_firing(fuser, stopped);
    emit_pairing(fuser, jit->layout, unusual);
    emit_arguments(fuser);
    emit_fresh_state(fuser, jit);
    for (size_t i = 0; i < fuser->fusion->count; i++)
        emit_clause(fuser, &fuser->clauses[i]);
    for (size_t i = 0; i < fuser->fusion->count; i++)
        has_sequences |= fuser->clauses[i].has_sequences;
    if (has_sequences)
        translator_leave_sequences(assembler);
    if (keeps_time)
        emit_keep_time(fuser);
    if (keeps_time || fuser->usage & DIF_USES_TIMESTAMP)
        EMIT(assembler, MOV, FIRING(timestamp), imm(0));

    assembler_bind(assembler, stopped);
    EMIT(assembler, MOV, FIRING(stack_pointer), imm(0));
    emit_restore(fuser);
    EMIT_BARE(assembler, RET);

    assembler_bind(assembler, unusual);
    EMIT(assembler, MOV, FIRING(stack_pointer), imm(0));
    assembler_bind(assembler, fallback);
    emit_restore(fuser);
    JUMP(assembler, JMP, assembler_label_at(assembler, fuser->fusion->general_handler));
    for (size_t i = 0; i < fuser->fusion->count; i++)
        emit_rare_paths(fuser, i);
}

/* Saves each register that the clause reads, so that it can be read at any time. */
static void save_read_registers(struct fuser *fuser, const struct dif_object *object)
{
    for (uint32_t at = 0; at < object->length; at++) {
        unsigned number = dif_index(object->code[at]) - VARIABLE_REGISTER0;

        if (dif_opcode(object->code[at]) == DIF_LDGS && number < ARCH_GENERAL_REGISTERS &&
            number != ARCH_STACK_POINTER)
            fuser->saved |= GPR_BIT(gprs_by_dwarf_number[number]);
    }
}

static void survey(struct fuser *fuser)
{
    const struct jit_fusion *fusion = fuser->fusion;

    for (size_t i = 0; i < fusion->count; i++)
        fuser->usage |=
            dif_usage(fusion->objects[i]) | (fusion->objects[i]->records ? DIF_USES_TIMESTAMP : 0U);
    fuser->arguments = fuser->usage / DIF_USES_ARGUMENT % (1U << ARGUMENT_REGISTERS);
    for (unsigned i = 0; !fusion->site.is_return && i < ARGUMENT_REGISTERS; i++)
        if (fuser->arguments >> i & 1)
            fuser->argument_gprs |= GPR_BIT(argument_gprs[i]) & ~(unsigned)SCRATCH_GPRS;
    if (fusion->site.is_return || fusion->site.is_paired || fuser->usage & DIF_USES_TIMESTAMP)
        fuser->saved |= GPR_BIT(RDX);
}

int jit_fused_handler(const struct jit *jit, const struct jit_agent *agent,
                      const struct jit_fusion *fusion, size_t *offset, struct error *err)
{
    struct fuser fuser = {
        .assembler = {.image = jit->image},
        .agent = agent,
        .fusion = fusion,
        .clauses = calloc(fusion->count + 1, sizeof(*fuser.clauses)),
        .saved = GPR_BIT(RAX) | GPR_BIT(RCX) | GPR_BIT(RBX),
        .clock = agent->counts_cycles ? agent->control + offsetof(struct control, clock) : 0,
    };

    if (!fuser.clauses)
        return error_no_memory(err);
    survey(&fuser);
    for (size_t i = 0; i < fusion->count; i++) {
        if (translator_init(&fuser.clauses[i], &fuser.assembler, jit, fusion->objects[i],
                            fuser.argument_gprs, err) < 0)
            fuser.assembler.out_of_memory = true;
        fuser.saved |= fuser.clauses[i].changed;
        save_read_registers(&fuser, fusion->objects[i]);
    }
    fuser.pushed = (unsigned)__builtin_popcount(fuser.saved) + (fusion->site.flags_live != 0);
    for (unsigned i = 0; i < ARCH_GENERAL_REGISTERS; i++)
        fuser.registers[i] = i == ARCH_STACK_POINTER
                                 ? FIRING(stack_pointer)
                                 : saved_register(&fuser, gprs_by_dwarf_number[i]);
    *offset = assembler_align(&fuser.assembler);
    if (!fuser.assembler.out_of_memory)
        emit_fused(&fuser, jit);
    for (size_t i = 0; i < fusion->count; i++)
        translator_release(&fuser.clauses[i]);
    free(fuser.clauses);
    return assembler_finish(&fuser.assembler, err);
}
