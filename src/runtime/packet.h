/*
 * packet.h - CTF packets and their events, as they lie in a thread's ring and in a recording.
 *
 * A packet holds the events of one thread on one CPU. An event is its id, the low half of its time,
 * and its fields, all packed and little-endian. So a packet ends before 2^32 ns pass with no event.
 */
#ifndef DOWSE_RUNTIME_PACKET_H
#define DOWSE_RUNTIME_PACKET_H

#include <stdint.h>

#define PACKET_MAGIC UINT32_C(0xc1fc1fc1)

enum {
    PACKET_PAGE = 4096, /* a packet is larger only if one event needs that */
    EVENT_EXECNAME_SIZE = 16,
    EVENT_ID_SIZE = 3,
    EVENT_HEADER_SIZE = EVENT_ID_SIZE + 4,
    EVENT_ID_MASK = (1 << 8 * EVENT_ID_SIZE) - 1,
    /* What a packet's start would read as. Every event's id is less. */
    EVENT_ID_OF_PACKET = PACKET_MAGIC & EVENT_ID_MASK
};

/* Each engine numbers threads in its own way, and the kernel's numbers have this bit. */
#define EVENT_KERNEL_SERIAL UINT32_C(0x80000000)

struct event_thread {
    uint32_t serial; /* differs for a later thread with these ids; 0 if it is not known */
    uint32_t cpu;
    uint32_t pid;
    uint32_t tid;
    char execname[EVENT_EXECNAME_SIZE]; /* padded with at least one NUL */
};

/*
 * A ring's writer sets only `magic`, `thread` and `begin`. To other readers of CTF, what lies
 * between the magic number and the thread's CPU is padding.
 */
struct __attribute__((packed)) packet_header {
    uint32_t magic;
    uint32_t checksum; /* of the content that follows it */
    uint32_t place;    /* from the file's name and the packet's offset in it */
    struct event_thread thread;
    uint64_t begin;
    uint64_t end;
    uint32_t content_bits;
    uint32_t packet_bits;
    uint64_t discarded; /* events, since the stream began */
};

static inline uint32_t packet_event_id(const void *event)
{
    uint32_t word;

    __builtin_memcpy(&word, event, sizeof(word));
    return word & EVENT_ID_MASK;
}

/* `previous` is the time of the event before, or the packet's beginning. */
static inline uint64_t packet_event_time(const void *event, uint64_t previous)
{
    uint32_t low;

    __builtin_memcpy(&low, (const uint8_t *)event + EVENT_ID_SIZE, sizeof(low));
    return previous + (low - (uint32_t)previous);
}

static inline void packet_put_event(void *event, uint32_t id, uint64_t time)
{
    uint32_t low = (uint32_t)time;

    __builtin_memcpy(event, &id, sizeof(id));
    __builtin_memcpy((uint8_t *)event + EVENT_ID_SIZE, &low, sizeof(low));
}

#endif
