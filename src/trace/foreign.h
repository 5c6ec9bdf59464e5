/*
 * foreign.h - other tracers' kinds of event as classes of a trace: their probes' names, their
 * payloads, and the fields that say which thread fired them.
 */
#ifndef DOWSE_TRACE_FOREIGN_H
#define DOWSE_TRACE_FOREIGN_H

#include "trace/shape.h"

enum identity {
    IDENTITY_PID,
    IDENTITY_TID,
    IDENTITY_CPU,
    IDENTITY_EXECNAME,
    IDENTITY_COUNT
};

/* The entries of a trace's environment that give an identity for all of its events. */
#define IDENTITY_ENTRIES "vpid", "vtid", "cpu_id", "procname"

#define FOREIGN_NO_MEMBER SIZE_MAX

struct foreign_description {
    const char *title;
    const char *host;     /* may be NULL */
    struct shape members; /* a struct of the event's fields, and then of its contexts */
    size_t numbered;      /* how many of the members are the event's fields */
    unsigned contexts;    /* those known without a member: the time, and the environment's */

    /* Set only for dowse's own events, when they come by way of Babeltrace. */
    const void *family;
    int64_t clock_offset;
};

struct foreign_class {
    struct trace_class base;
    struct shape members;
    size_t identities[IDENTITY_COUNT]; /* the member that gives each, or FOREIGN_NO_MEMBER */
};

static inline unsigned identity_context(enum identity identity)
{
    return (unsigned)TRACE_PID << identity;
}

/*
 * Adds a class to the trace, or finds an equal one that it has. What the description points at
 * lives as long as the trace. Returns NULL without memory.
 */
struct foreign_class *foreign_declare(struct trace *trace,
                                      const struct foreign_description *description);

/* False for a context that says who fired the event, which is shown beside the event's time. */
static inline bool foreign_shows(const struct foreign_class *class, size_t member)
{
    for (size_t i = 0; member >= class->base.numbered && i < IDENTITY_COUNT; i++)
        if (class->identities[i] == member)
            return false;
    return true;
}

#endif
