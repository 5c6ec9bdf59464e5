/*
 * event_text.h - prints a trace's events, one a line, with every field.
 */
#ifndef DOWSE_OUTPUT_TEXT_EVENT_TEXT_H
#define DOWSE_OUTPUT_TEXT_EVENT_TEXT_H

#include "base/text.h"
#include "trace/trace.h"

enum {
    EVENT_TEXT_THREADS = 64
};

struct class_text {
    struct text title;
    struct text labels; /* what goes before each field, if all are integers */
    VECTOR(size_t) label_sizes;
};

struct thread_text {
    struct trace_event event;
    struct text execname;
    struct text text;
};

/* Zero it, then set `out`. Runs of events share their second, class and thread, so it keeps those.
 */
struct event_text {
    struct text *out;
    bool needs_comma;
    struct text line; /* one that needs escaping */

    int64_t second;
    struct text date;
    struct thread_text threads[EVENT_TEXT_THREADS]; /* by CPU */
    VECTOR(struct class_text) classes;
};

/* Prints the event that the source stands at. */
void event_text_print(struct event_text *printer, struct trace_source *source);

void event_text_release(struct event_text *printer);

#endif
