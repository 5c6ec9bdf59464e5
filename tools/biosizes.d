/*
 * biosizes - show the sizes of each program's block I/O (needs root)
 *
 * Usage: dowse tool biosizes
 *
 * Sizes are bytes.
 */
#pragma D option quiet

io:::start
/args[0]->b_flags & (B_READ | B_WRITE)/
{
    @bytes[execname] = quantize(args[0]->b_bcount);
}
