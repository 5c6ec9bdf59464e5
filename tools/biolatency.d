/*
 * biolatency - show how long block devices take over their I/O (needs root)
 *
 * Usage: dowse tool biolatency
 *
 * Times are microseconds, from an I/O's issue to its completion, by device and direction. They
 * include the wait in the kernel's queue.
 */
#pragma D option quiet

inline string kind[int flags] =
    flags & B_READ ? "read" : flags & B_WRITE ? "write" : flags & B_FLUSH ? "flush" : "other";

io:::start
{
    issued[arg0] = timestamp;
}

io:::done
/issued[arg0]/
{
    @microseconds[args[1]->dev_statname, kind[args[0]->b_flags]] =
        quantize((timestamp - issued[arg0]) / 1000);
    issued[arg0] = 0;
}
