/*
 * vfsrate - count reads, writes, opens and syncs every second (needs root)
 *
 * Usage: dowse tool vfsrate [NAME]
 *
 * With NAME, it shows only the processes of that name.
 */
#pragma D option quiet
#pragma D option defaultargs

BEGIN
{
    printf("%-8s %10s %10s %10s %10s\n", "TIME", "READS", "WRITES", "OPENS", "SYNCS");
}

fbt::vfs_read:entry,
fbt::vfs_readv:entry,
fbt::vfs_write:entry,
fbt::vfs_writev:entry,
fbt::vfs_open:entry,
syscall::fsync:entry,
syscall::fdatasync:entry
/$$1 == "" || execname == $$1/
{
    @reads = sum(probefunc == "vfs_read" || probefunc == "vfs_readv");
    @writes = sum(probefunc == "vfs_write" || probefunc == "vfs_writev");
    @opens = sum(probefunc == "vfs_open");
    @syncs = sum(probeprov == "syscall");
}

tick-1s,
END
{
    @reads = sum(0); /* so that a quiet second has a line too */
    printf("%s ", strftime("%T", walltimestamp));
    printa("%@10d %@10d %@10d %@10d\n", @reads, @writes, @opens, @syncs);
    clear(@reads);
    clear(@writes);
    clear(@opens);
    clear(@syncs);
}
