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
 * The emitters may be NULL. They may use labels, r0 to r5, r8, r9 and 32 bytes of stack; they must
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

    /*
     * For an event that fires once for each item of a list. These set r9 to the first item, and
     * move it to the next; 0 ends the list. The other emitters may then only read r9.
     */
    void (*first_item)(struct ebpf_code *code, void *context);
    void (*next_item)(struct ebpf_code *code, void *context);
    void *context;

    /* See runtime/bpf/parking.c. A site that resumes firings has no emitters. */
    uint32_t waiting_list; /* the number of the list; a thread has one firing on each at most */
    bool parks;
    bool resumes; /* its probes are indexed by their ids */

    /*
     * The event is in the kernel's locking code, so it may come while another firing on the CPU
     * holds a lock that a clause would take. It is then counted as missed.
     */
    bool runs_alone;
    bool is_in_any_process; /* its clauses' addresses are those of a space_of_file */
    uint32_t run_counts;    /* 0, or the offset of a word for each probe that counts its events */

    bool gives_ids; /* `describe` fills in ebpf_firing.ids, which saves a helper's call */
    enum ebpf_pairing pairing; /* an EBPF_ENTRY probe needs no clause of its own */
    uint32_t skipped_frames;   /* at the top of the kernel's stack, which are the tracer's own */
};

/* For emitters: calls a function of the runtime with r1 to r5. */
void ebpf_site_call(struct ebpf_code *code, const char *function);

#endif
