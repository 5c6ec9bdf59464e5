/*
 * writeback - print each time that the kernel writes cached data back, and why (needs root)
 *
 * Usage: dowse tool writeback
 */
#pragma D option quiet

BEGIN
{
    printf("%-8s %-12s %8s %12s  %s\n", "TIME", "DEVICE", "PAGES", "MICROSECONDS", "REASON");
}

sdt:writeback::writeback_start
{
    self->started = timestamp;
    self->quota = args->nr_pages;
}

sdt:writeback::writeback_written
/self->started && self->quota != args->nr_pages/
{
    printf("%s %-12s %8d %12d  %s\n", strftime("%T", walltimestamp), args->name,
        self->quota - args->nr_pages, (timestamp - self->started) / 1000,
        tolower(substr(stringof((enum wb_reason)args->reason), strlen("WB_REASON_"))));
}

sdt:writeback::writeback_written
{
    self->started = self->quota = 0;
}
