/*
 * debug_file.c - finds an object's separate debug file, where gdb would.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "symbols/debuginfod.h"
#include "symbols/tables.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* A search for the file that belongs with `owner`. */
struct hunt {
    struct object_tables *tables;
    const struct elf_file *owner;
    struct elf_file *found;
    const char *found_path; /* in the tables' arena */
    struct text path;
};

/* With no build id, equal program headers are the best sign that two files belong together. */
static bool belongs_to(const struct elf_file *debug, const struct elf_file *elf)
{
    if (elf->build_id.size > 0)
        return debug->build_id.size == elf->build_id.size &&
               memcmp(debug->build_id.data, elf->build_id.data, elf->build_id.size) == 0;
    if (debug->header_count != elf->header_count)
        return false;
    for (size_t i = 0; i < elf->header_count; i++) {
        if (debug->headers[i].p_vaddr != elf->headers[i].p_vaddr ||
            debug->headers[i].p_memsz != elf->headers[i].p_memsz)
            return false;
    }
    return true;
}

static void try_file(struct hunt *hunt, const char *path)
{
    struct stat status;

    if (hunt->found->handle || elf_file_open(hunt->found, path, &status) < 0)
        return;
    if (belongs_to(hunt->found, hunt->owner))
        hunt->found_path = arena_strdup(&hunt->tables->arena, text_string(&hunt->path));
    else
        elf_file_close(hunt->found);
}

/* Tries the path as the process sees it, then as the tracer does; and empties it. */
static void try_path(struct hunt *hunt)
{
    char rooted[PATH_MAX + 32];

    snprintf(rooted, sizeof(rooted), "/proc/%d/root%s", space_pid(hunt->tables->space),
             text_string(&hunt->path));
    try_file(hunt, rooted);
    try_file(hunt, text_string(&hunt->path));
    hunt->path.length = 0;
}

static void try_build_id(struct hunt *hunt)
{
    struct bytes id = hunt->owner->build_id;

    if (id.size == 0)
        return;
    text_printf(&hunt->path, DEBUG_ROOT "/.build-id/%02x/", id.data[0]);
    for (size_t i = 1; i < id.size; i++)
        text_printf(&hunt->path, "%02x", id.data[i]);
    text_puts(&hunt->path, ".debug");
    try_path(hunt);
}

static void try_debug_link(struct hunt *hunt, const char *object_path)
{
    static const char *const places[][2] = {{"", "/"}, {"", "/.debug/"}, {DEBUG_ROOT, "/"}};
    const Elf64_Shdr *section = elf_file_section(hunt->owner, ".gnu_debuglink");
    const char *link = bytes_string(elf_file_section_bytes(hunt->owner, section, 1), 0);
    const char *slash = strrchr(object_path, '/');

    for (size_t i = 0; link && slash && i < ARRAY_LENGTH(places); i++) {
        /* The link may have the name of the stripped file itself. */
        if (i == 0 && strcmp(link, slash + 1) == 0)
            continue;
        text_printf(&hunt->path, "%s%.*s%s%s", places[i][0], (int)(slash - object_path),
                    object_path, places[i][1], link);
        try_path(hunt);
    }
}

static void try_debuginfod(struct hunt *hunt)
{
    char *path = hunt->found->handle ? NULL : debuginfod_fetch(hunt->owner->build_id);

    if (path)
        try_file(hunt, path);
    free(path);
}

static struct hunt hunt_debug_file(struct object_tables *tables)
{
    return (struct hunt){.tables = tables, .owner = &tables->elf, .found = &tables->debug_elf};
}

const struct elf_file *object_debug_elf(const struct object *object)
{
    struct object_tables *tables = object->tables;

    if (!tables->sought_debug_elf) {
        struct hunt hunt = hunt_debug_file(tables);

        try_build_id(&hunt);
        try_debug_link(&hunt, object->path);
        text_release(&hunt.path);
        tables->debug_path = hunt.found_path;
        tables->sought_debug_elf = true;
    }
    return tables->debug_elf.handle ? &tables->debug_elf : NULL;
}

const struct elf_file *object_fetch_debug_elf(const struct object *object)
{
    struct object_tables *tables = object->tables;

    if (!object_debug_elf(object) && !tables->fetched_debug_elf) {
        struct hunt hunt = hunt_debug_file(tables);

        try_debuginfod(&hunt);
        text_release(&hunt.path);
        tables->fetched_debug_elf = true;
    }
    return object_debug_elf(object);
}

bool object_open_supplement(const struct object *object, const struct elf_file *referrer,
                            const char *name, struct bytes build_id, struct elf_file *out)
{
    struct object_tables *tables = object->tables;
    struct hunt hunt = {
        .tables = tables, .owner = &(struct elf_file){.build_id = build_id}, .found = out};
    const char *beside = referrer == &tables->elf ? object->path : tables->debug_path;
    const char *slash = beside && *name != '/' ? strrchr(beside, '/') : NULL;

    try_build_id(&hunt);
    text_printf(&hunt.path, "%.*s%s", slash ? (int)(slash + 1 - beside) : 0, slash ? beside : "",
                name);
    try_path(&hunt);
    try_debuginfod(&hunt);
    text_release(&hunt.path);
    return out->handle;
}

struct attachment *object_debuginfo(const struct object *object)
{
    return &object->tables->debuginfo;
}
