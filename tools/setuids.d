/*
 * setuids - print each attempt to change a user id (needs root)
 *
 * Usage: dowse tool setuids
 *
 * UID is the real id before the call. An argument of -1 leaves that id as it is.
 */
#pragma D option quiet

BEGIN
{
    printf("%7s %-16s %6s  %s\n", "PID", "COMMAND", "UID", "CALL");
}

syscall::set*uid:entry
{
    self->uid = uid;
    self->called = 1;
}

syscall::set*uid:return
/self->called/
{
    printf("%7d %-16s %6d  %s(%d", pid, execname, self->uid, probefunc, (int)entry->arg0);
    if (probefunc == "setreuid" || probefunc == "setresuid")
        printf(", %d", (int)entry->arg1);
    if (probefunc == "setresuid")
        printf(", %d", (int)entry->arg2);
    /* setfsuid returns no error, so only the id tells. */
    printf("): %s\n", strerror(probefunc == "setfsuid" && curthread->cred->fsuid.val != entry->arg0
        ? EPERM : errno));
    self->uid = self->called = 0;
}
