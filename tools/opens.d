/*
 * opens - print each file that is opened (needs root)
 *
 * Usage: dowse tool opens [NAME]
 *
 * With NAME, it shows only the processes of that name. A negative result is an errno.
 */
#pragma D option quiet
#pragma D option defaultargs

BEGIN
{
    printf("%7s %-16s %6s  %s\n", "PID", "COMMAND", "RESULT", "PATH");
}

syscall::open:entry,
syscall::creat:entry,
syscall::openat:entry,
syscall::openat2:entry
/$$1 == "" || execname == $$1/
{
    self->called = 1;
    self->path = "<bad address>";
    this->path = probefunc == "open" || probefunc == "creat" ? arg0 : arg1;
    self->path = this->path ? copyinstr(this->path) : "<null>";
}

syscall::open:return,
syscall::creat:return,
syscall::openat:return,
syscall::openat2:return
/self->called/
{
    printf("%7d %-16s %6d  %s\n", pid, execname, arg0, self->path);
    self->called = 0;
    self->path = 0;
}
