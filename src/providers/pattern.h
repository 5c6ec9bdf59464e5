/*
 * pattern.h - the globs of a probe description. An empty one matches anything.
 */
#ifndef DOWSE_PROVIDERS_PATTERN_H
#define DOWSE_PROVIDERS_PATTERN_H

#include <stdbool.h>

#include "providers/glob.h"
#include "providers/probe.h"

/* By soname, file name or path, with or without suffixes; "a.out" is the executable. */
bool pattern_matches_module(const char *pattern, const struct object *object);

/* By the symbol's own name, or by the plain forms of a C++ or Rust name, as in cxx_name_matches. */
bool pattern_matches_function(const char *pattern, const struct object *object, const char *symbol,
                              bool any_scope);

bool description_matches(const struct probe_description *description, const struct probe *probe);

#endif
