/*
 * flushes - print each request that a device write out its cache (needs root)
 *
 * Usage: dowse tool flushes
 *
 * It shows them at every layer, such as a RAID array and then each of its disks.
 */
#pragma D option quiet

BEGIN
{
    printf("%-8s %7s %-16s %s\n", "TIME", "PID", "COMMAND", "DEVICE");
}

/* An F that starts the flags is a flush, as in FWS; a later one is a write that skips the cache. */
sdt:block::block_bio_queue
/args->rwbs[0] == 'F'/
{
    printf("%s %7d %-16s %d:%d\n", strftime("%T", walltimestamp), pid, execname,
        getmajor(args->dev), getminor(args->dev));
}
