/*
 * salvage_packets.h - where a stream file's packets lie.
 */
#ifndef DOWSE_TRACE_CTF_SALVAGE_PACKETS_H
#define DOWSE_TRACE_CTF_SALVAGE_PACKETS_H

#include "base/vector.h"
#include "trace/ctf/salvage_trial.h"

struct packet_bounds {
    uint64_t start;
    uint64_t content_end;
    uint64_t end;
};

struct packet_list {
    VECTOR(struct packet_bounds) packets; /* the last may reach past the file's end */
    struct trial ending;                  /* fails if a header after them could not be read */
};

/* Uses TRIAL_STREAM. The caller releases the vector. */
int salvage_list_packets(const struct salvage *salvage, int fd, uint64_t size,
                         struct packet_list *list);

#endif
