/*
 * runqlen - show how many threads are waiting for each CPU (needs root)
 *
 * Usage: dowse tool runqlen
 *
 * It samples each CPU 99 times a second. The thread that is running is not counted.
 */
#pragma D option quiet

profile-99
{
    this->runnable = curthread->se.cfs_rq->rq->nr_running;
    @waiting[cpu] = lquantize(this->runnable ? this->runnable - 1 : 0, 0, 64, 1);
}

END
{
    printa("CPU %d%@d\n", @waiting);
}
