#include "runtime/table.h"

#include <string.h>

#include "runtime/parts.h"
#include "runtime/system.h"

void table_adopt(struct firing *firing)
{
    const struct layout *layout = firing_layout(firing);

    for (size_t side = 0; side < 2; side++) {
        struct table *table = table_in_slot(firing, layout, side);

        table->mask = layout->table_chains - 1;
        table->size = (uint32_t)layout->tables[side].size;
        if (!table->current.place) {
            table->current.address = (uint8_t *)table;
            table->current_mask = table->mask;
        }
    }
}

/* The slot's table for the side that is in use, which says where the current one is. */
static struct table *first_table(struct firing *firing)
{
    return (void *)((uint8_t *)firing + (uint32_t)firing->table);
}

static struct table_entry *entry_at(struct table *table, uint64_t offset)
{
    return (void *)((uint8_t *)table + offset);
}

static uint64_t end_of(const struct table *table)
{
    return table_first_entry(table->mask + UINT64_C(1)) + table->used;
}

/* Copies the entries into a new table, and links them there. */
static void move_entries(struct table *from, struct table *to)
{
    uint64_t at = end_of(to);

    memcpy(entry_at(to, at), entry_at(from, end_of(from) - from->used), from->used);
    to->used = from->used;
    while (at < end_of(to)) {
        struct table_entry *entry = entry_at(to, at);
        const uint64_t *key = entry->words + (entry->tag >> TABLE_TAG_SHIFT);
        uint64_t hash = 0;

        for (uint32_t i = 0; i < entry->key_words; i++)
            hash = key_mix(hash, key[i]);

        uint32_t *head =
            &to->heads[table_chain(to->mask, hash, table_tag_update(entry->tag), entry->bucket)];
        entry->next = *head;
        *head = (uint32_t)at;
        at = (uint64_t)((const uint8_t *)(key + entry->key_words) - (uint8_t *)to);
    }
}

/* dowse reads a table only while no thread updates it, so it need not know of the move. */
__attribute__((noinline)) static bool grow(struct firing *firing, uint64_t entry_size)
{
    struct pool_buffer *buffer = &first_table(firing)->current;
    struct pool_buffer old = *buffer;
    struct table *from = (void *)old.address;
    struct pool_buffer larger;

    if (!firing_layout(firing)->tables_grow ||
        !pool_take(firing, old.place, 2 * (sizeof(*from) + from->used + entry_size), &larger))
        return false;

    struct table *to = (void *)larger.address;
    to->size = (uint32_t)pool_size_of(larger.place);
    to->mask = table_chains_for(to->size) - 1;
    move_entries(from, to);
    compiler_barrier();
    *buffer = larger;
    compiler_barrier();
    first_table(firing)->current_mask = to->mask;
    pool_leave(firing->environment, old, true);
    return true;
}

static struct table_entry *add_entry(struct table *table, const uint32_t *head,
                                     uint32_t state_words, const struct key *key)
{
    struct table_entry *entry = entry_at(table, end_of(table));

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
        else if (i == 0 && operands[0] == address_make(REGION_CONTEXT, 0))
            firing->execname_hash = key.hash;
    }

    unsigned parts = update->parts;
    uint32_t state_words = update->state_words;
    uint64_t value = parts == PART_COUNT ? 0 : operands[update->keys.count];
    uint64_t weight = parts & PARTS_ARE_WEIGHTED ? operands[update->keys.count + 1] : 1;
    uint32_t bucket = update->has_buckets ? aggregating_bucket(&update->how, (int64_t)value) : 0;
    struct table *table = (void *)first_table(firing)->current.address;
    uint32_t *head = &table->heads[table_chain(table->mask, key.hash, index, bucket)];
    uint64_t size = sizeof(struct table_entry) + (state_words + key.count) * sizeof(uint64_t);
    struct table_entry *entry;

    for (uint32_t at = *head; at; at = entry->next) {
        entry = entry_at(table, at);
        if (entry->tag == table_tag(index, state_words) && entry->bucket == bucket &&
            entry->key_words == key.count && key_equals(&key, entry->words + state_words)) {
            parts_update(parts, entry->words, value, weight, false);
            return;
        }
    }
    if (end_of(table) + size > table->size) {
        if (!grow(firing, size)) {
            firing_drop(firing, DROP_AGGREGATION);
            return;
        }
        table = (void *)first_table(firing)->current.address;
        head = &table->heads[table_chain(table->mask, key.hash, index, bucket)];
    }
    entry = add_entry(table, head, state_words, &key);
    entry->tag = table_tag(index, state_words);
    entry->bucket = bucket;
    parts_update(parts, entry->words, value, weight, true);
    store_release(&table->used, table->used + (uint32_t)size);
    store_release(head, (uint32_t)((uint8_t *)entry - (uint8_t *)table));
}
