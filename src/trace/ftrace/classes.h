/*
 * classes.h - the kernel's tracepoints in a trace-cmd file, as classes of a trace. Each has the
 * name that it has live, sdt:SYSTEM::NAME.
 */
#ifndef DOWSE_TRACE_FTRACE_CLASSES_H
#define DOWSE_TRACE_FTRACE_CLASSES_H

#include <traceevent/event-parse.h>

#include "trace/foreign.h"

struct ftrace_class {
    struct foreign_class *declared;
    struct tep_event *event;
    struct tep_format_field **fields; /* one for each member of the class */
};

/* Declares the event in the trace. Returns NULL without memory. */
struct ftrace_class *ftrace_declare(struct trace *trace, struct tep_event *event);

/* Whether all the fields lie within the record. The functions below need that. */
bool ftrace_fits(const struct ftrace_class *class, const struct tep_record *record);

/* Shows one member. */
void ftrace_view(const struct ftrace_class *class, size_t member, const struct tep_record *record,
                 trace_visitor *visit, void *context);

#endif
