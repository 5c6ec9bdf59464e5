#include "providers/glob.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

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
