/* See first.c. */
#include <fcntl.h>

#include "support.h"

struct context {
    int value;
    long padding;
};

static volatile int count = 50;

PROBED_STATIC int step(struct context *context)
{
    int descriptor = open("/nonexistent", O_RDONLY);

    return context->value + count + descriptor;
}

int first(void);

int main(void)
{
    first();
    step(&(struct context){22, 9});
    return 0;
}
