/*
 * tcplife - print each TCP connection as it ends, with its bytes and its age (needs root)
 *
 * Usage: dowse tool tcplife
 *
 * The process is the one that connected, or else the one that closed this end. A connection that
 * began before tracing is left out.
 */
#pragma D option quiet

inline struct tcp_sock *tcp = (struct tcp_sock *)arg1;

uint64_t born[int64_t];
pid_t pids[int64_t];

BEGIN
{
    printf("%7s %-16s %-21s %5s %-21s %5s %10s %10s %s\n", "PID", "COMMAND", "LOCAL", "PORT",
        "REMOTE", "PORT", "SENT", "RECEIVED", "MILLISECONDS");
}

/* Only these changes happen in the thread that makes the system call. */
tcp:::state-change
/args[3]->tcps_state == TCP_STATE_SYN_SENT || (born[arg1] && !pids[arg1] &&
    (args[3]->tcps_state == TCP_STATE_FIN_WAIT_1 || args[3]->tcps_state == TCP_STATE_LAST_ACK))/
{
    pids[arg1] = pid;
    commands[arg1] = execname;
}

tcp:::state-change
/args[3]->tcps_state == TCP_STATE_ESTABLISHED/
{
    born[arg1] = timestamp;
}

/* The kernel counts the other end's FIN as a byte. */
tcp:::state-change
/args[3]->tcps_state == TCP_STATE_CLOSED && born[arg1]/
{
    printf("%7d %-16s %-21s %5d %-21s %5d %10d %10d %12d\n", pids[arg1],
        pids[arg1] ? commands[arg1] : "-", args[3]->tcps_laddr, args[3]->tcps_lport,
        args[3]->tcps_raddr, args[3]->tcps_rport, tcp->bytes_sent - tcp->bytes_retrans,
        tcp->bytes_received - (((struct sock_common *)arg1)->skc_flags >> SOCK_DONE & 1),
        (timestamp - born[arg1]) / 1000000);
}

tcp:::state-change
/args[3]->tcps_state == TCP_STATE_CLOSED/
{
    born[arg1] = 0;
    pids[arg1] = 0;
    commands[arg1] = 0;
}
