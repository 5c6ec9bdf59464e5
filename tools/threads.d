/*
 * threads - print each new thread (needs root)
 *
 * Usage: dowse tool threads [NAME]
 *
 * A call of the C library's pthread_create() is shown with its stack; with -c or -p, only the
 * target's are. With NAME, it shows only the processes of that name.
 */
#pragma D option quiet
#pragma D option defaultargs
#pragma D option zdefs
#pragma D option engine=kernel

/* By the time of the system call, glibc's clone3() has no unwind table. */
pid*:libc:pthread_create:entry
/$$1 == "" || execname == $$1/
{
    printf("%s (pid %d) calls", execname, pid);
    ustack(6);
}

proc:::lwp-create
/args[0]->pr_lwpid != args[1]->pr_pid && ($$1 == "" || execname == $$1)/
{
    printf("%s (pid %d) creates thread %d\n", execname, pid, args[0]->pr_lwpid);
}
