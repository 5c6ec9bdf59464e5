#include "base/map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct map_entry {
    const void *key; /* NULL in an unused entry */
    uint32_t size;
    uint32_t hash;
    void *value;
};

uint64_t map_hash(const void *key, size_t size)
{
    const char *bytes = key;
    uint64_t hash = size;

    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;

        if (size - at >= sizeof(word))
            memcpy(&word, bytes + at, sizeof(word));
        else
            memcpy(&word, bytes + at, size - at);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    hash *= 0xd6e8feb86659fd93U;
    return hash ^ hash >> 32;
}

/* Returns the key's entry, or the unused one where it belongs. */
static struct map_entry *find(const struct map *map, const void *key, size_t size, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct map_entry *entry = &map->entries[at & (map->capacity - 1)];

        if (!entry->key)
            return entry;
        if (entry->hash == hash && entry->size == size && (!size || !memcmp(entry->key, key, size)))
            return entry;
    }
}

static int grow(struct map *map)
{
    struct map grown = {.capacity = map->capacity ? map->capacity * 2 : 16};

    grown.entries = calloc(grown.capacity, sizeof(*grown.entries));
    if (!grown.entries)
        return -ENOMEM;
    for (size_t i = 0; i < map->capacity; i++) {
        const struct map_entry *entry = &map->entries[i];

        if (entry->key)
            *find(&grown, entry->key, entry->size, entry->hash) = *entry;
    }
    free(map->entries);
    map->entries = grown.entries;
    map->capacity = grown.capacity;
    return 0;
}

void *map_get(const struct map *map, const void *key, size_t size)
{
    return map->count ? find(map, key, size, (uint32_t)map_hash(key, size))->value : NULL;
}

const void *map_borrow_key(const struct map *map, const void *key, size_t size)
{
    return map->count ? find(map, key, size, (uint32_t)map_hash(key, size))->key : NULL;
}

int map_put(struct map *map, const void *key, size_t size, void *value)
{
    if (size > UINT32_MAX || (map->count * 4 >= map->capacity * 3 && grow(map) < 0))
        return -ENOMEM;

    uint32_t hash = (uint32_t)map_hash(key, size);
    struct map_entry *entry = find(map, key, size, hash);

    if (!entry->key) {
        entry->key = arena_copy(&map->keys, key, size);
        if (!entry->key)
            return -ENOMEM;
        entry->size = (uint32_t)size;
        entry->hash = hash;
        map->count++;
    }
    entry->value = value;
    return 0;
}

void *map_get_string(const struct map *map, const char *key)
{
    return map_get(map, key, strlen(key));
}

int map_put_string(struct map *map, const char *key, void *value)
{
    return map_put(map, key, strlen(key), value);
}

void *map_next(const struct map *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        void *value = map->entries[(*cursor)++].value;

        if (value)
            return value;
    }
    return NULL;
}

void map_release(struct map *map)
{
    free(map->entries);
    arena_release(&map->keys);
    *map = (struct map){0};
}
