/*
 * pylatency - show how long the calls of each Python function take
 *
 * Usage: dowse tool pylatency -c COMMAND | -p PID [FUNCTION]
 *
 * It needs a Python with USDT probes, such as Debian's. Times are nanoseconds by the clock, so they
 * include callees and waiting. A generator is timed from each resumption to the next yield.
 */
#pragma D option quiet
#pragma D option defaultargs

python$target:::function-entry
{
    self->started[++self->depth] = timestamp;
}

python$target:::function-return
/self->depth/
{
    this->elapsed = timestamp - self->started[self->depth];
    this->name = copyinstr(arg1);
    self->started[self->depth--] = 0;
    if ($$1 == "" || this->name == $$1)
        @nanoseconds[basename(copyinstr(arg0)), this->name] = percentiles(this->elapsed);
}
