/*
 * runtime.h - the functions of probe/, which clang compiled when dowse was built.
 */
#ifndef DOWSE_CODEGEN_BPF_RUNTIME_H
#define DOWSE_CODEGEN_BPF_RUNTIME_H

#include <gelf.h>

#include "builtins/module.h"
#include "codegen/bpf/code.h"

struct ebpf_runtime {
    Elf *elf;
    size_t names; /* the string table's section */
    const struct bpf_insn *text;
    const Elf64_Sym *symbols;
    size_t symbol_count;
    const Elf64_Rel *relocations;
    size_t relocation_count;
};

/* Opens a module's functions, or the runtime's for NULL. Returns 0 or -ENOEXEC; close it anyway. */
int ebpf_runtime_open(struct ebpf_runtime *runtime, const struct module *module);
void ebpf_runtime_close(struct ebpf_runtime *runtime);

/* A function's instructions are those from its `st_value`, in bytes. Each may return NULL, and
 * a module's callee may be undefined. */
const Elf64_Sym *ebpf_runtime_find(const struct ebpf_runtime *runtime, const char *name);
const Elf64_Sym *ebpf_runtime_callee(const struct ebpf_runtime *runtime, size_t call_index);

const char *ebpf_runtime_name(const struct ebpf_runtime *runtime, const Elf64_Sym *function);

#endif
