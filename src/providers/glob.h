/*
 * glob.h - matches one glob against a name. An empty glob matches anything.
 */
#ifndef DOWSE_PROVIDERS_GLOB_H
#define DOWSE_PROVIDERS_GLOB_H

#include <stdbool.h>

bool pattern_matches(const char *pattern, const char *text);

/* Whether the pattern can match only itself. */
bool pattern_is_literal(const char *pattern);

#endif
