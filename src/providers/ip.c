/*
 * ip.c - IPv4 and IPv6 packets. One that is forwarded is both received and sent.
 */
#include "providers/kernel/packets.h"

/* clang-format off */
#define ARGUMENTS                                               \
    {PACKET_ARGUMENTS, {"struct net_device *", "ifinfo_t *"},   \
     {"struct iphdr *", "ipv4info_t *"}, {"struct ipv6hdr *", "ipv6info_t *"}}

#define HEADERS_4(packet) IP_HEADER(packet), CONSTANT(0)
#define HEADERS_6(packet) CONSTANT(0), IP_HEADER(packet)
#define PACKET(name, version, packet, device)                                        \
    {.function = (name), .is_optional = (version) == 6,                              \
     .arguments = {WORD(packet), MEMBER(packet, "sk_buff.sk"), IP_HEADER(packet),    \
                   MEMBER(packet, device), HEADERS_##version(packet)}}

/* The lowest bit of a packet's route is a flag. */
#define OUTGOING(name, version) PACKET(name, version, 2, "sk_buff._skb_refdst &-2 dst_entry.dev")
#define INCOMING(name, version) PACKET(name, version, 0, "sk_buff.dev")

static const struct stable_probe probes[] = {
    {.name = "send", .arguments = ARGUMENTS, .rules = RULES(
        OUTGOING("ip_output", 4), OUTGOING("ip_mc_output", 4), OUTGOING("ip6_output", 6))},
    {.name = "receive", .arguments = ARGUMENTS, .rules = RULES(
        INCOMING("ip_local_deliver", 4), INCOMING("ip_forward", 4),
        INCOMING("ip6_input", 6), INCOMING("ip6_forward", 6))},
    {0},
};
/* clang-format on */

STABLE_PROVIDER(ip, probes);
