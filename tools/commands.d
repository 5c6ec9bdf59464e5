/*
 * commands - print each line that is typed at a bash prompt (needs root)
 *
 * Usage: dowse tool commands
 *
 * Some systems link bash with libreadline, and then it shows that library's other users too.
 */
#pragma D option quiet
#pragma D option zdefs

BEGIN
{
    printf("%-8s %7s %6s  %s\n", "TIME", "PID", "UID", "LINE");
}

pid*:bash:readline:return,
pid*:libreadline:readline:return
/arg1/
{
    printf("%s %7d %6d  %s\n", strftime("%T", walltimestamp), pid, uid, copyinstr(arg1));
}
