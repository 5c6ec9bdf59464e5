/*
 * demangle.c - the names of C++ and Rust symbols as their source spells them, by libiberty.
 */
#include <libiberty/demangle.h>
#include <string.h>

#include "symbols/clones.h"
#include "symbols/tables.h"

/* Rust's newer mangling gives <shop::Cart>::add and same::<u8>. The older has neither form. */
static void simplify_path(char *path)
{
    int depth = 0;

    for (char *at; (at = strstr(path, "::<")) && strncmp(at, "::<impl ", strlen("::<impl ")) != 0;)
        memmove(at, at + 2, strlen(at + 2) + 1);
    for (char *at = path; *path == '<' && *at && (depth != 1 || *at != ' '); at++) {
        depth += (*at == '<') - (*at == '>' && at[-1] != '-');
        if (depth == 0) {
            memmove(at, at + 1, strlen(at));
            memmove(path, path + 1, strlen(path));
            return;
        }
    }
}

/* Rust's older mangling is C++'s with a hash at the end, so Rust comes first. */
static char *demangle(const char *name)
{
    char *path = rust_demangle(name, 0);

    if (!path)
        return cplus_demangle_v3(name, DMGL_PARAMS | DMGL_ANSI);
    simplify_path(path);
    return path;
}

bool symbol_is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

enum spelling {
    SPELLING_DEMANGLED,
    SPELLING_WITHOUT_SUFFIXES
};

static const char *spell(const struct object *object, const char *name, enum spelling spelling)
{
    struct object_tables *tables = object->tables;
    const uintptr_t key[] = {(uintptr_t)name, spelling};
    char *kept = map_get(&tables->demangled, key, sizeof(key));
    size_t length;

    if (kept)
        return kept;
    if (spelling == SPELLING_DEMANGLED) {
        char *plain = demangle(name);

        kept = arena_strdup(&tables->arena, plain ? plain : name);
        free(plain);
    } else {
        clone_kind_of(name, &length);
        kept = arena_strndup(&tables->arena, name, length);
    }
    return kept && map_put(&tables->demangled, key, sizeof(key), kept) == 0 ? kept : name;
}

const char *object_demangle(const struct object *object, const char *name)
{
    return symbol_is_mangled(name) ? spell(object, name, SPELLING_DEMANGLED) : name;
}

const char *object_cloned_from(const struct object *object, const char *name)
{
    size_t length;

    return strchr(name, '.') && !object->is_go && clone_kind_of(name, &length) != CLONE_NONE
               ? spell(object, name, SPELLING_WITHOUT_SUFFIXES)
               : name;
}
