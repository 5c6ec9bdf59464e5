/*
 * rule_code.h - emits the code that tests a rule, and that fetches its probe's arguments.
 */
#ifndef DOWSE_ENGINE_KERNEL_RULE_CODE_H
#define DOWSE_ENGINE_KERNEL_RULE_CODE_H

#include "codegen/bpf/site.h"
#include "providers/kernel/rule.h"

/* A rule, as it applies to the running kernel. */
struct translation {
    const struct probe *probe;
    const struct rule *rule;
    struct kernel *kernel;
    uint64_t word_count; /* of the tracepoint or the function */
    bool is_unfit;       /* the rule needs a word or a member that this kernel lacks */
};

/* Gives the site its emitters and their context. Returns false if the rule is unfit. */
bool rule_fill_site(struct translation *translation, struct ebpf_site *site);

#endif
