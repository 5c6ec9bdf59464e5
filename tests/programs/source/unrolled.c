/* gcc -O3 writes out all four turns of the loop, but describes only one inlined copy. */
static volatile long sink;

static inline long step(long value)
{
    sink += value; /* LINE:body */
    return value + 1;
}

int main(int argc, char **argv)
{
    long value = argc;

    (void)argv;
    for (int i = 0; i < 4; i++)
        value = step(value); /* LINE:call */
    return value == 0;
}
