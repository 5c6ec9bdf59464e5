/*
 * latency - show how long the calls of a function take
 *
 * Usage: dowse tool latency -c COMMAND | -p PID [FUNCTION [MODULE]]
 *
 * Both are globs. Times are nanoseconds by the clock, so they include callees and waiting.
 */
#pragma D option quiet
#pragma D option defaultargs

pid$target:$$2:$$1:return
{
    this->elapsed = timestamp - entry->timestamp;
    @nanoseconds[probefunc] = quantize(this->elapsed);
    @percentiles[probefunc] = percentiles(this->elapsed);
}
