/*
 * swapins - show who waits for pages to come back from swap (needs root)
 *
 * Usage: dowse tool swapins
 */
#pragma D option quiet

fbt::do_swap_page:return
/args[1] & VM_FAULT_MAJOR/
{
    @faults[pid, execname] = count();
    @microseconds[pid, execname] = sum((timestamp - entry->timestamp) / 1000);
}

END
{
    printf("%7s %-16s %10s %14s\n", "PID", "COMMAND", "FAULTS", "MICROSECONDS");
    printa("%7d %-16s %@10d %@14d\n", @faults, @microseconds);
}
