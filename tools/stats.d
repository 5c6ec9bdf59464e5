/*
 * stats - print each file whose status is asked for (needs root)
 *
 * Usage: dowse tool stats [NAME]
 *
 * With NAME, it shows only the processes of that name. A negative result is an errno. An empty
 * path stands for a file that is already open.
 */
#pragma D option quiet
#pragma D option defaultargs

BEGIN
{
    printf("%7s %-16s %6s  %s\n", "PID", "COMMAND", "RESULT", "PATH");
}

syscall::stat:entry,
syscall::lstat:entry,
syscall::statfs:entry,
syscall::newfstatat:entry,
syscall::statx:entry
/$$1 == "" || execname == $$1/
{
    self->called = 1;
    self->path = "<bad address>";
    this->path = probefunc == "stat" || probefunc == "lstat" || probefunc == "statfs" ? arg0 : arg1;
    self->path = this->path ? copyinstr(this->path) : "<null>";
}

syscall::stat:return,
syscall::lstat:return,
syscall::statfs:return,
syscall::newfstatat:return,
syscall::statx:return
/self->called/
{
    printf("%7d %-16s %6d  %s\n", pid, execname, arg0, self->path);
    self->called = 0;
    self->path = 0;
}
