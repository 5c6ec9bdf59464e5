#include "providers/cxx_names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/vector.h"
#include "providers/glob.h"

enum {
    LONGEST_NAME = 2048,
};

static size_t word_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static bool contains(const char *text, const char *word, size_t length)
{
    for (; (text = strchr(text, *word)); text++)
        if (strncmp(text, word, length) == 0)
            return true;
    return false;
}

/* Mangling keeps a program's own words as they are, and abbreviates these. */
static bool may_be_abbreviated(const char *word, size_t length)
{
    static const char abbreviated[] =
        "std allocator basic_string basic_istream basic_ostream basic_iostream char_traits "
        "anonymous namespace lambda const unsigned signed bool char short int long float double "
        "void non virtual thunk to as impl for closure transaction clone";

    return contains(abbreviated, word, length);
}

/* Only the words before any parameters, template arguments or character class are checked. */
static bool stands_a_chance(const char *pattern, const char *mangled)
{
    const char *operator_name = strstr(pattern, "operator");
    const char *end = pattern + strcspn(pattern, "(<[\\");

    if (operator_name && operator_name < end)
        end = operator_name;
    for (const char *word = pattern; word < end;) {
        size_t length = word_length(word);

        if (length > 0 && !contains(mangled, word, length) && !may_be_abbreviated(word, length))
            return false;
        word += length > 0 ? length : 1;
    }
    return true;
}

/* Cuts the name at the bracket that `close` closes. Returns whether there is one. */
static bool cut_at_opening(char *name, char *close, char open)
{
    int depth = 0;

    for (size_t i = (size_t)(close - name); i > 0; i--) {
        depth += (name[i] == *close) - (name[i] == open);
        if (depth == 0) {
            name[i] = '\0';
            return true;
        }
    }
    return false;
}

/* Cuts off a last part in brackets, such as <long> or [abi:cxx11]. */
static bool cut_suffix(char *name, char open, char close)
{
    char *last = name + strlen(name) - 1;

    return last > name && *last == close && last[-1] != open && cut_at_opening(name, last, open);
}

/* What follows the first `separator` outside all brackets and before any operator; or NULL. */
static char *after_separator(char *name, const char *separator)
{
    int depth = 0;

    for (; *name && (depth > 0 || strncmp(name, "operator", strlen("operator")) != 0); name++) {
        depth += (*name == '<' || *name == '(') - (*name == '>' || *name == ')');
        if (depth == 0 && strncmp(name, separator, strlen(separator)) == 0)
            return name + strlen(separator);
    }
    return NULL;
}

static bool matches_in_scope(const char *pattern, char *name, bool any_scope)
{
    for (; name; name = any_scope ? after_separator(name, "::") : NULL) {
        if (pattern_matches(pattern, name))
            return true;
    }
    return false;
}

/* Rust's <shop::Cart as shop::Price>::total is known as shop::Cart::total too. */
static bool matches_as_method(const char *pattern, const char *full, bool any_scope)
{
    const char *trait = strstr(full, " as ");
    const char *method = trait ? strstr(trait, ">::") : NULL;
    char name[LONGEST_NAME];

    if (!method)
        return false;
    snprintf(name, sizeof(name), "%.*s%s", (int)(trait - full - 1), full + 1, method + 1);
    return cxx_plain_name_matches(pattern, name, any_scope);
}

bool cxx_plain_name_matches(const char *pattern, const char *full, bool any_scope)
{
    char buffer[LONGEST_NAME];
    char *name = buffer;
    char *close;

    if (!*full || strlen(full) >= sizeof(buffer))
        return false;
    memcpy(buffer, full, strlen(full) + 1);
    if (strpbrk(pattern, "(?") && matches_in_scope(pattern, name, any_scope))
        return true;

    close = strrchr(name, ')');
    if (close)
        cut_at_opening(name, close, '(');
    else if (*name == '<' && matches_as_method(pattern, full, any_scope))
        return true;
    for (char *rest; (rest = after_separator(name, " ")) && *rest;)
        name = rest; /* past a template's return type */
    do {
        if (matches_in_scope(pattern, name, any_scope))
            return true;
    } while (cut_suffix(name, '<', '>') || cut_suffix(name, '[', ']'));
    return false;
}

bool cxx_name_matches(const char *pattern, const struct object *object, const char *mangled,
                      bool any_scope)
{
    if (!symbol_is_mangled(mangled) || !stands_a_chance(pattern, mangled))
        return false;

    const char *full = object_demangle(object, mangled);

    /* A thunk goes on to the function itself, and a clone is only a part or a variant of it. */
    return strcmp(pattern, full) == 0 || (mangled[2] != 'T' && mangled[2] != 'G' &&
                                          object_cloned_from(object, mangled) == mangled &&
                                          cxx_plain_name_matches(pattern, full, any_scope));
}
