/*
 * perf_map.h - names for the code that a JIT compiler makes, from /tmp/perf-PID.map.
 *
 * Each line is a start and a size in hexadecimal, then a name. The process writes the file, so
 * nothing in it is trusted. A later line overrides an earlier one, as code space is used again.
 */
#ifndef DOWSE_SYMBOLS_PERF_MAP_H
#define DOWSE_SYMBOLS_PERF_MAP_H

#include <stdbool.h>
#include <stdint.h>

struct perf_map;

/* Notes where a running process would write its map, and reads nothing yet. May return NULL. */
struct perf_map *perf_map_create(int pid);
void perf_map_destroy(struct perf_map *map);

/* Reads what is new in the file first. The name lives as long as the map; NULL if there is none. */
const char *perf_map_find(struct perf_map *map, uint64_t address, uint64_t *offset);

/* Whether the last look-up found a file. */
bool perf_map_exists(const struct perf_map *map);

#endif
