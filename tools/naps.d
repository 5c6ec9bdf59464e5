/*
 * naps - print each sleep that a program asks for (needs root)
 *
 * Usage: dowse tool naps [NAME]
 *
 * It shows how long the sleep lasted, which a signal may have cut short. With NAME, it shows only
 * the processes of that name.
 */
#pragma D option quiet
#pragma D option defaultargs

BEGIN
{
    printf("%7s %-16s %14s\n", "PID", "COMMAND", "MILLISECONDS");
}

syscall::nanosleep:return,
syscall::clock_nanosleep:return
/$$1 == "" || execname == $$1/
{
    this->slept = (timestamp - entry->timestamp) / 1000;
    printf("%7d %-16s %10d.%03d\n", pid, execname, this->slept / 1000, this->slept % 1000);
}
