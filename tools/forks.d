/*
 * forks - count new processes every second, by parent (needs root)
 *
 * Usage: dowse tool forks
 */
#pragma D option quiet

BEGIN
{
    printf("%7s %-16s %8s\n", "PID", "PARENT", "CHILDREN");
}

proc:::create
{
    @children[pid, execname] = count();
}

tick-1s,
END
{
    printa("%7d %-16s %@8d\n", @children);
    trunc(@children);
}
