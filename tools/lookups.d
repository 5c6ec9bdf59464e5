/*
 * lookups - print each look-up of a host name, with its time (needs root)
 *
 * Usage: dowse tool lookups
 *
 * It sees the programs that ask the C library. A result other than 0 is one of getaddrinfo's EAI_
 * codes. With -c or -p it shows only those processes, and needs no root.
 */
#pragma D option quiet

BEGIN
{
    printf("%7s %-16s %12s %6s  %s\n", "PID", "COMMAND", "MICROSECONDS", "RESULT", "NAME");
}

pid*:libc:getaddrinfo:return,
pid*:libc.so.6:gethostbyname:return,
pid*:libc:gethostbyname2:return
/entry->arg0/
{
    printf("%7d %-16s %12d %6d  %s\n", pid, execname, (timestamp - entry->timestamp) / 1000,
        probefunc == "getaddrinfo" ? (int)arg1 : arg1 ? 0 : -2, copyinstr(entry->arg0));
}
