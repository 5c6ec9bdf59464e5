/*
 * locks - show the waits for the kernel's locks (needs root)
 *
 * Usage: dowse tool locks [STACKS]
 *
 * Each of the top STACKS (10) has the kind of wait and the kernel stack that waited, and is
 * followed by the total nanoseconds.
 */
#pragma D option quiet
#pragma D option defaultargs

lockstat:::adaptive-spin,
lockstat:::adaptive-block,
lockstat:::spin-spin,
lockstat:::rw-spin,
lockstat:::rw-block
{
    @nanoseconds[probename, stack(12)] = sum(arg1);
}

END
{
    trunc(@nanoseconds, $1 ? $1 : 10);
}
