#include "providers/pattern.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "providers/cxx_names.h"

bool description_matches(const struct probe_description *description, const struct probe *probe)
{
    return pattern_matches(description->provider, probe->provider) &&
           pattern_matches(description->module, probe->module) &&
           pattern_matches(description->function, probe->function) &&
           pattern_matches(description->name, probe->name);
}

/* "libc" and "libc.so" both name libc.so.6. */
static bool matches_file_name(const char *pattern, const char *name)
{
    char stem[NAME_MAX + 1];

    snprintf(stem, sizeof(stem), "%s", name);
    while (!pattern_matches(pattern, stem)) {
        char *dot = strrchr(stem, '.');

        if (!dot)
            return false;
        *dot = '\0';
    }
    return true;
}

bool pattern_matches_module(const char *pattern, const struct object *object)
{
    /* The vDSO repeats some of libc's names, and libc's functions call those. */
    if (object->is_gone || (object->is_vdso && !pattern_is_literal(pattern)))
        return false;
    return (object->is_executable && strcmp(pattern, "a.out") == 0) ||
           strcmp(pattern, object->path) == 0 || matches_file_name(pattern, object->name) ||
           matches_file_name(pattern, basename(object->path));
}

bool pattern_matches_function(const char *pattern, const struct object *object, const char *symbol,
                              bool any_scope)
{
    return pattern_matches(pattern, symbol) || cxx_name_matches(pattern, object, symbol, any_scope);
}
