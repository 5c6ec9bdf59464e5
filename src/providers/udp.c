/*
 * udp.c - datagrams that this host sends, and those that reach one of its sockets.
 */
#include "providers/kernel/packets.h"

/* clang-format off */
#define ARGUMENTS \
    {PACKET_ARGUMENTS, {"struct sock *", "udpsinfo_t *"}, {"struct udphdr *", "udpinfo_t *"}}

static const struct stable_probe probes[] = {
    {.name = "send", .arguments = ARGUMENTS, .rules = RULES(
        SENT(IPPROTO_UDP, ), SENT_BY("ip_mc_output", false, "@9", IPPROTO_UDP, ))},
    {.name = "receive", .arguments = ARGUMENTS, .rules = RULES(RECEIVED(IPPROTO_UDP, SOCK_DGRAM))},
    {0},
};
/* clang-format on */

STABLE_PROVIDER(udp, probes);
