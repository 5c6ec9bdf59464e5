/*
 * signals - print each signal that is sent (needs root)
 *
 * Usage: dowse tool signals
 *
 * The sender of a signal that the kernel raises, such as SIGALRM, is whichever thread was running.
 */
#pragma D option quiet

BEGIN
{
    printf("%7s %-16s %6s %7s %s\n", "PID", "SENDER", "SIGNAL", "TO PID", "RECEIVER");
}

proc:::signal-send,
proc:::signal-discard
{
    printf("%7d %-16s %6d %7d %s%s\n", pid, execname, args[2], args[1]->pr_pid, args[1]->pr_fname,
        probename == "signal-discard" ? " (ignored)" : "");
}
