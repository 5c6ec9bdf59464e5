#include "runtime/table.h"

#include "runtime/parts.h"
#include "runtime/record.h"
#include "runtime/system.h"

struct lookup {
    uint32_t tag;
    uint32_t bucket;
    uint32_t key_size;
    uint32_t state_words;
    const uint64_t *key;
};

static bool matches(const struct table_entry *entry, const struct lookup *lookup)
{
    if (entry->tag != lookup->tag || entry->bucket != lookup->bucket ||
        entry->key_size != lookup->key_size)
        return false;
    for (uint64_t i = 0; i < table_words(lookup->key_size); i++)
        if (entry->words[lookup->state_words + i] != lookup->key[i])
            return false;
    return true;
}

static void fill_entry(struct table_entry *entry, const struct lookup *lookup)
{
    entry->tag = lookup->tag;
    entry->bucket = lookup->bucket;
    entry->key_size = lookup->key_size;
    for (uint32_t i = 0; i < lookup->state_words; i++)
        entry->words[i] = 0;
    for (uint64_t i = 0; i < table_words(lookup->key_size); i++)
        entry->words[lookup->state_words + i] = lookup->key[i];
}

static bool make_key(struct firing *firing, const struct image_update *update,
                     const uint64_t *operands, struct lookup *lookup)
{
    if (update->word_keys) {
        lookup->key = operands;
        lookup->key_size = update->keys.count * (uint32_t)sizeof(uint64_t);
        return true;
    }

    struct extent buffer = firing_layout(firing)->key;
    uint8_t *key = firing_slot_part(firing, buffer);
    int64_t size =
        record_encode(firing, &update->keys, operands, key, buffer.size - sizeof(uint64_t));

    if (size < 0)
        return false;
    table_pad_key((void *)key, (uint64_t)size);
    lookup->key = (const void *)key;
    lookup->key_size = (uint32_t)size;
    return true;
}

void table_update(struct firing *firing, uint32_t index, const uint64_t *operands)
{
    const struct image_update *update = &firing->probe->image->updates[index];
    const struct layout *layout = firing_layout(firing);
    unsigned parts = aggregating_parts(&update->how);
    uint64_t value = parts == PART_COUNT ? 0 : operands[update->keys.count];
    uint64_t weight = parts & PARTS_ARE_WEIGHTED ? operands[update->keys.count + 1] : 1;
    struct lookup lookup = {.tag = index + 1, .state_words = parts_words(parts)};

    if (!make_key(firing, update, operands, &lookup))
        return;
    if (aggregating_scale(&update->how) != SCALE_NONE)
        lookup.bucket = aggregating_bucket(&update->how, (int64_t)value);

    uint8_t *base = (uint8_t *)firing + (uint32_t)firing->table;
    struct table *table = (void *)base;
    uint64_t key_words = table_words(lookup.key_size);
    uint64_t hash = table_hash(lookup.key, key_words);
    uint32_t *head = &table->heads[table_chain(layout, hash, index, lookup.bucket)];
    struct table_entry *entry;

    for (uint32_t at = *head; at; at = entry->next) {
        entry = (void *)(base + at);
        if (matches(entry, &lookup)) {
            parts_update(parts, entry->words, value, weight, false);
            return;
        }
    }

    uint64_t at = table_first_entry(layout) + table->used;
    uint64_t size = sizeof(*entry) + (lookup.state_words + key_words) * sizeof(uint64_t);

    if (at + size > layout->tables[0].size) {
        firing_drop(firing, DROP_AGGREGATION);
        return;
    }
    entry = (void *)(base + at);
    fill_entry(entry, &lookup);
    parts_update(parts, entry->words, value, weight, true);
    entry->next = *head;
    store_release(&table->used, table->used + (uint32_t)size);
    store_release(head, (uint32_t)at);
}
