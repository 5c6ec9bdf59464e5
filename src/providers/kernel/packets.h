/*
 * packets.h - parts of rules that the ip, tcp and udp providers share.
 *
 * Each takes the index of the word that is the struct sk_buff.
 */
#ifndef DOWSE_PROVIDERS_KERNEL_PACKETS_H
#define DOWSE_PROVIDERS_KERNEL_PACKETS_H

#include <netinet/in.h>

#include "providers/kernel/rule.h"

/* arg7 of a tcp or udp probe, by which lib/tcp.d and lib/udp.d tell which end is the local one. */
enum {
    PACKET_SENT = 1,
    PACKET_RECEIVED,
};

/* clang-format off */
#define IP_HEADER_PATH "sk_buff.head+sk_buff.network_header"
#define TRANSPORT_HEADER_PATH "sk_buff.head+sk_buff.transport_header"
#define IP_HEADER(packet) MEMBER(packet, IP_HEADER_PATH)

#define PACKET_ARGUMENTS                                                  \
    {"struct sk_buff *", "pktinfo_t *"}, {"struct sock *", "csinfo_t *"}, {"void *", "ipinfo_t *"}

/* The arguments of a tcp or udp probe. A state of 0 stands for the socket's own. */
#define TRANSPORT_VALUES(packet, socket, state, direction)                            \
    .arguments = {WORD(packet), socket, IP_HEADER(packet), socket,                    \
                  MEMBER(packet, TRANSPORT_HEADER_PATH), CONSTANT(0), CONSTANT(state), \
                  CONSTANT(direction)}

/*
 * A rule for the packets of one protocol that this host makes, as they leave IP with their headers
 * complete. `field` is where the IP header has the protocol. Any more tests follow.
 */
#define SENT_BY(name, is_ipv6, field, protocol, ...)                                 \
    {.function = (name), .is_optional = (is_ipv6),                                   \
     TRANSPORT_VALUES(2, MEMBER(2, "sk_buff.sk"), 0, PACKET_SENT),                   \
     .tests = {{MEMBER(2, IP_HEADER_PATH " " field), RULE_IS, {CONSTANT(protocol)}}, \
               {MEMBER(2, "sk_buff.skb_iif"), RULE_IS, {CONSTANT(0)}}, __VA_ARGS__}}
#define SENT(protocol, ...)                                     \
    SENT_BY("ip_output", false, "@9", protocol, __VA_ARGS__),   \
    SENT_BY("ip6_output", true, "@6", protocol, __VA_ARGS__)

/* TCP and UDP run a socket's filter once on each packet that they have found the socket for. */
#define RECEIVED(protocol, type)                                                          \
    {.function = "sk_filter_trim_cap", TRANSPORT_VALUES(1, WORD(0), 0, PACKET_RECEIVED),  \
     .tests = {{MEMBER(0, "sock.sk_protocol"), RULE_IS, {CONSTANT(protocol)}},            \
               {MEMBER(0, "sock.sk_type"), RULE_IS, {CONSTANT(type)}},                    \
               {MEMBER(0, "sock.__sk_common.skc_family"), RULE_IS,                        \
                {CONSTANT(AF_INET), CONSTANT(AF_INET6)}}}}
/* clang-format on */

#endif
