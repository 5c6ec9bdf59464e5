#include "output/aggregations/totals.h"

#include <string.h>

#include "base/map.h"

/* In a key, a number is 8 bytes, and anything else is a 32-bit size and then its bytes. */
struct entry {
    uint32_t key_size;
    char key[];
};

/* A slot is 0, or the top of the key's hash above its entry's offset plus one. */
#define OFFSET_MASK ((UINT64_C(1) << 40) - 1)

enum {
    FIRST_SLOT_COUNT = 16
};

static size_t tally_offset(const struct entry *entry)
{
    return (sizeof(*entry) + entry->key_size + 7) & ~(size_t)7;
}

static size_t entry_size(const struct totals *totals, const struct entry *entry)
{
    return tally_offset(entry) + tally_size(&totals->aggregation.how);
}

static struct entry *entry_at(const struct totals *totals, size_t offset)
{
    return (struct entry *)(totals->entries.data + offset);
}

static void *tally_of(const struct entry *entry)
{
    return (char *)entry + tally_offset(entry);
}

static bool is_number(const struct dif_field *field)
{
    return field->kind == DIF_FIELD_INTEGER || field->kind == DIF_FIELD_FLOAT;
}

/* The slot that holds the key, or the free one where it belongs. */
static uint64_t *find_slot(const struct totals *totals, const struct entry *like, uint64_t hash)
{
    for (size_t i = hash;; i++) {
        uint64_t *slot = &totals->slots[i & (totals->slot_count - 1)];

        if (!*slot)
            return slot;
        if ((*slot ^ hash) > OFFSET_MASK)
            continue;

        const struct entry *entry = entry_at(totals, (*slot & OFFSET_MASK) - 1);
        if (entry->key_size == like->key_size && memcmp(entry->key, like->key, like->key_size) == 0)
            return slot;
    }
}

static uint64_t hash_of(const struct entry *entry)
{
    return map_hash(entry->key, entry->key_size);
}

static uint64_t slot_for(uint64_t hash, size_t offset)
{
    return (hash & ~OFFSET_MASK) | (offset + 1);
}

/* Indexes the entries afresh, with room for `wanted` of them. */
static int reindex(struct totals *totals, size_t wanted)
{
    size_t slot_count = FIRST_SLOT_COUNT;

    while (wanted > slot_count / 4 * 3)
        slot_count *= 2;

    uint64_t *slots = calloc(slot_count, sizeof(*slots));
    if (!slots)
        return -ENOMEM;
    free(totals->slots);
    totals->slots = slots;
    totals->slot_count = slot_count;
    for (size_t offset = 0; offset < totals->entries.length;) {
        const struct entry *entry = entry_at(totals, offset);
        uint64_t hash = hash_of(entry);

        *find_slot(totals, entry, hash) = slot_for(hash, offset);
        offset += entry_size(totals, entry);
    }
    return 0;
}

void totals_init(struct totals *totals, const struct dif_aggregation *aggregation)
{
    *totals = (struct totals){.aggregation = *aggregation, .divisor = 1};
}

void totals_release(struct totals *totals)
{
    totals_clear(totals);
    text_release(&totals->entries);
    free(totals->slots);
}

/* Appends an entry with an empty tally, which no slot names yet. */
static int append_entry(struct totals *totals, const struct value *keys)
{
    const struct dif_fields *fields = &totals->aggregation.keys;
    struct text *entries = &totals->entries;
    size_t start = entries->length;

    text_extend(entries, sizeof(struct entry));
    for (uint32_t i = 0; i < fields->count; i++) {
        if (is_number(&fields->items[i]) != !keys[i].bytes)
            return -EBADMSG;
        if (keys[i].bytes) {
            text_append(entries, &(uint32_t){(uint32_t)keys[i].size}, sizeof(uint32_t));
            text_append(entries, keys[i].bytes, keys[i].size);
        } else {
            text_append(entries, &keys[i].integer, sizeof(uint64_t));
        }
    }
    if (entries->failed)
        return -ENOMEM;

    struct entry *entry = entry_at(totals, start);
    entry->key_size = (uint32_t)(entries->length - start - sizeof(*entry));
    text_fill(entries, 0, start + entry_size(totals, entry) - entries->length);
    return entries->failed ? -ENOMEM : 0;
}

int totals_add(struct totals *totals, const struct value *keys, uint32_t bucket,
               const uint64_t *words)
{
    const struct aggregating *how = &totals->aggregation.how;
    size_t offset = totals->entries.length;

    if (bucket >= aggregating_bucket_count(how))
        return -EBADMSG;
    if (totals->count >= totals->slot_count / 4 * 3 && reindex(totals, totals->count + 1) < 0)
        return -ENOMEM;

    int rc = append_entry(totals, keys);
    if (rc < 0) {
        totals->entries.length = offset;
        return rc;
    }

    uint64_t hash = hash_of(entry_at(totals, offset));
    uint64_t *slot = find_slot(totals, entry_at(totals, offset), hash);
    if (*slot) {
        totals->entries.length = offset;
    } else {
        *slot = slot_for(hash, offset);
        totals->count++;
    }
    return tally_add(how, tally_of(entry_at(totals, (*slot & OFFSET_MASK) - 1)), bucket, words);
}

void totals_clear(struct totals *totals)
{
    for (const struct entry *entry = NULL; (entry = totals_next(totals, entry));)
        tally_clear(&totals->aggregation.how, tally_of(entry));
}

int totals_keep(struct totals *totals, const struct entry *const *entries, size_t count)
{
    struct totals kept = *totals;

    kept.entries = (struct text){0};
    kept.slots = NULL;
    kept.count = count;
    for (size_t i = 0; i < count; i++)
        text_append(&kept.entries, entries[i], entry_size(totals, entries[i]));
    if (kept.entries.failed || reindex(&kept, count) < 0) {
        text_release(&kept.entries);
        return -ENOMEM;
    }
    /* The copies now own what their tallies hold. */
    for (size_t i = 0; i < count; i++)
        memset(tally_of(entries[i]), 0, tally_size(&totals->aggregation.how));
    totals_release(totals);
    *totals = kept;
    return 0;
}

const struct entry *totals_next(const struct totals *totals, const struct entry *entry)
{
    size_t offset = 0;

    if (entry)
        offset = (size_t)((const char *)entry - totals->entries.data) + entry_size(totals, entry);
    return offset < totals->entries.length ? entry_at(totals, offset) : NULL;
}

const struct entry *totals_find(const struct totals *totals, const struct entry *like)
{
    uint64_t slot = totals->count ? *find_slot(totals, like, hash_of(like)) : 0;

    return slot ? entry_at(totals, (slot & OFFSET_MASK) - 1) : NULL;
}

struct result totals_result(const struct totals *totals, const struct entry *entry)
{
    return (struct result){&totals->aggregation.how, entry ? tally_of(entry) : NULL,
                           totals->divisor};
}

void totals_keys(const struct totals *totals, const struct entry *entry, struct value *keys)
{
    const struct dif_fields *fields = &totals->aggregation.keys;
    const char *next = entry->key;

    for (uint32_t i = 0; i < fields->count; i++) {
        uint32_t size;

        keys[i] = (struct value){.field = &fields->items[i]};
        if (is_number(keys[i].field)) {
            memcpy(&keys[i].integer, next, sizeof(uint64_t));
            next += sizeof(uint64_t);
            continue;
        }
        memcpy(&size, next, sizeof(size));
        keys[i].bytes = next + sizeof(size);
        keys[i].size = size;
        next = keys[i].bytes + size;
    }
}
