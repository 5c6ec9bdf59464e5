#include "providers/pattern.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "providers/cxx_names.h"

static bool follows(const char *start, const char *at, const char *text)
{
    size_t length = strlen(text);

    return (size_t)(at - start) >= length && strncmp(at - length, text, length) == 0;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Whether this * is part of a name: f(char*), f(void (*)()), operator*(int), Go's (*T).f */
static bool is_pointer_star(const char *start, const char *star, int depth)
{
    if (follows(start, star, "operator") || follows(start, star, "operator->"))
        return star[1] == '(' || star[1] == '=';
    if (follows(start, star, "("))
        return follows(start, star, ".(") || starts_with(star, "*)(") || starts_with(star, "*&)(");
    if (depth <= 0 || follows(start, star, ", ") || strchr(",<", star[-1]))
        return false;
    return star[1] && strchr(",)>*& (", star[1]);
}

/* Whether this [ is part of a name: operator[], f[abi:cxx11](), f(int (&) [4]) */
static bool is_name_bracket(const char *start, const char *bracket)
{
    return (bracket[1] == ']' && bracket > start) || starts_with(bracket, "[abi:") ||
           starts_with(bracket, "[...]") || follows(start, bracket, " ");
}

bool pattern_is_literal(const char *pattern)
{
    int depth = 0;

    if (!strpbrk(pattern, "*?[\\"))
        return *pattern;
    for (const char *at = pattern; *at; at++) {
        if (*at == '?' || *at == '\\' || (*at == '*' && !is_pointer_star(pattern, at, depth)) ||
            (*at == '[' && !is_name_bracket(pattern, at)))
            return false;
        if (*at == '(' || *at == '<')
            depth++;
        else if ((*at == ')' || *at == '>') && depth > 0)
            depth--;
    }
    return true;
}

/* f(int,char *) is f(int, char*). */
static bool signatures_match(const char *left, const char *right)
{
    for (;; left++, right++) {
        left += *left == ' ';
        right += *right == ' ';
        if (*left != *right || !*left)
            return *left == *right;
    }
}

bool pattern_matches(const char *pattern, const char *text)
{
    if (pattern_is_literal(pattern))
        return strchr(pattern, '(') ? signatures_match(pattern, text) : strcmp(pattern, text) == 0;
    return !*pattern || fnmatch(pattern, text, 0) == 0;
}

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
