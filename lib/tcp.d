/* tcp.d - the arguments of the tcp provider. */

typedef struct tcpinfo {
	uint16_t tcp_sport;
	uint16_t tcp_dport;
	uint32_t tcp_seq;
	uint32_t tcp_ack;
	uint8_t tcp_offset; /* of the data, in bytes */
	uint8_t tcp_flags;
	uint16_t tcp_window;
	uint16_t tcp_checksum;
	uint16_t tcp_urgent;
	uintptr_t tcp_hdr;
} tcpinfo_t;

typedef struct tcpsinfo {
	uintptr_t tcps_addr;
	int tcps_local; /* both ends are on this host */
	uint16_t tcps_lport;
	uint16_t tcps_rport;
	string tcps_laddr;
	string tcps_raddr;
	int tcps_state;
	uint32_t tcps_iss;
	uint32_t tcps_suna;
	uint32_t tcps_snxt;
	uint32_t tcps_rnxt;
	uint32_t tcps_swnd;
	int32_t tcps_snd_ws;
	uint32_t tcps_rwnd;
	int32_t tcps_rcv_ws;
	uint32_t tcps_cwnd; /* these two in segments */
	uint32_t tcps_cwnd_ssthresh;
	uint32_t tcps_sack_snxt;
	uint32_t tcps_rto; /* in milliseconds, as are the round trip's times */
	uint32_t tcps_mss;
	int tcps_retransmit; /* the segment has been sent before */
	uint32_t tcps_rtt;
	uint32_t tcps_rtt_sd;
	uint32_t tcps_irs;
} tcpsinfo_t;

typedef struct tcplsinfo {
	int tcps_state; /* before the change */
} tcplsinfo_t;

/* The bits of tcp_flags. */
enum { TH_FIN = 1, TH_SYN = 2, TH_RST = 4, TH_PUSH = 8, TH_ACK = 16, TH_URG = 32, TH_ECE = 64, TH_CWR = 128 };

enum {
	TCP_STATE_ESTABLISHED = 1, TCP_STATE_SYN_SENT, TCP_STATE_SYN_RECEIVED, TCP_STATE_FIN_WAIT_1,
	TCP_STATE_FIN_WAIT_2, TCP_STATE_TIME_WAIT, TCP_STATE_CLOSED, TCP_STATE_CLOSE_WAIT,
	TCP_STATE_LAST_ACK, TCP_STATE_LISTEN, TCP_STATE_CLOSING
};

inline string tcp_state_string[int state] =
	state == TCP_STATE_ESTABLISHED ? "state-established"
	: state == TCP_STATE_SYN_SENT ? "state-syn-sent"
	: state == TCP_STATE_SYN_RECEIVED ? "state-syn-received"
	: state == TCP_STATE_FIN_WAIT_1 ? "state-fin-wait-1"
	: state == TCP_STATE_FIN_WAIT_2 ? "state-fin-wait-2"
	: state == TCP_STATE_TIME_WAIT ? "state-time-wait"
	: state == TCP_STATE_CLOSED ? "state-closed"
	: state == TCP_STATE_CLOSE_WAIT ? "state-close-wait"
	: state == TCP_STATE_LAST_ACK ? "state-last-ack"
	: state == TCP_STATE_LISTEN ? "state-listen"
	: state == TCP_STATE_CLOSING ? "state-closing" : "<unknown>";

translator tcpinfo_t < struct tcphdr *H > {
	tcp_sport = __be16_at[H, 0];
	tcp_dport = __be16_at[H, 2];
	tcp_seq = __be32_at[H, 4];
	tcp_ack = __be32_at[H, 8];
	tcp_offset = (__byte[H, 12] >> 4) * 4;
	tcp_flags = __byte[H, 13];
	tcp_window = __be16_at[H, 14];
	tcp_checksum = __be16_at[H, 16];
	tcp_urgent = __be16_at[H, 18];
	tcp_hdr = (uintptr_t)H;
};

/*
 * During a passive open (the kernel's state 12) and in TIME-WAIT, a socket is a small one with no
 * windows or timers. A reset for no socket is sent by a raw one. __tcp[] is NULL for all of those.
 */
inline int __is_opening[struct sock *S] = S && S->__sk_common.skc_state == 12;
inline struct tcp_sock *__tcp[struct sock *S] = (struct tcp_sock *)(S && !__is_opening[S]
	&& S->__sk_common.skc_state != TCP_STATE_TIME_WAIT && S->sk_type == 1 ? S : 0);

/* Linux keeps no initial sequence numbers, but counts how far it has come from them. */
inline int __is_active[struct tcp_sock *T] = ((struct sock *)T)->sk_max_ack_backlog == 0;
inline uint32_t __first_sent[struct tcp_sock *T] =
	T ? T->snd_una - T->bytes_acked - !__is_active[T] : 0;
inline uint32_t __first_received[struct tcp_sock *T] =
	T && T->rcv_nxt ? T->rcv_nxt - T->bytes_received - 1 : 0;

inline int __is_local[string local, string remote] =
	local == remote || substr(remote, 0, 4) == "127.";

/* A probe that fires before its socket has the new state gives that as arg6. */
translator tcpsinfo_t < struct sock *S > {
	tcps_addr = (uintptr_t)S;
	tcps_local = __is_local[__socket_address[S, 1], __socket_address[S, 0]];
	tcps_lport = __socket_port[S, 1];
	tcps_rport = __socket_port[S, 0];
	tcps_laddr = __socket_address[S, 1];
	tcps_raddr = __socket_address[S, 0];
	tcps_state = probeprov == "tcp" && arg6 ? arg6 : __is_opening[S] ? TCP_STATE_SYN_RECEIVED
		: S ? S->__sk_common.skc_state : TCP_STATE_CLOSED;
	tcps_iss = __is_opening[S] ? ((struct tcp_request_sock *)S)->snt_isn : __first_sent[__tcp[S]];
	tcps_irs = __is_opening[S] ? ((struct tcp_request_sock *)S)->rcv_isn
		: __first_received[__tcp[S]];
	tcps_suna = __tcp[S] ? __tcp[S]->snd_una : 0;
	tcps_snxt = __tcp[S] ? __tcp[S]->snd_nxt : 0;
	tcps_rnxt = __tcp[S] ? __tcp[S]->rcv_nxt : 0;
	tcps_swnd = __tcp[S] ? __tcp[S]->snd_wnd : 0;
	tcps_snd_ws = __tcp[S] ? __tcp[S]->rx_opt.snd_wscale : 0;
	tcps_rwnd = __tcp[S] ? __tcp[S]->rcv_wnd : 0;
	tcps_rcv_ws = __tcp[S] ? __tcp[S]->rx_opt.rcv_wscale : 0;
	tcps_cwnd = __tcp[S] ? __tcp[S]->snd_cwnd : 0;
	tcps_cwnd_ssthresh = __tcp[S] ? __tcp[S]->snd_ssthresh : 0;
	tcps_sack_snxt = __tcp[S] ? __tcp[S]->high_seq : 0;
	tcps_rto = __tcp[S] ? __tcp[S]->inet_conn.icsk_rto * __tick_microseconds / 1000 : 0;
	tcps_mss = __tcp[S] ? __tcp[S]->mss_cache : 0;
	tcps_rtt = __tcp[S] ? __tcp[S]->srtt_us / 8000 : 0;
	tcps_rtt_sd = __tcp[S] ? __tcp[S]->mdev_us / 4000 : 0;
	/* A keep-alive also starts before snd_nxt, but has no bytes. */
	tcps_retransmit = probeprov == "tcp" && arg7 == 1 && __tcp[S]
		&& __tcp[S]->total_retrans && (int)(__be32_at[(void *)arg4, 4] - __tcp[S]->snd_nxt) < 0
		&& (int)(__be32_at[(void *)arg4, 4] - __tcp[S]->snd_una) >= 0;
};

translator tcplsinfo_t < int state > {
	tcps_state = state;
};
