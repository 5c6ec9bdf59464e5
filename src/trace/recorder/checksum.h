/*
 * checksum.h - lets dowse notice a recording's packet that has been damaged.
 */
#ifndef DOWSE_TRACE_RECORDER_CHECKSUM_H
#define DOWSE_TRACE_RECORDER_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* Of what follows the checksum's own place. `size` is the content's, the header included. */
uint32_t packet_checksum(const char *packet, size_t size);

/* The `place` of the first packet in the stream file with this name. The others add their offsets.
 */
uint32_t packet_first_place(const char *file);

#endif
