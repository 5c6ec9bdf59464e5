/*
 * bios - print each block I/O, with its process, its file and its time (needs root)
 *
 * Usage: dowse tool bios [NAME]
 *
 * The process is the one that issued the I/O. For data that was written to the cache, that is
 * usually a kernel worker. With NAME, it shows only the processes of that name.
 */
#pragma D option quiet
#pragma D option defaultargs

inline string kind[int flags] =
    flags & B_READ ? "read" : flags & B_WRITE ? "write" : flags & B_FLUSH ? "flush" : "other";

struct issue {
    uint64_t time;
    pid_t pid;
    char command[16];
};

struct issue issued[uint64_t];
this struct issue issue;

BEGIN
{
    printf("%7s %-16s %-8s %-5s %12s %8s %12s  %s\n", "PID", "COMMAND", "DEVICE", "KIND", "SECTOR",
        "BYTES", "MICROSECONDS", "FILE");
}

io:::start
/$$1 == "" || execname == $$1/
{
    this->issue.time = timestamp;
    this->issue.pid = pid;
    this->issue.command = execname;
    issued[arg0] = this->issue;
}

io:::done
/(this->issue = issued[arg0]).time/
{
    issued[arg0] = 0;
    printf("%7d %-16s %-8s %-5s %12d %8d %12d  %s\n", this->issue.pid,
        stringof(this->issue.command), args[1]->dev_statname, kind[args[0]->b_flags],
        args[0]->b_blkno, args[0]->b_bcount, (timestamp - this->issue.time) / 1000,
        args[2]->fi_pathname);
}
