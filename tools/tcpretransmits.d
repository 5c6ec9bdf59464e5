/*
 * tcpretransmits - print each TCP segment that is sent again (needs root)
 *
 * Usage: dowse tool tcpretransmits
 */
#pragma D option quiet

BEGIN
{
    printf("%-8s %-24s %5s %-24s %5s  %s\n", "TIME", "FROM", "PORT", "TO", "PORT", "STATE");
}

sdt:tcp::tcp_retransmit_skb,
sdt:tcp::tcp_retransmit_synack
{
    /* The second event's socket is the listener, so the ends are taken from the fields. */
    printf("%s %-24s %5d %-24s %5d  %s\n", strftime("%T", walltimestamp),
        inet_ntoa6((in6_addr_t *)args->saddr_v6), args->sport,
        inet_ntoa6((in6_addr_t *)args->daddr_v6), args->dport,
        tcp_state_string[probename == "tcp_retransmit_synack" ? TCP_STATE_SYN_RECEIVED
            : ((struct sock_common *)args->skaddr)->skc_state]);
}
