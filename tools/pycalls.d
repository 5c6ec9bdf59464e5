/*
 * pycalls - count the calls of each Python function
 *
 * Usage: dowse tool pycalls -c COMMAND | -p PID
 *
 * It needs a Python with USDT probes, such as Debian's. It counts returns, which slows Python
 * 3.11 less than entries would. A generator returns at each yield.
 */
#pragma D option quiet

python$target:::function-return
{
    @calls[copyinstr(arg1), copyinstr(arg0)] = count();
}

END
{
    printf("%12s  %-32s %s\n", "CALLS", "FUNCTION", "FILE");
    printa("%@12d  %-32s %s\n", @calls);
}
