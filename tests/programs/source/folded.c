/* gcc -O2 keeps one body for the first two functions. The last two are names of one function. */
static volatile long sink;

static __attribute__((noinline)) void on_read(long count)
{
    sink += count * 3;
}

static __attribute__((noinline)) void on_write(long count)
{
    sink += count * 3;
}

__attribute__((noipa)) void on_close(long count)
{
    sink -= count;
}

void on_end(long count) __attribute__((weak, alias("on_close")));

int main(int argc, char **argv)
{
    (void)argv;
    on_read(argc);
    on_write(argc);
    on_close(argc);
    return 0;
}
