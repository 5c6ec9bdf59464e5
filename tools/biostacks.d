/*
 * biostacks - show the kernel stacks that issue block I/O (needs root)
 *
 * Usage: dowse tool biostacks [STACKS]
 *
 * Each of the top STACKS (10) is followed by the number of its I/Os.
 */
#pragma D option quiet
#pragma D option defaultargs

io:::start
{
    @ios[execname, args[1]->dev_statname, stack()] = count();
}

END
{
    trunc(@ios, $1 ? $1 : 10);
}
