/*
 * totals.h - one aggregation's keys and tallies, since tracing began.
 *
 * Keys are held by value, so that updates which encode one key differently share its entry.
 */
#ifndef DOWSE_OUTPUT_AGGREGATIONS_TOTALS_H
#define DOWSE_OUTPUT_AGGREGATIONS_TOTALS_H

#include "output/aggregations/result.h"
#include "output/value.h"

/* A key, then its tally. It stays put until the totals next change. */
struct entry;

struct totals {
    struct dif_aggregation aggregation;
    int64_t divisor;
    bool was_printed;
    size_t count;

    struct text entries; /* end to end, each aligned to 8 */
    uint64_t *slots;     /* a hash table of the entries' offsets */
    size_t slot_count;
};

void totals_init(struct totals *totals, const struct dif_aggregation *aggregation);
void totals_release(struct totals *totals);

/* Takes one value for each of the aggregation's keys. Returns 0, -EBADMSG or -ENOMEM. */
int totals_add(struct totals *totals, const struct value *keys, uint32_t bucket,
               const uint64_t *words);

/* Empties every tally, and keeps the keys. */
void totals_clear(struct totals *totals);

/* Removes all entries but these. Returns 0, or -ENOMEM with nothing changed. */
int totals_keep(struct totals *totals, const struct entry *const *entries, size_t count);

/* The entry after `entry`, or the first for NULL. Returns NULL at the end. */
const struct entry *totals_next(const struct totals *totals, const struct entry *entry);

/* The entry with the same key as one of another aggregation, or NULL. */
const struct entry *totals_find(const struct totals *totals, const struct entry *like);

/* A NULL entry gives an empty result. */
struct result totals_result(const struct totals *totals, const struct entry *entry);

/* Fills one value for each of the aggregation's keys. They point into the entry. */
void totals_keys(const struct totals *totals, const struct entry *entry, struct value *keys);

#endif
