/*
 * tcp.c - TCP's segments, and the life of its connections.
 */
#include <netinet/tcp.h>

#include "providers/kernel/packets.h"

/* How tcp_init_transfer() is told which end it is: BPF_SOCK_OPS_ACTIVE_ESTABLISHED_CB, and next. */
enum {
    ACTIVE_OPEN = 4,
    PASSIVE_OPEN,
};

/* clang-format off */
#define COMMON_ARGUMENTS \
    PACKET_ARGUMENTS, {"struct sock *", "tcpsinfo_t *"}, {"struct tcphdr *", "tcpinfo_t *"}
#define ARGUMENTS {COMMON_ARGUMENTS}

/* Looks at SYN, RST and ACK. */
#define SENT_WITH(flags) {MEMBER(2, TRANSPORT_HEADER_PATH " @13 &0x16"), RULE_IS, {CONSTANT(flags)}}

/* The kernel answers a segment that has no socket with a reset. */
#define WITHOUT_SOCKET(name, is_ipv6)                                                           \
    {.function = (name), .is_optional = (is_ipv6), .tests = {{WORD(0), RULE_IS, {CONSTANT(0)}}}, \
     TRANSPORT_VALUES(1, WORD(0), 0, PACKET_RECEIVED)}

#define ESTABLISHED_BY(kind)                                                                    \
    {.function = "tcp_init_transfer", .tests = {{MEMBER(1, "&255"), RULE_IS, {CONSTANT(kind)}}}, \
     TRANSPORT_VALUES(2, WORD(0), TCP_ESTABLISHED, PACKET_RECEIVED)}

static const struct stable_probe probes[] = {
    {.name = "send", .arguments = ARGUMENTS, .rules = RULES(SENT(IPPROTO_TCP, ))},
    {.name = "receive", .arguments = ARGUMENTS, .rules = RULES(
        RECEIVED(IPPROTO_TCP, SOCK_STREAM),
        {.function = "tcp_timewait_state_process", TRANSPORT_VALUES(1, WORD(0), 0, PACKET_RECEIVED)},
        WITHOUT_SOCKET("tcp_v4_send_reset", false), WITHOUT_SOCKET("tcp_v6_send_reset", true))},
    {.name = "connect-request", .arguments = ARGUMENTS, .rules = RULES(
        SENT(IPPROTO_TCP, SENT_WITH(TH_SYN),
             {MEMBER(2, "sk_buff.sk tcp_sock.total_retrans"), RULE_IS, {CONSTANT(0)}}))},
    {.name = "connect-established", .arguments = ARGUMENTS, .rules = RULES(
        ESTABLISHED_BY(ACTIVE_OPEN))},
    {.name = "connect-refused", .arguments = ARGUMENTS, .rules = RULES(
        {.function = "tcp_reset", TRANSPORT_VALUES(1, WORD(0), 0, PACKET_RECEIVED),
         .tests = {{MEMBER(0, "sock.__sk_common.skc_state"), RULE_IS, {CONSTANT(TCP_SYN_SENT)}}}})},
    {.name = "accept-established", .arguments = ARGUMENTS, .rules = RULES(
        ESTABLISHED_BY(PASSIVE_OPEN))},
    /* The reset that answers a SYN has an ACK, and no sequence number of its own (RFC 9293). */
    {.name = "accept-refused", .arguments = ARGUMENTS, .rules = RULES(
        SENT(IPPROTO_TCP, SENT_WITH(TH_RST | TH_ACK),
             {MEMBER(2, TRANSPORT_HEADER_PATH " tcphdr.seq"), RULE_IS, {CONSTANT(0)}}))},
    /* The tracepoint has the socket, the state that it is still in, and the new state. */
    {.name = "state-change", .arguments = {COMMON_ARGUMENTS, {"int", "tcplsinfo_t *"}},
     .rules = RULES(
        {.tracepoint = "inet_sock_set_state",
         .tests = {{MEMBER(0, "sock.sk_protocol"), RULE_IS, {CONSTANT(IPPROTO_TCP)}},
                   {WORD(1), RULE_IS_NOT, {WORD(2)}}},
         .arguments = {CONSTANT(0), WORD(0), CONSTANT(0), WORD(0), CONSTANT(0), WORD(1), WORD(2)}})},
    {0},
};
/* clang-format on */

STABLE_PROVIDER(tcp, probes);
