#include "codegen/bpf/linker.h"

#include <stdio.h>

#include "codegen/bpf/loops.h"

enum {
    PARAMETER_REGISTERS = 0x3e /* r1 to r5 */
};

static void note(struct ebpf_linker *linker, int rc)
{
    if (linker->status == 0 && rc < 0)
        linker->status = rc;
}

void ebpf_linker_start(struct ebpf_linker *linker, const int32_t bindings[EBPF_BINDINGS],
                       const struct ebpf_site *site)
{
    *linker =
        (struct ebpf_linker){.bindings = bindings, .may_sleep = site->flags & BPF_F_SLEEPABLE};
    note(linker, ebpf_runtime_open(&linker->runtime, NULL));
}

void ebpf_linker_release(struct ebpf_linker *linker)
{
    for (size_t i = 0; i < linker->functions.count; i++)
        ebpf_code_release(&linker->functions.items[i].code);
    vector_release(&linker->functions);
    map_release(&linker->linked);
    ebpf_runtime_close(&linker->runtime);
}

static uint32_t keep(struct ebpf_linker *linker, struct ebpf_function *function)
{
    note(linker, ebpf_resolve(&function->code));
    if (linker->status == 0)
        note(linker, vector_push(&linker->functions, *function));
    if (linker->status < 0)
        ebpf_code_release(&function->code);
    return (uint32_t)linker->functions.count - 1;
}

/* Emits code that leaves the function's result in r0. The callback is kept as a function. */
static void emit_turns(struct ebpf_linker *linker, const struct ebpf_flow *flow,
                       struct ebpf_code *out)
{
    struct ebpf_function callback = {.name = "turn"};

    ebpf_split_loops(flow, (uint32_t)linker->functions.count, linker->bindings[EBPF_MEMORY], out,
                     &callback.code);
    keep(linker, &callback);
}

static bool analyse(struct ebpf_linker *linker, struct ebpf_code *code, struct ebpf_flow *flow)
{
    note(linker, ebpf_resolve(code));
    if (linker->status == 0)
        note(linker, ebpf_flow_create(code, flow));
    return linker->status == 0;
}

uint32_t ebpf_linker_add(struct ebpf_linker *linker, struct ebpf_code *code, const char *name,
                         bool is_global)
{
    struct ebpf_function function = {.name = name, .is_global = is_global};
    struct ebpf_flow flow = {0};

    if (analyse(linker, code, &flow)) {
        function.parameters =
            (int16_t)(31 - __builtin_clz((flow.steps[0].live & PARAMETER_REGISTERS) | 1));
        if (flow.has_loops) {
            emit_turns(linker, &flow, &function.code);
            ebpf_exit(&function.code);
        } else {
            ebpf_copy_reached(&flow, &function.code);
        }
    }
    ebpf_flow_release(&flow);
    ebpf_code_release(code);
    return keep(linker, &function);
}

void ebpf_linker_run(struct ebpf_linker *linker, struct ebpf_code *caller, struct ebpf_code *code)
{
    struct ebpf_flow flow = {0};

    if (analyse(linker, code, &flow))
        emit_turns(linker, &flow, caller);
    ebpf_flow_release(&flow);
    ebpf_code_release(code);
}

void ebpf_linker_call(const struct ebpf_linker *linker, struct ebpf_code *code, uint32_t function)
{
    int16_t parameters =
        (int16_t)(linker->status == 0 ? linker->functions.items[function].parameters : 0);

    ebpf_emit(code, ebpf_instruction(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, parameters,
                                     (int32_t)function));
}

static struct bpf_insn bind_constant(const struct ebpf_linker *linker, struct bpf_insn instruction,
                                     int elements)
{
    uint32_t binding = (uint32_t)instruction.imm - EBPF_TAG;
    bool is_load = instruction.code == EBPF_WIDE_LOAD;

    if (binding == EBPF_READ_PROGRAM && instruction.code == (BPF_JMP | BPF_CALL))
        instruction.imm = linker->may_sleep ? BPF_FUNC_copy_from_user : BPF_FUNC_probe_read_user;
    if (binding >= EBPF_BINDINGS || !(is_load || instruction.code == (BPF_ALU64 | BPF_AND)))
        return instruction;
    instruction.imm = binding == EBPF_ELEMENTS ? elements : linker->bindings[binding];
    if (is_load && binding <= EBPF_TABLES)
        instruction.src_reg = BPF_PSEUDO_MAP_VALUE;
    else if (is_load)
        instruction.src_reg = BPF_PSEUDO_MAP_FD;
    return instruction;
}

/* Neither the runtime nor a module recurses, so this does only as deep as BPF can call. */
static uint32_t link_runtime(struct ebpf_linker *linker, const struct ebpf_runtime *runtime,
                             const Elf64_Sym *symbol, int elements)
{
    if (symbol && symbol->st_shndx == SHN_UNDEF)
        return ebpf_linker_find(linker, ebpf_runtime_name(runtime, symbol), 0);

    const uint64_t key[] = {(uintptr_t)symbol, (uint64_t)elements};
    uintptr_t number = (uintptr_t)map_get(&linker->linked, key, sizeof(key));
    struct ebpf_code code = {0};

    note(linker, symbol ? 0 : -ENOEXEC);
    if (number || !symbol)
        return (uint32_t)number - 1;
    /* The kernel wants a result even of a void function. */
    ebpf_set(&code, BPF_REG_0, 0);
    for (size_t at = symbol->st_value / sizeof(*runtime->text);
         at < (symbol->st_value + symbol->st_size) / sizeof(*runtime->text); at++) {
        if (ebpf_is_function_call(runtime->text[at]))
            ebpf_linker_call(linker, &code,
                             link_runtime(linker, runtime, ebpf_runtime_callee(runtime, at), 0));
        else if (runtime == &linker->runtime)
            ebpf_emit(&code, bind_constant(linker, runtime->text[at], elements));
        else
            ebpf_emit(&code, runtime->text[at]);
    }
    number = ebpf_linker_add(linker, &code, ebpf_runtime_name(runtime, symbol), true);
    note(linker, map_put(&linker->linked, key, sizeof(key), (void *)(number + 1)));
    return (uint32_t)number;
}

uint32_t ebpf_linker_find(struct ebpf_linker *linker, const char *name, int elements)
{
    return link_runtime(linker, &linker->runtime, ebpf_runtime_find(&linker->runtime, name),
                        elements);
}

void ebpf_site_call(struct ebpf_code *code, const char *function)
{
    if (code->linker)
        ebpf_linker_call(code->linker, code, ebpf_linker_find(code->linker, function, 0));
}

/* Symbols and their names lie in the module's own bytes, so they outlast the object. */
uint32_t ebpf_linker_import(struct ebpf_linker *linker, const struct builtin *function)
{
    struct ebpf_runtime object = {0};
    char name[sizeof(MODULE_ENTRY) + 10];
    uint32_t number = 0;

    snprintf(name, sizeof(name), MODULE_ENTRY, function->row);
    linker->import = linker->import && module_obstacle(linker->import) ? linker->import : function;
    note(linker,
         module_obstacle(function) ? -ENOTSUP : ebpf_runtime_open(&object, function->module));
    if (linker->status == 0)
        number = link_runtime(linker, &object, ebpf_runtime_find(&object, name), 0);
    ebpf_runtime_close(&object);
    return number;
}
