/*
 * netdrops - count the IP packets that the kernel drops, and say why (needs root)
 *
 * Usage: dowse tool netdrops
 *
 * PORT is the destination's, for TCP and UDP. The function is the one that dropped the packet.
 */
#pragma D option quiet

sdt:skb::kfree_skb
/(args->protocol == 0x0800 || args->protocol == 0x86dd) &&
    (this->packet = (struct sk_buff *)args->skbaddr)->network_header/
{
    this->ip = this->packet->head + this->packet->network_header;
    this->protocol = this->ip[args->protocol == 0x0800 ? 9 : 6];
    this->has_ports = this->protocol == IPPROTO_TCP || this->protocol == IPPROTO_UDP;
    this->ports = (uint16_t *)(this->ip + (args->protocol == 0x0800 ? (this->ip[0] & 15) * 4 : 40));
    @drops[this->protocol == IPPROTO_TCP ? "TCP" : this->has_ports ? "UDP" : lltostr(this->protocol),
        xlate <ipinfo_t> ((void *)this->ip).ip_saddr, xlate <ipinfo_t> ((void *)this->ip).ip_daddr,
        this->has_ports ? ntohs(this->ports[1]) : 0,
        substr(stringof(args->reason), strlen("SKB_DROP_REASON_")), func(args->location)] = count();
}

END
{
    printf("%8s %-5s %-21s %-21s %5s %-20s %s\n", "DROPS", "PROTO", "FROM", "TO", "PORT", "REASON",
        "FUNCTION");
    printa("%@8d %-5s %-21s %-21s %5d %-20s %a\n", @drops);
}
