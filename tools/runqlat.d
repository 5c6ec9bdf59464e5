/*
 * runqlat - show how long runnable threads wait for a CPU (needs root)
 *
 * Usage: dowse tool runqlat [NAME]
 *
 * Times are microseconds, from a thread's wake-up or preemption until it runs. With NAME, it shows
 * only the threads of that name.
 */
#pragma D option quiet
#pragma D option defaultargs

sdt:sched::sched_wakeup,
sdt:sched::sched_wakeup_new
/$$1 == "" || args->comm == $$1/
{
    runnable[args->pid] = timestamp;
}

/* The low bits of the state are all 0 for a thread that could have gone on running. */
sdt:sched::sched_switch
/args->prev_pid && ($$1 == "" || args->prev_comm == $$1)/
{
    runnable[args->prev_pid] = args->prev_state & 0xff ? 0 : timestamp;
}

sdt:sched::sched_switch
/runnable[args->next_pid]/
{
    @microseconds = quantize((timestamp - runnable[args->next_pid]) / 1000);
    runnable[args->next_pid] = 0;
}
