/*
 * cpus - show which programs keep each CPU busy (needs root)
 *
 * Usage: dowse tool cpus [NAME]
 *
 * It samples each CPU 99 times a second, and leaves out idle time. With NAME, it shows only the
 * processes of that name.
 */
#pragma D option quiet
#pragma D option defaultargs

profile-99
/curthread->pid && ($$1 == "" || execname == $$1)/
{
    @samples[cpu, execname] = count();
}

END
{
    printf("%4s %-16s %10s\n", "CPU", "COMMAND", "SAMPLES");
    printa("%4d %-16s %@10d\n", @samples);
}
