/*
 * tcpaccepts - print each TCP connection that a program accepts (needs root)
 *
 * Usage: dowse tool tcpaccepts [NAME]
 *
 * WAITING is how many more are in the listener's queue. With NAME, it shows only the processes of
 * that name.
 */
#pragma D option quiet
#pragma D option defaultargs

inline tcpsinfo_t *accepted = xlate <tcpsinfo_t *> ((struct sock *)arg1);

BEGIN
{
    printf("%7s %-16s %-24s %5s %-24s %5s %7s\n", "PID", "COMMAND", "FROM", "PORT", "TO", "PORT",
        "WAITING");
}

fbt::inet_csk_accept:return
/arg1 && ($$1 == "" || execname == $$1)/
{
    printf("%7d %-16s %-24s %5d %-24s %5d %7d\n", pid, execname, accepted->tcps_raddr,
        accepted->tcps_rport, accepted->tcps_laddr, accepted->tcps_lport, args->sk->sk_ack_backlog);
}
