/*
 * rule.h - defines one of DTrace's stable probes in terms of the kernel's own events.
 *
 * A stable provider is a table of these. The kernel engine turns each rule into a program.
 */
#ifndef DOWSE_PROVIDERS_KERNEL_RULE_H
#define DOWSE_PROVIDERS_KERNEL_RULE_H

#include "arch/arch.h"
#include "providers/provider.h"

enum {
    RULE_CHOICES = 8,
    RULE_TESTS = 4,
    RULE_ARGUMENTS = 8,
    RULE_32_BIT_CALL = 1 << 16,
};

enum rule_base {
    RULE_NOTHING, /* ends a list */
    RULE_CONSTANT,
    RULE_WORD,   /* an argument of the tracepoint or the function */
    RULE_RESULT, /* of the function */
    RULE_TASK,   /* the current thread's struct task_struct */
    RULE_ITEM,   /* of the rule's list, or the wait that it ends */
};

enum rule_conversion {
    RULE_AS_IS,
    RULE_NEGATED,
    RULE_LOW_HALF,
    RULE_SIGNED_LOW_HALF,
    RULE_CALL_NUMBER, /* adds RULE_32_BIT_CALL if the current system call is one */
    RULE_EXIT_REASON, /* from a wait status to CLD_EXITED, CLD_KILLED or CLD_DUMPED */
    RULE_BIO_END,     /* from a bio to the bytes of word 0, a request, up to the bio's end */
};

struct rule_value {
    enum rule_base base;
    int32_t number; /* the constant, or the word's index */
    /*
     * NULL, or steps from the base, with spaces between. What cannot be read gives 0.
     *
     *     task_struct.thread_info.cpu           a member of the struct that the value points at
     *     sk_buff.head+sk_buff.network_header   the sum of two
     *     @13                                   the byte at that offset
     *     &255, >8                              the value under a mask, or shifted right
     */
    const char *path;
    enum rule_conversion conversion;
};

/* clang-format off */
#define CONSTANT(value) {RULE_CONSTANT, value, NULL, RULE_AS_IS}
#define WORD(index) {RULE_WORD, index, NULL, RULE_AS_IS}
#define MEMBER(index, path) {RULE_WORD, index, path, RULE_AS_IS}
#define RESULT(path) {RULE_RESULT, 0, path, RULE_AS_IS}
#define ITEM(path) {RULE_ITEM, 0, path, RULE_AS_IS}
#define WAIT_TIME ITEM(">8")
#define WAIT_DETAIL ITEM("&255")
#define CURRENT_TASK {RULE_TASK, 0, NULL, RULE_AS_IS}
/* The system call at sys_enter and at sys_exit, and the x86 number of a 32-bit one. */
#define ENTERED_CALL {RULE_WORD, 1, NULL, RULE_CALL_NUMBER}
#define RETURNING_CALL {RULE_WORD, 0, "pt_regs." ARCH_KERNEL_CALL_NUMBER, RULE_CALL_NUMBER}
#define CALL_32(number) CONSTANT(RULE_32_BIT_CALL + (number))
#define OWN(member) {RULE_TASK, 0, "task_struct." member, RULE_AS_IS}
/* clang-format on */

enum rule_relation {
    RULE_IS,
    RULE_IS_NOT,
    RULE_IS_BELOW, /* signed */
    RULE_IS_AT_LEAST,
};

/* It passes if the relation holds for any of the choices. */
struct rule_test {
    struct rule_value value;
    enum rule_relation relation;
    struct rule_value choices[RULE_CHOICES];
};

/* A thread's wait is for word 0. Its detail is word 1 at the beginning: see runtime/bpf/notes.c. */
enum rule_wait {
    RULE_NO_WAIT,
    RULE_BEGINS_WAIT, /* and does not fire the probe */
    RULE_ENDS_WAIT,   /* and fires it only if one has begun */
};

/* The probe fires at each event that passes all the tests. */
struct rule {
    const char *tracepoint;
    const char *function; /* instead; a compiler may have given its name a suffix */
    bool is_return;       /* of the function; the words are still its arguments */
    bool is_fallback;     /* for a kernel that lacks what the rules before it need */
    bool is_optional; /* a kernel that lacks it has no such events, or has them by another rule */
    enum rule_wait wait;
    struct rule_value first_item; /* of a list, for each of whose items the rule is applied */
    const char *next_item;        /* a path */
    struct rule_test tests[RULE_TESTS];
    struct rule_value arguments[RULE_ARGUMENTS];
};

struct stable_argument {
    const char *type;       /* of argN; NULL ends the list */
    const char *translated; /* of args[N], if that differs */
};

struct stable_probe {
    const char *name;
    struct stable_argument arguments[RULE_ARGUMENTS];
    const struct rule *rules; /* made with RULES */
    bool is_in_locking_code;
};

#define RULES(...) ((const struct rule[]){__VA_ARGS__, {0}})

/* A provider's two operations, for a table that ends in a probe with no name. */
int stable_match(struct search *search, const char *provider, const struct stable_probe *probes);
const char *stable_explain(struct explanation *explanation, const char *provider,
                           const struct stable_probe *probes);

#define STABLE_PROVIDER(name, probes)                           \
    static int match(struct search *search)                     \
    {                                                           \
        return stable_match(search, #name, probes);             \
    }                                                           \
    static const char *explain(struct explanation *explanation) \
    {                                                           \
        return stable_explain(explanation, #name, probes);      \
    }                                                           \
    const struct provider name##_provider = {.match = match, .explain = explain}

/* clang-format off */
#define THREAD_ARGUMENT {"struct task_struct *", "lwpsinfo_t *"}
#define PROCESS_ARGUMENT {"struct task_struct *", "psinfo_t *"}
#define INT_ARGUMENT {"int", NULL}
/* clang-format on */

#endif
