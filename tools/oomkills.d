/*
 * oomkills - print each process that is killed for want of memory (needs root)
 *
 * Usage: dowse tool oomkills
 *
 * It also names the process whose allocation failed, and the limit: that of a cgroup, or else all
 * of the system's memory and swap.
 */
#pragma D option quiet

fbt::oom_kill_process:entry
{
    printf("%s  killed %s (pid %d) when %s (pid %d) in %s reached the %s limit of %d KiB\n",
        strftime("%T", walltimestamp), stringof(args->oc->chosen->comm), args->oc->chosen->tgid,
        execname, pid, cgrouppath, args->oc->memcg ? "cgroup's" : "system's",
        args->oc->totalpages * 4);
}
