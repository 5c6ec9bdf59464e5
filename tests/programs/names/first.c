/* With second.c: two files that mean different things by the same names. */
#include "support.h"

struct context {
    long padding;
    int value;
};
enum result {
    OK,
    EBUSY
};
typedef struct {
    long padding;
    int cpu_id;
} cpuinfo_t;

static volatile int count = 1;

PROBED_STATIC enum result step(struct context *context, cpuinfo_t *cpu)
{
    return context->value + cpu->cpu_id + count ? EBUSY : OK;
}

int first(void)
{
    return step(&(struct context){9, 11}, &(cpuinfo_t){1, 5});
}
