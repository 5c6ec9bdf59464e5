/*
 * biotop - add up block I/O by process and file (needs root)
 *
 * Usage: dowse tool biotop
 *
 * The process is the one that issued the I/O. For data that was written to the cache, that is
 * usually a kernel worker.
 */
#pragma D option quiet

inline string kind[int flags] =
    flags & B_READ ? "read" : flags & B_WRITE ? "write" : flags & B_FLUSH ? "flush" : "other";

io:::start
{
    this->kind = kind[args[0]->b_flags];
    this->file = args[2]->fi_pathname;
    @bytes[pid, execname, args[1]->dev_statname, this->kind, this->file] = sum(args[0]->b_bcount);
    @count[pid, execname, args[1]->dev_statname, this->kind, this->file] = count();
}

END
{
    printf("%14s %8s %7s %-16s %-8s %-5s %s\n", "BYTES", "I/OS", "PID", "COMMAND", "DEVICE", "KIND",
        "FILE");
    printa("%@14d %@8d %7d %-16s %-8s %-5s %s\n", @bytes, @count);
}
