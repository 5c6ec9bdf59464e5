/*
 * syncs - print each call that forces data to disk (needs root)
 *
 * Usage: dowse tool syncs [NAME]
 *
 * With NAME, it shows only the processes of that name.
 */
#pragma D option quiet
#pragma D option defaultargs

BEGIN
{
    printf("%7s %-16s %-16s %12s  %s\n", "PID", "COMMAND", "CALL", "MICROSECONDS", "FILE");
}

syscall::sync:return,
syscall::syncfs:return,
syscall::fsync:return,
syscall::fdatasync:return,
syscall::sync_file_range:return,
syscall::msync:return
/$$1 == "" || execname == $$1/
{
    printf("%7d %-16s %-16s %12d  %s\n", pid, execname, probefunc,
        (timestamp - entry->timestamp) / 1000,
        probefunc == "sync" || probefunc == "msync" ? "-" : fds[entry->arg0].fi_pathname);
}
