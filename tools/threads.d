/*
 * threads - print each new thread (needs root)
 *
 * Usage: dowse tool threads [NAME]
 *
 * The stack is that of the thread that creates it. With NAME, it shows only the processes of that
 * name.
 */
#pragma D option quiet
#pragma D option defaultargs

proc:::lwp-create
/args[0]->pr_lwpid != args[1]->pr_pid && ($$1 == "" || execname == $$1)/
{
    printf("%s (pid %d) creates thread %d", execname, pid, args[0]->pr_lwpid);
    ustack(6);
}
