/*
 * map.h - a hash map from byte strings to pointers. A zeroed map is empty and ready.
 *
 * The map copies its keys. It never owns the values, and has no removal: store NULL instead.
 */
#ifndef DOWSE_BASE_MAP_H
#define DOWSE_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

struct map {
    struct map_entry *entries;
    size_t count;
    size_t capacity;
    struct arena keys;
};

uint64_t map_hash(const void *key, size_t size);

/* Returns NULL for an absent key. */
void *map_get(const struct map *map, const void *key, size_t size);

/* Returns the map's own copy of a key, which lasts until map_release; or NULL if it is absent. */
const void *map_borrow_key(const struct map *map, const void *key, size_t size);

/* Adds or replaces. Returns 0 or -ENOMEM. */
int map_put(struct map *map, const void *key, size_t size, void *value);

void *map_get_string(const struct map *map, const char *key);
int map_put_string(struct map *map, const char *key, void *value);

/* Yields each non-NULL value in no set order, then NULL. Start with *cursor at zero. */
void *map_next(const struct map *map, size_t *cursor);

void map_release(struct map *map);

#endif
