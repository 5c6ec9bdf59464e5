/* With -O1 `hook` is one byte, and the next function starts right after it. */
__attribute__((noipa)) void hook(long value)
{
    (void)value;
}

__attribute__((noipa)) long triple(long value)
{
    hook(value);
    return value * 3;
}

long (*volatile chosen)(long) = triple;

__attribute__((noipa)) long dispatch(long value)
{
    return chosen(value);
}

int main(int argc, char **argv)
{
    (void)argv;
    return triple(argc) + dispatch(argc + 1) != 9;
}
