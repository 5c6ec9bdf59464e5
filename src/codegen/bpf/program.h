/*
 * program.h - makes and loads the eBPF program of one site.
 */
#ifndef DOWSE_CODEGEN_BPF_PROGRAM_H
#define DOWSE_CODEGEN_BPF_PROGRAM_H

#include "codegen/bpf/contents.h"

/* Returns the program's descriptor, or a negative errno. */
int ebpf_program_load(const struct ebpf_program *program, struct error *err);

#endif
