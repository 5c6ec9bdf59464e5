/*
 * inlined CALLS - times batches of calls of a function that is inlined into its loop, and prints
 * the nanoseconds a call of the quickest batch.
 */
#include <stdio.h>
#include <stdlib.h>

#include "support.h"

enum {
    BATCHES = 10
};

static volatile long sink;

static inline __attribute__((always_inline)) void step(long key, long serial)
{
    sink = key;
    sink = key * 3 + serial; /* the probed line */
}

int main(int argc, char **argv)
{
    long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    double best = 1e18;

    for (int batch = 0; batch < BATCHES; batch++) {
        double began = now();

        for (long i = 0; i < calls; i++)
            step(i & 15, i);

        double each = (now() - began) / (double)calls;

        best = each < best ? each : best;
    }
    printf("%.3f ns a call\n", best);
    return 0;
}
