/*
 * TP_printk in the ways that kernel headers write it. The comment before each event is its text.
 */
#define TRACE_SYSTEM idioms
#include <arpa/inet.h>
#include <dowse/tracepoint.h>
#include <errno.h>
#include <sys/sysmacros.h>

/* clang-format off */
#define IDIOM(name, fields, assign, ...) \
    TRACE_EVENT(name, TP_PROTO(const char *text), TP_ARGS(text), TP_STRUCT__entry(fields), \
                TP_fast_assign assign, TP_printk(__VA_ARGS__)); \
    static __attribute__((constructor(1000 + __LINE__))) void fire_##name(void) { trace_##name("kettle"); }

#define MAJOR(dev) ((unsigned int)((dev) >> 20))
#define MINOR(dev) ((unsigned int)((dev) & 0xfffff))
#define show_dev(e) MAJOR((e)->dev), MINOR((e)->dev)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define larger(a, b) __extension__({ __typeof__(a) a_ = (a), b_ = (b); a_ > b_ ? a_ : b_; })

typedef unsigned short block_t;
enum { IDLE = 3, BUSY };
struct extent { int start; short length; };
static const char *const names[] = {"read", "write"};
static const unsigned char sixteen[] = {0x20, 1, 0xd, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xab, 0xcd};
static const unsigned long cpus = 0x10000004eUL;

static int twice(int number) { return 2 * number; }

/* prints: dev 253:7 265289735 */
IDIOM(helper, __field(unsigned, dev), (__entry->dev = 253U << 20 | 7),
      "dev %d:%d %u", show_dev(__entry), (*(__entry)).dev)
/* prints: 259 3 */
IDIOM(library, __field(dev_t, dev), (__entry->dev = makedev(259, 3)),
      "%u %u", major(__entry->dev), minor(__entry->dev))
/* prints: 65535 busy 12 write -2 */
IDIOM(names, __field(int, n) __field(int, state), (__entry->n = -1; __entry->state = BUSY),
      "%u %s %d %s %d", (block_t)__entry->n, __entry->state == BUSY ? "busy" : "idle",
      larger(__entry->state, 12), names[__entry->n & 1], twice(__entry->n))
/* prints: 443 yes 9 */
IDIOM(builtins, __field(uint16_t, port) __field(int, zero), (__entry->port = htons(443)),
      "%d %s %d", ntohs(__entry->port), unlikely(__entry->port) ? "yes" : "no", __entry->zero ?: 9)
/* prints: 40+2 1.50 */
IDIOM(member, __field_struct(struct extent, at), (__entry->at.start = 40; __entry->at.length = 2),
      "%d+%hd %.2f", __entry->at.start, __entry->at.length, 3.0 / __entry->at.length)
/* prints: [kettle] [  ket] [(null)] */
IDIOM(pointer, __field(const char *, p) __field(const char *, none), (__entry->p = text),
      "[%s] [%*.*s] [%s]", __entry->p, 5, 3, __entry->p, __entry->none)
/* prints: ket|kettle|ke */
IDIOM(bounded, __string_len(a, text, 3) __string_len(b, text, 30) __string(c, text),
      (__assign_str(a); __assign_str(b); __assign_str_len(c, text, 2)),
      "%s|%s|%s", __get_str(a), __get_str(b), __get_str(c))
/* prints: HIGH LOW|HIGH 1.000000042 */
IDIOM(wide, __field(uint64_t, n) __field(uint64_t, time), (__entry->n = 1ULL << 40; __entry->time = 1000000042),
      "%s %s %llu.%09u", __print_symbolic_u64(__entry->n, {1ULL << 40, "HIGH"}),
      __print_flags_u64(__entry->n | 1, "|", {1, "LOW"}, {1ULL << 40, "HIGH"}),
      __print_ns_to_secs(__entry->time), __print_ns_without_secs(__entry->time))
/* prints: BUSY 0x8 EIO A|0x4 20 01 2001 {0x120,0xb80d} 00000001,0000004e */
IDIOM(helpers_in_program, __field(int, n) __bitmask(mask, 64), (__entry->n = 2; __assign_bitmask(mask, &cpus, 64)),
      "%s %s %s %s %s %s %s %s", __print_symbolic(twice(__entry->n), {BUSY, "BUSY"}),
      __print_symbolic(twice(4), {BUSY, "BUSY"}), __print_symbolic(-EIO, {-EIO, "EIO"}),
      __print_flags(twice(3), "|", {2, "A"}, {8, "B"}), __print_hex(sixteen, __entry->n),
      __print_hex_str(sixteen, 2), __print_array(sixteen, 2, 2), __get_bitmask(mask))
/* prints: 00000001,0000004e 1-3,6,32 04e {0x4e,0x1} */
IDIOM(bits, __bitmask(mask, 64), (__assign_bitmask(mask, &cpus, 64)),
      "%s %*pbl %*pb %s", __get_bitmask(mask), 64, __get_dynamic_array(mask), 12, __get_dynamic_array(mask),
      __print_dynamic_array(mask, 4))
/* prints: 127.0.0.1 127.000.000.001 2001:db8::abcd 2001:0db8:0000:0000:0000:0000:0000:abcd */
IDIOM(internet, __field(uint32_t, four) __array(char, six, 16),
      (__entry->four = htonl(INADDR_LOOPBACK); memcpy(__entry->six, sixteen, 16)),
      "%pI4 %pi4 %pI6c %pI6", &__entry->four, &__entry->four, __entry->six, __entry->six)
/* prints: 127.0.0.1:80 */
IDIOM(socket, __sockaddr(peer, sizeof(struct sockaddr_in)),
      (struct sockaddr_in peer = {AF_INET, htons(80), {htonl(INADDR_LOOPBACK)}, {0}};
       __assign_sockaddr(peer, &peer, sizeof(peer))),
      "%pISpc", __get_sockaddr(peer))
/* prints: 20:01:0d:b8:00:00 20010db8-0000-0000-0000-00000000abcd 01 0d b8 20:01 */
IDIOM(hardware, __array(unsigned char, id, 16), (memcpy(__entry->id, sixteen, 16)),
      "%pM %pU %*ph %2phC", __entry->id, __entry->id, 3, &__entry->id[1], __entry->id)
/* prints: 32.1.13.184 200 */
IDIOM(internet_in_program, __field(const void *, p), (__entry->p = sixteen),
      "%pI4 %d", __entry->p, twice(100))
/* prints: 0x40 -ENOENT */
IDIOM(addresses, __field(void *, p) __field(void *, error), (__entry->p = (void *)0x40; __entry->error = (void *)-ENOENT),
      "%pS %pe", __entry->p, __entry->error)
/* clang-format on */

int main(void)
{
    return 0;
}
