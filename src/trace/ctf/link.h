/*
 * link.h - completes a parsed model: ties each location to the integer that it names, and works
 * out alignments and sizes.
 */
#ifndef DOWSE_TRACE_CTF_LINK_H
#define DOWSE_TRACE_CTF_LINK_H

#include "trace/ctf/model.h"

/* A class that cannot be linked is a fault of the metadata. The other classes stay usable. */
void ctf_link(struct ctf_metadata *metadata);

#endif
