#include "codegen/bpf/runtime.h"

#include <string.h>

/* From embed.S. */
extern const char ebpf_runtime_object[];
extern const uint32_t ebpf_runtime_object_size;

int ebpf_runtime_open(struct ebpf_runtime *runtime, const struct module *module)
{
    *runtime = (struct ebpf_runtime){0};
    elf_version(EV_CURRENT);
    runtime->elf = module ? elf_memory((char *)module->bpf.data, module->bpf.size)
                          : elf_memory((char *)ebpf_runtime_object, ebpf_runtime_object_size);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(runtime->elf, section)) != NULL;) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        const Elf_Data *data = elf_getdata(section, NULL);

        if (!header || !data)
            continue;
        if (header->sh_flags & SHF_EXECINSTR) {
            runtime->text = data->d_buf;
        } else if (header->sh_type == SHT_SYMTAB) {
            runtime->symbols = data->d_buf;
            runtime->symbol_count = data->d_size / sizeof(*runtime->symbols);
            runtime->names = header->sh_link;
        } else if (header->sh_type == SHT_REL) {
            runtime->relocations = data->d_buf;
            runtime->relocation_count = data->d_size / sizeof(*runtime->relocations);
        }
    }
    return runtime->text && runtime->symbols ? 0 : -ENOEXEC;
}

void ebpf_runtime_close(struct ebpf_runtime *runtime)
{
    elf_end(runtime->elf);
}

const char *ebpf_runtime_name(const struct ebpf_runtime *runtime, const Elf64_Sym *function)
{
    return elf_strptr(runtime->elf, runtime->names, function->st_name);
}

static bool is_function(const Elf64_Sym *symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

const Elf64_Sym *ebpf_runtime_find(const struct ebpf_runtime *runtime, const char *name)
{
    for (size_t i = 0; i < runtime->symbol_count; i++) {
        const Elf64_Sym *symbol = &runtime->symbols[i];

        if (is_function(symbol) && strcmp(ebpf_runtime_name(runtime, symbol), name) == 0)
            return symbol;
    }
    return NULL;
}

/* A call of a global function has a relocation that names it. Any other gives its distance. */
const Elf64_Sym *ebpf_runtime_callee(const struct ebpf_runtime *runtime, size_t call_index)
{
    size_t target = call_index + 1 + (size_t)runtime->text[call_index].imm;

    for (size_t i = 0; i < runtime->relocation_count; i++) {
        const Elf64_Rel *relocation = &runtime->relocations[i];

        if (relocation->r_offset == call_index * sizeof(struct bpf_insn))
            return &runtime->symbols[ELF64_R_SYM(relocation->r_info)];
    }
    for (size_t i = 0; i < runtime->symbol_count; i++) {
        const Elf64_Sym *symbol = &runtime->symbols[i];

        if (is_function(symbol) && symbol->st_value == target * sizeof(struct bpf_insn))
            return symbol;
    }
    return NULL;
}
