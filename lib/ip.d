/* ip.d - the arguments of the ip provider, and those that tcp and udp share with it. */

typedef uintptr_t netstackid_t;

typedef struct pktinfo {
	uintptr_t pkt_addr; /* of the struct sk_buff */
} pktinfo_t;

typedef struct csinfo {
	uintptr_t cs_addr; /* of the struct sock, or 0 */
	uint64_t cs_cid;   /* the same for all of one connection's probes */
} csinfo_t;

typedef struct ipinfo {
	uint8_t ip_ver;
	uint32_t ip_plength;
	string ip_saddr;
	string ip_daddr;
} ipinfo_t;

typedef struct ifinfo {
	string if_name;
	int8_t if_local;
	netstackid_t if_ipstack; /* the address of the network namespace */
	uintptr_t if_addr;
} ifinfo_t;

typedef struct ipv4info {
	uint8_t ipv4_ver;
	uint8_t ipv4_ihl; /* in bytes */
	uint8_t ipv4_tos;
	uint16_t ipv4_length;
	uint16_t ipv4_ident;
	uint8_t ipv4_flags;
	uint16_t ipv4_offset;
	uint8_t ipv4_ttl;
	uint8_t ipv4_protocol;
	string ipv4_protostr;
	uint16_t ipv4_checksum;
	ipaddr_t ipv4_src;
	ipaddr_t ipv4_dst;
	string ipv4_saddr;
	string ipv4_daddr;
	struct iphdr *ipv4_hdr;
} ipv4info_t;

typedef struct ipv6info {
	uint8_t ipv6_ver;
	uint8_t ipv6_tclass;
	uint32_t ipv6_flow;
	uint16_t ipv6_plen;
	uint8_t ipv6_nexthdr;
	string ipv6_nextstr;
	uint8_t ipv6_hlim;
	in6_addr_t *ipv6_src;
	in6_addr_t *ipv6_dst;
	string ipv6_saddr;
	string ipv6_daddr;
	struct ipv6hdr *ipv6_hdr;
} ipv6info_t;

/* Headers are read by the offsets that their RFCs give. One that is NULL has only zeros. */
inline uint8_t __byte[void *H, int at] = H ? *((uint8_t *)H + at) : 0;
inline uint16_t __be16_at[void *H, int at] = H ? ntohs(*(uint16_t *)((char *)H + at)) : 0;
inline uint32_t __be32_at[void *H, int at] = H ? ntohl(*(uint32_t *)((char *)H + at)) : 0;
inline string __ipv4_at[void *H, int at] = H ? inet_ntoa((char *)H + at) : "<unknown>";
inline string __ipv6_at[void *H, int at] =
	H ? inet_ntoa6((in6_addr_t *)((char *)H + at)) : "<unknown>";

inline int __is_ipv6[void *H] = __byte[H, 0] >> 4 == 6;
inline string __address_in[void *H, int is_source] = __is_ipv6[H]
	? __ipv6_at[H, is_source ? 8 : 24] : __ipv4_at[H, is_source ? 12 : 16];

inline string __protocol_name[int number] = number == IPPROTO_TCP ? "TCP"
	: number == IPPROTO_UDP ? "UDP" : number == IPPROTO_ICMP ? "ICMP"
	: number == IPPROTO_ICMPV6 ? "ICMPV6" : lltostr(number);

translator pktinfo_t < struct sk_buff *P > {
	pkt_addr = (uintptr_t)P;
};

translator csinfo_t < struct sock *S > {
	cs_addr = (uintptr_t)S;
	cs_cid = (uintptr_t)S;
};

translator ipinfo_t < void *H > {
	ip_ver = __byte[H, 0] >> 4;
	ip_plength = __is_ipv6[H] ? __be16_at[H, 4] : __be16_at[H, 2] - (__byte[H, 0] & 15) * 4;
	ip_saddr = __address_in[H, 1];
	ip_daddr = __address_in[H, 0];
};

translator ifinfo_t < struct net_device *D > {
	if_name = D ? stringof(D->name) : "<unknown>";
	if_local = D && D->flags & 8; /* IFF_LOOPBACK */
	if_ipstack = D ? *(uintptr_t *)&D->nd_net : 0;
	if_addr = (uintptr_t)D;
};

translator ipv4info_t < struct iphdr *H > {
	ipv4_ver = __byte[H, 0] >> 4;
	ipv4_ihl = (__byte[H, 0] & 15) * 4;
	ipv4_tos = __byte[H, 1];
	ipv4_length = __be16_at[H, 2];
	ipv4_ident = __be16_at[H, 4];
	ipv4_flags = __byte[H, 6] >> 4 & 14;
	ipv4_offset = __be16_at[H, 6] & 0x1fff;
	ipv4_ttl = __byte[H, 8];
	ipv4_protocol = __byte[H, 9];
	ipv4_protostr = H ? __protocol_name[__byte[H, 9]] : "<unknown>";
	ipv4_checksum = __be16_at[H, 10];
	ipv4_src = htonl(__be32_at[H, 12]);
	ipv4_dst = htonl(__be32_at[H, 16]);
	ipv4_saddr = __ipv4_at[H, 12];
	ipv4_daddr = __ipv4_at[H, 16];
	ipv4_hdr = H;
};

translator ipv6info_t < struct ipv6hdr *H > {
	ipv6_ver = __byte[H, 0] >> 4;
	ipv6_tclass = __be16_at[H, 0] >> 4;
	ipv6_flow = __be32_at[H, 0] & 0xfffff;
	ipv6_plen = __be16_at[H, 4];
	ipv6_nexthdr = __byte[H, 6];
	ipv6_nextstr = H ? __protocol_name[__byte[H, 6]] : "<unknown>";
	ipv6_hlim = __byte[H, 7];
	ipv6_src = (in6_addr_t *)(H ? (uintptr_t)H + 8 : 0);
	ipv6_dst = (in6_addr_t *)(H ? (uintptr_t)H + 24 : 0);
	ipv6_saddr = __ipv6_at[H, 8];
	ipv6_daddr = __ipv6_at[H, 24];
	ipv6_hdr = H;
};

/*
 * The two ends of a socket. One that is not connected does not know both, and there may be none at
 * all. A tcp or udp probe then takes them from its packet, whose headers are arg2 and arg4; arg7 is
 * 1 if that is being sent, and 2 if it has been received.
 */
inline int __direction_for[struct sock *S] = (S && S->__sk_common.skc_dport)
	|| (probeprov != "tcp" && probeprov != "udp") ? 0 : arg7;

inline string __address_of[struct sock_common *C, int is_local] = !C ? "<unknown>"
	: C->skc_family == AF_INET ? inet_ntoa(is_local ? &C->skc_rcv_saddr : &C->skc_daddr)
	: inet_ntoa6((in6_addr_t *)(is_local ? &C->skc_v6_rcv_saddr : &C->skc_v6_daddr));

inline string __socket_address[struct sock *S, int is_local] = __direction_for[S]
	? __address_in[(void *)arg2, is_local == (arg7 == 1)]
	: __address_of[(struct sock_common *)S, is_local];

/* A socket that is closing has given up skc_num, but still has inet_sport. */
inline uint16_t __socket_port[struct sock *S, int is_local] = __direction_for[S]
	? __be16_at[(void *)arg4, is_local == (arg7 == 1) ? 0 : 2]
	: !S ? 0 : !is_local ? ntohs(S->__sk_common.skc_dport)
	: S->__sk_common.skc_num ? S->__sk_common.skc_num : ntohs(((struct inet_sock *)S)->inet_sport);
