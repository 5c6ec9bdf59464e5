/*
 * loads - print the load averages every second (needs root)
 *
 * Usage: dowse tool loads
 *
 * They are the kernel's averages over 1, 5 and 15 minutes, with one more digit than uptime shows.
 */
#pragma D option quiet

/* The kernel keeps them in units of 1/2048. */
inline int thousandths[int period] = `avenrun[period] * 1000 / 2048;

BEGIN,
tick-1s
{
    printf("%s  %d.%03d  %d.%03d  %d.%03d\n", strftime("%T", walltimestamp),
        thousandths[0] / 1000, thousandths[0] % 1000, thousandths[1] / 1000, thousandths[1] % 1000,
        thousandths[2] / 1000, thousandths[2] % 1000);
}
