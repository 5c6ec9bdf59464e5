/*
 * site.h - how a kind of kernel event reaches a clause.
 */
#ifndef DOWSE_CODEGEN_BPF_SITE_H
#define DOWSE_CODEGEN_BPF_SITE_H

#include <stddef.h>

#include "codegen/bpf/code.h"
#include "dif/usage.h"
#include "runtime/bpf/memory.h"

enum {
    EBPF_FIRING = BPF_REG_6,  /* points at the struct ebpf_firing */
    EBPF_CONTEXT = BPF_REG_7, /* the program's context */
    /* The bits of enum dif_usage for any argument. */
    EBPF_READS_ARGUMENTS =
        ((DIF_USES_ARGUMENT << ARGUMENT_REGISTERS) - DIF_USES_ARGUMENT) | DIF_USES_ANY_ARGUMENT,
};

/* The offset of a member from EBPF_FIRING. */
#define EBPF_AT(member) ((int16_t)offsetof(struct ebpf_firing, member))

enum ebpf_pairing {
    EBPF_UNPAIRED,
    EBPF_ENTRY,  /* keeps the time and the arguments under the thread and ebpf_firing.call */
    EBPF_RETURN, /* takes them back, as entry->timestamp and entry->argN */
};

/*
 * Both emitters may be NULL. They may use labels, r0 to r5, r8, r9 and 32 bytes of stack; they must
 * not jump backward or leave code that cannot be reached.
 */
struct ebpf_site {
    const char *name; /* as bpftool shows it */
    enum bpf_prog_type type;
    enum bpf_attach_type attach_type;
    uint32_t flags; /* such as BPF_F_SLEEPABLE */
    uint32_t attach_btf_id;
    int attach_btf_descriptor; /* a module's BTF; 0 for vmlinux */

    /* Leaves the probe's index in r0, or jumps to `ignore`. There is no firing yet. Without it, 0.
     */
    void (*select)(struct ebpf_code *code, uint32_t ignore, void *context);

    /*
     * Fills in the part of the firing that describes the event, which starts as zeros. `usage` is
     * the enum dif_usage of all the clauses, so what none reads may be left out. r8 and r9 are as
     * `select` left them.
     */
    void (*describe)(struct ebpf_code *code, unsigned usage, void *context);
    void *context;

    bool may_lack_arguments; /* `describe` may set ebpf_firing.unread_arguments */
    bool gives_ids;          /* `describe` fills in ebpf_firing.ids, which saves a helper's call */
    enum ebpf_pairing pairing; /* an EBPF_ENTRY probe needs no clause of its own */
    uint32_t skipped_frames;   /* at the top of the kernel's stack, which are the tracer's own */
};

#endif
