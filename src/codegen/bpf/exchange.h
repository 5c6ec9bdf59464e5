/*
 * exchange.h - what a program does because its script is split between the engines.
 *
 * runtime/exchange.h describes the memory.
 */
#ifndef DOWSE_CODEGEN_BPF_EXCHANGE_H
#define DOWSE_CODEGEN_BPF_EXCHANGE_H

#include "codegen/bpf/translator.h"

/* These two go just inside the loading and storing of the firing's self-> variables. */
void ebpf_import_variables(const struct ebpf_translator *translator,
                           const struct ebpf_program *program);
void ebpf_export_variables(const struct ebpf_translator *translator,
                           const struct ebpf_program *program);

/*
 * Points r1 at an integer global, wherever it is, for this load or store. A store that user probes
 * must see too goes to two places, and this makes the other.
 */
void ebpf_point_at_global(const struct ebpf_translator *translator, uint32_t word);

/* If an integer global has such a second place, points r1 at it and returns true. */
bool ebpf_point_at_exported_copy(const struct ebpf_translator *translator, uint32_t word);

/* Adds to r0 a word that is not zero once a user probe has called exit(). Spoils r1. */
void ebpf_add_process_exit(const struct ebpf_translator *translator);

/* Tells the user probes that a clause has called exit(). Spoils r1. */
void ebpf_announce_exit(const struct ebpf_translator *translator);

#endif
