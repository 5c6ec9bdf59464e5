#include "runtime/table.h"

#include "runtime/parts.h"
#include "runtime/system.h"

static struct table_entry *add_entry(struct firing *firing, struct table *table, uint32_t *head,
                                     uint32_t state_words, const struct key *key)
{
    const struct layout *layout = firing_layout(firing);
    uint64_t at = table_first_entry(layout) + table->used;
    struct table_entry *entry = (void *)((uint8_t *)table + at);

    if (at + sizeof(*entry) + (state_words + key->count) * sizeof(uint64_t) >
        layout->tables[0].size)
        return NULL;
    entry->next = *head;
    entry->key_words = (uint32_t)key->count;
    for (uint32_t i = 0; i < state_words; i++)
        entry->words[i] = 0;
    for (uint64_t i = 0; i < key->count; i++)
        entry->words[state_words + i] = key->words[i];
    return entry;
}

void table_update(struct firing *firing, uint32_t index, const uint64_t *operands)
{
    const struct image_update *update = &firing->probe->image->updates[index];
    struct key key = key_start(firing);

    for (uint32_t i = 0; i < update->keys.count; i++) {
        if (update->keys.items[i].encoding == ENCODE_INTEGER)
            key_add_word(&key, operands[i]);
        else if (!key_add_memory(firing, &key, &update->keys.items[i], operands[i]))
            return;
    }

    unsigned parts = update->parts;
    uint32_t state_words = update->state_words;
    uint64_t value = parts == PART_COUNT ? 0 : operands[update->keys.count];
    uint64_t weight = parts & PARTS_ARE_WEIGHTED ? operands[update->keys.count + 1] : 1;
    uint32_t bucket = update->has_buckets ? aggregating_bucket(&update->how, (int64_t)value) : 0;
    uint8_t *base = (uint8_t *)firing + (uint32_t)firing->table;
    struct table *table = (void *)base;
    uint32_t *head = &table->heads[table_chain(firing_layout(firing), key.hash, index, bucket)];
    struct table_entry *entry;

    for (uint32_t at = *head; at; at = entry->next) {
        entry = (void *)(base + at);
        if (entry->tag == index + 1 && entry->bucket == bucket && entry->key_words == key.count &&
            key_equals(&key, entry->words + state_words)) {
            parts_update(parts, entry->words, value, weight, false);
            return;
        }
    }
    entry = add_entry(firing, table, head, state_words, &key);
    if (!entry) {
        firing_drop(firing, DROP_AGGREGATION);
        return;
    }
    entry->tag = index + 1;
    entry->bucket = bucket;
    parts_update(parts, entry->words, value, weight, true);
    store_release(&table->used,
                  (uint32_t)((uint8_t *)(entry->words + state_words + key.count) - base -
                             (int64_t)table_first_entry(firing_layout(firing))));
    store_release(head, (uint32_t)((uint8_t *)entry - base));
}
