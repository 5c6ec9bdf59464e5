/* With -O2 `hook` is one byte, and the last function before _fini. */
__attribute__((noipa)) void hook(long value)
{
    (void)value;
}

int main(void)
{
    for (long i = 0; i < 10; i++)
        hook(i);
    return 0;
}
