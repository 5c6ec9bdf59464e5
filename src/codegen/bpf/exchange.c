#include "codegen/bpf/exchange.h"

#include "dif/names.h"

enum {
    WORD = sizeof(uint64_t),
    OFFSET = sizeof(uint32_t),
};

static void point_into_exchange(const struct ebpf_translator *translator, uint8_t to,
                                uint32_t offset)
{
    ebpf_set_wide(translator->code, to, BPF_PSEUDO_MAP_VALUE,
                  (uint32_t)translator->layout->bindings[EBPF_EXCHANGE], offset);
}

static bool mentions(const struct dif_program *program, const struct ebpf_clauses *clauses,
                     uint32_t id)
{
    const struct dif_variable *variable = dif_user_variable(program, id);
    uint64_t address = address_make(dif_scope_region(variable->scope), variable->offset);

    for (size_t i = 0; i < clauses->count; i++) {
        const struct dif_object *object = clauses->objects[i];

        for (uint32_t at = 0; at < object->length; at++) {
            enum dif_form form = dif_form(object->code[at]);

            if (form >= DIF_FORM_GET && form <= DIF_FORM_ATOMIC &&
                dif_index(object->code[at]) == id)
                return true;
        }
        for (uint32_t k = 0; k < object->integer_count; k++)
            if (object->integers[k] - address < variable->value.size)
                return true;
    }
    return false;
}

/* Returns the variable if the program's firings copy it. */
static const struct dif_variable *copied(const struct ebpf_program *program,
                                         const struct exchange_variable *shared)
{
    if (!shared->is_copied || !(mentions(program->dif, &program->clauses, shared->id) ||
                                mentions(program->dif, &program->error_clauses, shared->id)))
        return NULL;
    return dif_user_variable(program->dif, shared->id);
}

/* Sets a register to the offset of the firing's copy of the variable's region, or of its original.
 */
static void put_copy(const struct ebpf_translator *translator, uint8_t to,
                     const struct dif_variable *variable, bool original)
{
    const struct ebpf_layout *layout = translator->layout;
    uint32_t offset = original ? layout->global_original.offset : layout->global_copy.offset;

    if (variable->scope == DIF_SCOPE_THREAD)
        offset = original ? layout->thread_copy.offset : layout->thread_variables.offset;
    ebpf_load(translator->code, OFFSET, to, EBPF_FIRING, EBPF_AT(slot));
    ebpf_alu_constant(translator->code, BPF_ADD, to, (int32_t)offset);
}

static void put_place(struct ebpf_code *code, uint8_t to, const struct dif_variable *variable)
{
    ebpf_set(code, to, (uint64_t)variable->offset << 32 | variable->value.size);
}

static void import(const struct ebpf_translator *translator, const struct dif_variable *variable)
{
    struct ebpf_code *code = translator->code;
    uint32_t done = ebpf_labels(code, 1);

    if (variable->scope == DIF_SCOPE_THREAD) {
        ebpf_load(code, WORD, BPF_REG_3, EBPF_FIRING, EBPF_AT(exchange_row));
        ebpf_jump_constant(code, BPF_JEQ, BPF_REG_3, 0, done);
    } else {
        ebpf_set(code, BPF_REG_3, translator->layout->exchange.globals);
    }
    put_copy(translator, BPF_REG_1, variable, false);
    put_copy(translator, BPF_REG_2, variable, true);
    put_place(code, BPF_REG_4, variable);
    ebpf_call_plain(translator, "import_variable");
    ebpf_bind(code, done);
}

static void copy_own_global(const struct ebpf_translator *translator,
                            const struct dif_variable *variable)
{
    put_copy(translator, BPF_REG_1, variable, false);
    ebpf_set(translator->code, BPF_REG_2, translator->layout->globals.offset);
    put_place(translator->code, BPF_REG_3, variable);
    ebpf_call_plain(translator, "copy_variable");
    put_copy(translator, BPF_REG_1, variable, true);
    put_copy(translator, BPF_REG_2, variable, false);
    put_place(translator->code, BPF_REG_3, variable);
    ebpf_call_plain(translator, "copy_variable");
}

void ebpf_import_variables(const struct ebpf_translator *translator,
                           const struct ebpf_program *program)
{
    const struct ebpf_layout *layout = translator->layout;
    bool has_row = false;

    for (size_t i = 0; i < layout->shared_count; i++) {
        const struct dif_variable *variable = copied(program, &layout->shared[i]);

        if (!variable)
            continue;
        if (variable->scope == DIF_SCOPE_THREAD && !has_row) {
            ebpf_call_runtime(translator, "enter_row", NULL);
            has_row = true;
        }
        if (layout->shared[i].is_imported)
            import(translator, variable);
        else if (variable->scope == DIF_SCOPE_GLOBAL)
            copy_own_global(translator, variable);
    }
}

static void export(const struct ebpf_translator *translator, const struct dif_variable *variable,
                   uint32_t done)
{
    struct ebpf_code *code = translator->code;

    if (variable->scope == DIF_SCOPE_THREAD) {
        ebpf_call_runtime(translator, "need_row", NULL);
        ebpf_jump_constant(code, BPF_JEQ, BPF_REG_0, 0, done);
        ebpf_alu(code, BPF_MOV, BPF_REG_2, BPF_REG_0);
    } else {
        ebpf_set(code, BPF_REG_2, translator->layout->exchange.globals);
    }
    put_copy(translator, BPF_REG_1, variable, false);
    put_place(code, BPF_REG_3, variable);
    ebpf_set(code, BPF_REG_4, variable->value.kind == DIF_FIELD_STRING);
    ebpf_call_plain(translator, "export_variable");
}

/* Only a variable that the firing has changed is written, as another firing may have written it. */
void ebpf_export_variables(const struct ebpf_translator *translator,
                           const struct ebpf_program *program)
{
    const struct ebpf_layout *layout = translator->layout;
    struct ebpf_code *code = translator->code;

    for (size_t i = 0; i < layout->shared_count; i++) {
        const struct dif_variable *variable = copied(program, &layout->shared[i]);

        if (!variable || !layout->shared[i].is_written)
            continue;

        uint32_t done = ebpf_labels(code, 1);

        put_copy(translator, BPF_REG_1, variable, false);
        put_copy(translator, BPF_REG_2, variable, true);
        put_place(code, BPF_REG_3, variable);
        ebpf_call_plain(translator, "has_changed");
        ebpf_jump_constant(code, BPF_JEQ, BPF_REG_0, 0, done);
        if (variable->scope == DIF_SCOPE_GLOBAL) {
            ebpf_set(code, BPF_REG_1, layout->globals.offset);
            put_copy(translator, BPF_REG_2, variable, false);
            put_place(code, BPF_REG_3, variable);
            ebpf_call_plain(translator, "copy_variable");
        }
        if (layout->shared[i].is_exported)
            export(translator, variable, done);
        ebpf_bind(code, done);
    }
}

static const struct exchange_variable *find_shared(const struct ebpf_layout *layout, uint32_t id)
{
    static const struct exchange_variable unshared;

    for (size_t i = 0; i < layout->shared_count; i++)
        if (layout->shared[i].id == id)
            return &layout->shared[i];
    return &unshared;
}

void ebpf_point_at_global(const struct ebpf_translator *translator, uint32_t word)
{
    const struct dif_variable *variable = dif_user_variable(translator->program, dif_index(word));
    const struct ebpf_layout *layout = translator->layout;
    const struct exchange_variable *shared = find_shared(layout, dif_index(word));
    struct ebpf_code *code = translator->code;

    if (shared->is_copied) {
        ebpf_alu(code, BPF_MOV, BPF_REG_1, EBPF_FIRING);
        ebpf_alu_constant(code, BPF_ADD, BPF_REG_1,
                          (int32_t)(layout->global_copy.offset + variable->offset));
        return;
    }
    if (shared->is_imported) {
        point_into_exchange(translator, BPF_REG_1, layout->exchange.globals + variable->offset);
        return;
    }
    if (shared->is_exported && dif_form(word) == DIF_FORM_PUT) {
        point_into_exchange(translator, BPF_REG_1, layout->exchange.globals + variable->offset);
        ebpf_put_read(translator, BPF_REG_0, 0);
        ebpf_store(code, variable->value.size, BPF_REG_1, 0, BPF_REG_0);
    }
    ebpf_point_at(translator, BPF_REG_1, layout->globals.offset + variable->offset);
}

bool ebpf_point_at_exported_copy(const struct ebpf_translator *translator, uint32_t word)
{
    const struct dif_variable *variable = dif_user_variable(translator->program, dif_index(word));
    const struct exchange_variable *shared = find_shared(translator->layout, dif_index(word));

    if (!shared->is_exported || shared->is_copied || shared->is_imported)
        return false;
    point_into_exchange(translator, BPF_REG_1,
                        translator->layout->exchange.globals + variable->offset);
    return true;
}

void ebpf_add_process_exit(const struct ebpf_translator *translator)
{
    if (!translator->layout->exchange.process_may_exit)
        return;
    point_into_exchange(translator, BPF_REG_1, offsetof(struct exchange, has_stopped));
    ebpf_load(translator->code, WORD, BPF_REG_1, BPF_REG_1, 0);
    ebpf_alu(translator->code, BPF_OR, BPF_REG_0, BPF_REG_1);
}

void ebpf_announce_exit(const struct ebpf_translator *translator)
{
    if (!translator->layout->exchange.size)
        return;
    point_into_exchange(translator, BPF_REG_1, offsetof(struct exchange, has_stopped));
    ebpf_store_constant(translator->code, WORD, BPF_REG_1, 0, true);
}
