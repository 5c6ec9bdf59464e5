/*
 * allocs - show the sizes of allocations, and the stacks that ask for the most bytes
 *
 * Usage: dowse tool allocs -c COMMAND | -p PID [STACKS]
 *
 * STACKS is how many to show: 10, or with -x oformat=flamegraph, give a large number.
 */
#pragma D option quiet
#pragma D option defaultargs
#pragma D option zdefs

pid$target::malloc:entry,
pid$target::calloc:entry,
pid$target::realloc:entry,
pid$target::aligned_alloc:entry,
pid$target::memalign:entry,
pid$target::posix_memalign:entry
{
    /* One of these may call another, and only the outer call is the program's. */
    if (self->depth++ == 0) {
        this->size = probefunc == "malloc" ? arg0 :
                     probefunc == "calloc" ? arg0 * arg1 :
                     probefunc == "posix_memalign" ? arg2 : arg1;
        @sizes["bytes in one allocation"] = quantize(this->size);
        @bytes[jstack()] = sum(this->size);
    }
}

pid$target::malloc:return,
pid$target::calloc:return,
pid$target::realloc:return,
pid$target::aligned_alloc:return,
pid$target::memalign:return,
pid$target::posix_memalign:return
/self->depth/
{
    self->depth--;
}

END
{
    trunc(@bytes, $1 ? $1 : 10);
}
