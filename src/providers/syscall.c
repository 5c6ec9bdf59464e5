/*
 * syscall.c - syscall:vmlinux:NAME:entry and :return, and syscall32 for the calls of 32-bit
 * programs, which have other numbers, names and structs.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "arch/arch.h"
#include "providers/kernel/offer.h"
#include "providers/kernel/tracepoint.h"
#include "providers/pattern.h"

struct system_call {
    const char *name;
    uint32_t number;
};

/* A list that ends in a call with no name. */
struct convention {
    const char *provider;
    enum kernel_source source;
    const struct system_call *calls;
};

#define SYSTEM_CALL(name, number) {#name, number},

/* These may be newer than the C library's headers. Every convention numbers them alike. */
#define NEWER_CALLS                                                                          \
    {"cachestat", 451}, {"fchmodat2", 452}, {"map_shadow_stack", 453}, {"futex_wake", 454},  \
        {"futex_wait", 455}, {"futex_requeue", 456}, {"statmount", 457}, {"listmount", 458}, \
        {"lsm_get_self_attr", 459}, {"lsm_set_self_attr", 460}, {"lsm_list_modules", 461},   \
        {"mseal", 462}, {"setxattrat", 463}, {"getxattrat", 464}, {"listxattrat", 465},      \
        {"removexattrat", 466}, {"open_tree_attr", 467}, {"file_getattr", 468},              \
        {"file_setattr", 469},

static const struct system_call native_calls[] = {
#include "system_calls.h"
    NEWER_CALLS{0}};

static const struct system_call calls_of_32_bits[] = {
#if ARCH_HAS_32_BIT_CALLS
#include "system_calls_32.h"
    NEWER_CALLS
#endif
    {0}};

static const struct convention native = {"syscall", KERNEL_SYSTEM_CALL, native_calls};
static const struct convention of_32_bits = {"syscall32", KERNEL_SYSTEM_CALL_32, calls_of_32_bits};

/* What the kernel's own source calls some of them. */
static const char *const inner_names[][2] = {
    {"stat", "newstat"},   {"lstat", "newlstat"},      {"fstat", "newfstat"},
    {"uname", "newuname"}, {"sendfile", "sendfile64"}, {"umount2", "umount"},
};

static const char *inner_name(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(inner_names); i++)
        if (strcmp(name, inner_names[i][0]) == 0)
            return inner_names[i][1];
    return name;
}

/* The kernel describes a call's parameters in the format of a tracepoint, after its number. */
static int build_signature(const struct probe *probe, struct signature *out, struct error *err)
{
    struct type_member parameters[ARGUMENT_REGISTERS] = {0};
    const struct tracepoint *tracepoint;
    size_t count = 0;
    char name[NAME_MAX];

    if (probe->in_kernel.source == KERNEL_SYSTEM_CALL_32) {
        out->absence = "the kernel does not describe 32-bit calls";
        return offer_call(probe, parameters, 0, type_basic(BASIC_LONG), out, err);
    }
    snprintf(name, sizeof(name), "sys_enter_%s", inner_name(probe->function));

    int rc = tracepoint_find(probe->in_kernel.kernel, SYSTEM_CALL_EVENTS, name, &tracepoint, err);

    if (rc == -ENOMEM)
        return rc;
    if (rc < 0)
        out->absence = rc == -ENOENT ? "this kernel does not describe the call"
                                     : "only root can read their description in tracefs";
    for (; rc == 0 && count < ARGUMENT_REGISTERS && count + 1 < tracepoint->signature.named_count;
         count++) {
        parameters[count].name = tracepoint->signature.named[count + 1].name;
        parameters[count].type = tracepoint->signature.named[count + 1].type;
    }
    return offer_call(probe, parameters, count, type_basic(BASIC_LONG), out, err);
}

static int describe(const struct probe *probe, const struct signature **out, struct error *err)
{
    return offer_signature(probe, probe, build_signature, out, err);
}

/* Two end the thread, and the others replace its registers, the call's number among them. */
static bool returns(const struct system_call *call)
{
    return strcmp(call->name, "exit") != 0 && strcmp(call->name, "exit_group") != 0 &&
           !strstr(call->name, "sigreturn");
}

static int match_calls(const struct convention *convention, struct search *search)
{
    const struct system_call *calls = convention->calls;
    const struct probe_description *description = search->description;
    struct probe probe = offer_model(search, convention->provider, convention->source, describe);
    uint32_t next_number = 0;
    int rc = 0;

    if (!offer_names_boundary(description->name) || !offer_is_due(search, convention->provider))
        return 0;
    for (size_t i = 0; rc >= 0 && calls[i].name; i++) {
        if (calls[i].number < next_number)
            continue;
        next_number = calls[i].number + 1;
        probe.function = calls[i].name;
        probe.in_kernel.number = calls[i].number;
        rc = offer_boundaries(search, &probe, returns(&calls[i]));
    }
    return rc;
}

static const char *explain_calls(const struct convention *convention,
                                 struct explanation *explanation)
{
    const struct system_call *calls = convention->calls;
    const struct probe_description *description = explanation->description;
    struct suggestions near = {.wanted = description->function};

    if (!offer_explains(explanation, convention->provider))
        return NULL;
    if (!offer_names_boundary(description->name)) {
        text_puts(explanation->out, "a system call's probes are entry and return, as in "
                                    "syscall::read:entry");
        return "D_PDESC_ZERO";
    }
    for (size_t i = 0; calls[i].name; i++) {
        if (pattern_matches(description->function, calls[i].name)) {
            if (!returns(&calls[i]))
                text_printf(explanation->out, "%s does not return", calls[i].name);
            return "D_PDESC_ZERO";
        }
        suggestions_offer(&near, calls[i].name);
    }
    text_printf(explanation->out, "no system call is named %s", description->function);
    suggestions_print(&near, explanation->out);
    return "D_PDESC_ZERO";
}

static int match(struct search *search)
{
    return match_calls(&native, search);
}

static const char *explain(struct explanation *explanation)
{
    return explain_calls(&native, explanation);
}

/* A clause for write:entry may use args[], which these lack. A listing has them all. */
static int match_32(struct search *search)
{
    const struct probe_description *wanted = search->description;

    if (!*wanted->provider && (*wanted->module || *wanted->function || *wanted->name))
        return 0;
    return match_calls(&of_32_bits, search);
}

static const char *explain_32(struct explanation *explanation)
{
    return explain_calls(&of_32_bits, explanation);
}

const struct provider syscall_provider = {.match = match, .explain = explain};
const struct provider syscall32_provider = {.match = match_32, .explain = explain_32};
