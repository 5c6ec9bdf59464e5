/*
 * probe.h - one place where a clause can run.
 */
#ifndef DOWSE_PROVIDERS_PROBE_H
#define DOWSE_PROVIDERS_PROBE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "providers/attachment.h"

struct error;
struct kernel;
struct object;
struct signature;
struct space;
struct stable_probe;

enum probe_kind {
    PROBE_BEGIN,
    PROBE_END,
    PROBE_ERROR,
    PROBE_TICK,
    PROBE_ENTRY,
    PROBE_RETURN,
    PROBE_POINT, /* at one instruction: a USDT probe, or an offset in a function */
};

enum {
    PROBE_ID_BEGIN = 1,
    PROBE_ID_END,
    PROBE_ID_ERROR
};

/* A site at which the program expects a tracer: a USDT probe's, or a TRACE_EVENT's. */
struct probe_point {
    uint64_t semaphore; /* of a 16-bit count of tracers, or 0 */
};

/* How the kernel engine reaches a probe of the kernel's own. */
enum kernel_source {
    KERNEL_NONE,
    KERNEL_SYSTEM_CALL,
    KERNEL_SYSTEM_CALL_32,
    KERNEL_TRACEPOINT,
    KERNEL_FUNCTION,
    KERNEL_TIMER,
    KERNEL_RULES,
    KERNEL_SOURCE_COUNT
};

struct kernel_probe {
    enum kernel_source source;
    uint32_t number; /* of a system call */
    struct kernel *kernel;
    const struct stable_probe *stable; /* RULES */
};

/*
 * What users call one probe may have several sites: a function's clones and inlined copies, the
 * places of a source line, the uses of a USDT marker. Each site keeps its values in places of its
 * own, so each is a struct probe with its own id and signature, and all have the same names.
 */
struct probe {
    uint32_t id; /* from 1, with no gaps */
    enum probe_kind kind;
    const char *provider;
    const char *module;
    const char *function;
    const char *name;
    int64_t period;              /* TICK and KERNEL_TIMER: nanoseconds */
    struct attachment_ways ways; /* its provider's; the catalog fills them in */
    struct kernel_probe in_kernel;
    const struct probe *first_site; /* NULL in the first itself */
    const struct probe *next_site;

    /*
     * Its typed arguments. A provider sets `signature` if it knows them already, or else
     * `describe`, which is called only when they are needed. It must give the same answer each
     * time, and one that outlives the script.
     */
    const struct signature *signature;
    int (*describe)(const struct probe *probe, const struct signature **out, struct error *err);
    bool moves_arguments; /* the signature may say where argN is, so a clause that reads one asks */

    /* Likewise, for the variables in scope, which are the signature's `named`. May be NULL. */
    int (*describe_locals)(const struct probe *probe, const struct signature **out,
                           struct error *err);
    const void *source; /* what the provider knows of the site, for those two */
    uint32_t turn;      /* of the probes at one instruction, the lowest fires first */
    bool is_inlined;    /* an entry of an inlined copy, which is a PROBE_POINT */
    const char *caveat; /* to tell a user who enables it; or NULL */

    /* A probe in a process. One name may stand for several functions. */
    struct space *space;
    const struct object *object;
    const uint64_t *addresses;
    size_t address_count;             /* 0 for an IFUNC whose implementation cannot be found */
    const struct probe_point *points; /* one for each address; or NULL */
    bool is_event; /* a TRACE_EVENT: each address is a row of slots; see <dowse/tracepoint/layout.h>
                    */
};

/* Whether dowse fires it, in its own thread. */
static inline bool probe_is_dowses_own(const struct probe *probe)
{
    return probe->kind == PROBE_BEGIN || probe->kind == PROBE_END || probe->kind == PROBE_TICK;
}

/* The id that users see. */
static inline uint32_t probe_listed_id(const struct probe *probe)
{
    return (probe->first_site ? probe->first_site : probe)->id;
}

/* Each part is a glob; an empty one matches anything. */
struct probe_description {
    const char *provider;
    const char *module;
    const char *function;
    const char *name;
};

#endif
