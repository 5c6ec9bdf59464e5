/*
 * flamegraph.h - draws stacks as a self-contained SVG, with zoom and search.
 */
#ifndef DOWSE_OUTPUT_FORMATS_FLAMEGRAPH_H
#define DOWSE_OUTPUT_FORMATS_FLAMEGRAPH_H

#include "output/formats/folded.h"

/* The stacks must have been merged. */
void flamegraph_draw(struct text *out, const struct folded_stacks *list);

#endif
