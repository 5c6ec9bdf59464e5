/*
 * tcpbacklog - show how full each listener's queue is as connections arrive (needs root)
 *
 * Usage: dowse tool tcpbacklog
 *
 * Each histogram counts the connections that were waiting to be accepted when a SYN came. Once
 * there are more than the limit, the kernel drops the SYN.
 */
#pragma D option quiet

tcp:::receive
/args[3]->tcps_state == TCP_STATE_LISTEN && (args[4]->tcp_flags & (TH_SYN | TH_ACK)) == TH_SYN/
{
    this->listener = (struct sock *)args[1]->cs_addr;
    @waiting[args[3]->tcps_lport, this->listener->sk_max_ack_backlog] =
        quantize(this->listener->sk_ack_backlog);
}

END
{
    printa("port %d limit %d%@d\n", @waiting);
}
