/* options: -q */
/* A variable with no declaration has room for all that is stored in it. */
BEGIN
/later == 0/
{
    later = 5;
    narrow = (short)1; narrow = 0x12345;
    counted++; summed += 1ll << 40;
    printf("%d %x %d %d\n", later, narrow, sizeof(counted), summed);
    exit(0);
}
