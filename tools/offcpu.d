/*
 * offcpu - show the stacks in which threads wait longest (needs root)
 *
 * Usage: dowse tool offcpu [NAME [STACKS]]
 *
 * With NAME, it shows only the processes of that name. Each of the top STACKS (10) is followed by
 * the microseconds that threads spent off the CPU there.
 */
#pragma D option quiet
#pragma D option defaultargs

sched:::off-cpu
/pid && ($$1 == "" || execname == $$1)/
{
    self->left = timestamp;
}

sched:::on-cpu
/self->left/
{
    @microseconds[execname, stack(), jstack()] = sum((timestamp - self->left) / 1000);
    self->left = 0;
}

END
{
    trunc(@microseconds, $2 ? $2 : 10);
}
