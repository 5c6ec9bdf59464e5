/*
 * cpuflame - draw a flame graph of what the CPUs are doing (needs root)
 *
 * Usage: dowse tool cpuflame -o FILE.svg [NAME]
 *
 * With NAME, it samples only the processes of that name. The rate avoids lockstep with timers.
 */
#pragma D option quiet
#pragma D option defaultargs
#pragma D option oformat=flamegraph

profile-997
/pid && ($$1 == "" || execname == $$1)/
{
    @samples[execname, stack(100), jstack()] = count();
}
