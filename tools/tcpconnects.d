/*
 * tcpconnects - print each outgoing TCP connection, with its time and its result (needs root)
 *
 * Usage: dowse tool tcpconnects [NAME]
 *
 * A line is printed when the attempt ends. With NAME, it shows only the processes of that name.
 */
#pragma D option quiet
#pragma D option defaultargs

BEGIN
{
    printf("%7s %-16s %-24s %5s %12s  %s\n", "PID", "COMMAND", "TO", "PORT", "MICROSECONDS",
        "RESULT");
}

tcp:::state-change
/args[3]->tcps_state == TCP_STATE_SYN_SENT && ($$1 == "" || execname == $$1)/
{
    started[arg1] = timestamp;
    pids[arg1] = pid;
    commands[arg1] = execname;
}

tcp:::state-change
/args[5]->tcps_state == TCP_STATE_SYN_SENT && started[arg1]/
{
    this->error = ((struct sock *)arg1)->sk_err;
    printf("%7d %-16s %-24s %5d %12d  %s\n", pids[arg1], commands[arg1], args[3]->tcps_raddr,
        args[3]->tcps_rport, (timestamp - started[arg1]) / 1000,
        args[3]->tcps_state != TCP_STATE_CLOSED ? "connected"
        : this->error ? strerror(this->error) : "given up");
    started[arg1] = 0;
    pids[arg1] = 0;
    commands[arg1] = 0;
}
