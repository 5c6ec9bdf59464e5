/*
 * A tracepoint that has no event.
 */
#define TRACE_SYSTEM bare
#include <dowse/tracepoint.h>
#include <stdio.h>

DECLARE_TRACE(unused, TP_PROTO(void), TP_ARGS());
DECLARE_TRACE_CONDITION(step, TP_PROTO(int number, const char *name), TP_ARGS(number, name),
                        TP_CONDITION(number > 1));
DEFINE_TRACE(step, TP_PROTO(int number, const char *name), TP_ARGS(number, name));
EXPORT_TRACEPOINT_SYMBOL_GPL(step);

static void on_step(void *data, int number, const char *name)
{
    printf("%s %d %s\n", (const char *)data, number, name);
}

int main(void)
{
    static char word[] = "hooked";

    register_trace_step(on_step, word);
    trace_step(1, "one");
    trace_step(2, "two");
    return 0;
}
