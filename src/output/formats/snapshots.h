/*
 * snapshots.h - the base of the formats that show aggregations and nothing else.
 */
#ifndef DOWSE_OUTPUT_FORMATS_SNAPSHOTS_H
#define DOWSE_OUTPUT_FORMATS_SNAPSHOTS_H

#include "output/output.h"

/* An aggregation as it was last printed. */
struct snapshot {
    const char *name;
    struct text text;
};

struct snapshot_output {
    struct output base;
    VECTOR(struct snapshot) snapshots;
    bool has_changed;
    bool is_ending; /* END has fired */
    bool left_out_actions;
    struct text scratch;
};

/* The aggregation's text, emptied for a new snapshot. Returns NULL, and fails the writer. */
struct text *snapshots_replace(struct snapshot_output *output, const struct totals *totals);

/* A key as text with no control characters but tabs and newlines. */
void snapshots_spell_key(struct text *out, const struct value *key);

/* Operations for such a format. */
void snapshots_leave_out(struct output *output, const struct dif_action *action,
                         const struct value *values);
void snapshots_destroy(struct output *output);

/* What its finish operation returns, unless it has something worse to say. */
const char *snapshots_remark(const struct snapshot_output *output);

#endif
