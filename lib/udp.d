/* udp.d - the arguments of the udp provider. */

typedef struct udpsinfo {
	uintptr_t udps_addr;
	uint16_t udps_lport;
	uint16_t udps_rport;
	string udps_laddr;
	string udps_raddr;
} udpsinfo_t;

typedef struct udpinfo {
	uint16_t udp_sport;
	uint16_t udp_dport;
	uint16_t udp_length; /* with the header's 8 bytes */
	uint16_t udp_checksum;
	struct udphdr *udp_hdr;
} udpinfo_t;

translator udpsinfo_t < struct sock *S > {
	udps_addr = (uintptr_t)S;
	udps_lport = __socket_port[S, 1];
	udps_rport = __socket_port[S, 0];
	udps_laddr = __socket_address[S, 1];
	udps_raddr = __socket_address[S, 0];
};

translator udpinfo_t < struct udphdr *H > {
	udp_sport = __be16_at[H, 0];
	udp_dport = __be16_at[H, 2];
	udp_length = __be16_at[H, 4];
	udp_checksum = __be16_at[H, 6];
	udp_hdr = H;
};
