/*
 * Events whose formats nothing can evaluate.
 */
#define TRACE_SYSTEM odd
#include <dowse/tracepoint.h>

DECLARE_EVENT_CLASS(number, TP_PROTO(int n), TP_ARGS(n), TP_STRUCT__entry(__field(int, n)),
                    TP_fast_assign(__entry->n = n), TP_printk("%d", 1 / __entry->n));

DEFINE_EVENT(number, division, TP_PROTO(int n), TP_ARGS(n));
DEFINE_EVENT_PRINT(number, conversion, TP_PROTO(int n), TP_ARGS(n), TP_printk("%n", &__entry->n));
DEFINE_EVENT_PRINT(number, arguments, TP_PROTO(int n), TP_ARGS(n),
                   TP_printk("%d %s", __builtin_popcount(__entry->n)));

static volatile int zero;

int main(void)
{
    for (int i = 0; i < 3; i++) {
        trace_division(zero);
        trace_conversion(0);
        trace_arguments(0);
    }
    return 0;
}
