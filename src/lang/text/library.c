/*
 * library.c - finds the D libraries, and puts them in order.
 */
#include "lang/text/source.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY(name) extern const char library_##name[];
#include "lang/text/libraries.def"
#undef LIBRARY

enum library_state {
    LIBRARY_FOUND,
    LIBRARY_WAITING, /* for those that it depends on */
    LIBRARY_LISTED,
    LIBRARY_SKIPPED,
};

struct library {
    const struct source *source;
    struct pragmas pragmas;
    enum library_state state;
};

struct shelf {
    struct compiler *compiler;
    VECTOR(struct library *) libraries;
    struct map by_name;
    struct source_list **tail;
};

/* The first library of a name hides later ones. */
static bool shelve(struct shelf *shelf, const char *name, const struct source *source)
{
    struct compiler *compiler = shelf->compiler;
    struct library *library = source ? compiler_alloc(compiler, 1, sizeof(*library)) : NULL;

    if (!library)
        return false;
    library->source = source;
    return (source->kind == SOURCE_PREDEFINED ||
            pragmas_read(compiler, source, &library->pragmas)) &&
           compiler_grew(compiler, vector_push(&shelf->libraries, library)) &&
           compiler_grew(compiler, map_put_string(&shelf->by_name, name, library));
}

static bool shelve_file(struct shelf *shelf, const char *folder, const char *name)
{
    struct compiler *compiler = shelf->compiler;
    const struct library *earlier = map_get_string(&shelf->by_name, name);
    char *path = compiler_keep(compiler, arena_printf(&compiler->arena, "%s/%s", folder, name));
    struct text text = {0};

    if (!path || (earlier && earlier->source->kind == SOURCE_LIBRARY))
        return path;

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int rc = fd < 0 ? -errno : text_read(&text, fd, SCRIPT_MAX_SIZE);

    if (fd >= 0)
        close(fd);
    if (rc < 0)
        compiler_accept(compiler, error_set(compiler->err, rc, "cannot read the library %s: %s",
                                            path, strerror(-rc)));
    else
        shelve(shelf, name,
               source_create(compiler, SOURCE_LIBRARY, path, text_string(&text), text.length));
    text_release(&text);
    return compiler->status == 0;
}

static int is_library(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');

    return entry->d_name[0] != '.' && entry->d_type != DT_DIR && dot && strcmp(dot, ".d") == 0;
}

static bool shelve_folder(struct shelf *shelf, const char *folder)
{
    struct compiler *compiler = shelf->compiler;
    struct dirent **entries;
    int count = scandir(folder, &entries, is_library, alphasort);

    if (count < 0)
        return compiler_accept(
            compiler, error_errno(compiler->err, "cannot read the library folder %s", folder));
    for (int i = 0; i < count; i++) {
        if (compiler->status == 0)
            shelve_file(shelf, folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return compiler->status == 0;
}

static bool list(struct shelf *shelf, struct library *library)
{
    struct compiler *compiler = shelf->compiler;
    bool is_usable = !library->pragmas.lacks_dependency;

    if (library->state != LIBRARY_FOUND)
        return true;
    library->state = LIBRARY_WAITING;
    for (const struct mention *need = library->pragmas.libraries; need; need = need->next) {
        struct library *other = map_get_string(&shelf->by_name, need->name);

        if (!other || other->state == LIBRARY_WAITING)
            return compiler_refuse(compiler, need->location, D_PRAGMA_DEPEND, "the library %s %s",
                                   need->name, other ? "depends on this one" : "was not found");
        if (!list(shelf, other))
            return false;
        is_usable &= other->state == LIBRARY_LISTED;
    }
    library->state = is_usable ? LIBRARY_LISTED : LIBRARY_SKIPPED;
    if (!is_usable)
        return true;

    struct source_list *item = compiler_alloc(compiler, 1, sizeof(*item));
    if (!item)
        return false;
    item->source = library->source;
    *shelf->tail = item;
    shelf->tail = &item->next;
    return true;
}

bool libraries_load(struct compiler *compiler, struct source_list **out)
{
    static const struct source predefined[] = {
#define LIBRARY(name) {SOURCE_PREDEFINED, #name ".d", .text = library_##name},
#include "lang/text/libraries.def"
#undef LIBRARY
    };
    const struct option_list *folders = &compiler->setup.options->libdir;
    struct shelf shelf = {.compiler = compiler, .tail = out};
    bool ok = true;

    for (size_t i = 0; ok && i < ARRAY_LENGTH(predefined); i++)
        ok = shelve(&shelf, predefined[i].file, &predefined[i]);
    for (size_t i = 0; ok && i < folders->count; i++)
        ok = shelve_folder(&shelf, folders->items[i]);
    for (size_t i = 0; ok && i < shelf.libraries.count; i++)
        ok = list(&shelf, shelf.libraries.items[i]);
    vector_release(&shelf.libraries);
    map_release(&shelf.by_name);
    return ok;
}
