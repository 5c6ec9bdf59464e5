/* options: -q */
/* A later store, even in a later clause, decides how wide a variable with no declaration is. */
int declared;

BEGIN
{
    t = 0; self->t = 0; this->t = 0; by_key["a"] = 0;
    sum = 0; count = 2147483647; doubled = 1; huge = 0; mixed = -1;
    first = 0; second = 0; third = 0; fourth = 0; fifth = 0; sixth = 0;
    below = 0; address = 0;
    sequence = (uint32_t)1; later = (uint32_t)0xffffffff;
}

BEGIN
{
    big = 1ll << 40;
    t = big; self->t = big; this->t = big; by_key["a"] = big; declared = big + 1;
    printf("%d %d %d %d %d\n", t, self->t, this->t, by_key["a"], declared);

    for (i = 0; i < 6; i++) {
        sum = sum + 2000000000;
        doubled *= 1000;
        first = second; second = third; third = fourth; fourth = fifth; fifth = sixth; sixth = big;
    }
    count++;
    huge = (uint64_t)-1;
    printf("%d %d %d %d %d\n", sum, doubled, first, count, huge);

    printf("%d ", mixed < 0);
    mixed = (uint32_t)0xffffffff;
    printf("%d\n", mixed);

    /* What fits is shown as before, and variables that need no more room keep their arithmetic. */
    below--;
    address = (long)0xffffffff81000000;
    printf("%x %x %d\n", below, address, sequence - later);
    exit(0);
}
