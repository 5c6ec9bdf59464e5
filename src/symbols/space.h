/*
 * space.h - one process's address space: the ELF objects mapped in it, and their symbols.
 *
 * Every address is the process's. An object keeps its file mapped in the tracer, so look-ups go on
 * working after the process has exited. Tables are built on first use. Not thread-safe.
 */
#ifndef DOWSE_SYMBOLS_SPACE_H
#define DOWSE_SYMBOLS_SPACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/text.h"
#include "base/vector.h"
#include "symbols/address_name.h"

struct kallsyms;
struct space;

struct address_range {
    uint64_t start;
    uint64_t end;
};

/* One PT_LOAD. */
struct segment {
    uint64_t start;
    uint64_t end;
    bool executable;
    bool writable;
};

/* Lives as long as its space, unless it is unmapped and space_drop_replaced frees it. */
struct object {
    size_t index;
    const char *name; /* a library's soname; otherwise the file's base name */
    const char *path; /* as the process sees it */
    uint64_t bias;    /* added to the file's addresses */
    uint64_t start;
    uint64_t end;
    const struct segment *segments;
    size_t segment_count;
    bool is_executable;
    bool is_loader;
    bool is_vdso;
    bool is_go;
    bool is_gone;                 /* unmapped by the last refresh */
    struct object_tables *tables; /* private to this folder */
};

/* The files that a group of spaces have open. A zeroed one is ready; it must outlive them. */
struct file_cache {
    VECTOR(struct shared_file *) files;
};

/* Reads the process's mappings as they are now. */
int space_create(int pid, struct space **out, struct error *err);

/* The same, but a file is opened once for all the spaces of a cache. `files` may be NULL. */
int space_create_cached(int pid, struct file_cache *files, struct space **out, struct error *err);

/* The space of a child that has just been forked. Reads nothing. NULL when memory runs out. */
struct space *space_fork(const struct space *parent, int pid);

/* A space is freed when it has been destroyed once more than it has been retained. */
struct space *space_retain(struct space *space);
void space_destroy(struct space *space);

/* The process has ended: gives up what is no longer needed for naming its addresses. */
void space_close(struct space *space);

/* A space with no objects, which only names addresses. Returns NULL when memory runs out. */
struct space *space_of_kernel(const struct kallsyms *symbols);

int space_pid(const struct space *space);

/*
 * Appends the objects mapped since the last call, and marks those unmapped as gone. Call it while
 * the loader is not half-way through mapping an object. Changes nothing once the process has ended.
 */
int space_refresh(struct space *space, struct error *err);

/* Yields each object that is gone, once; then NULL. */
const struct object *space_next_unloaded(struct space *space);

/*
 * Frees the objects that are gone and whose place another has taken, which changes the indices of
 * the rest. `boundary` is an index, and is kept between the same objects.
 */
void space_drop_replaced(struct space *space, size_t *boundary);

/* Something points at the object, so it must live as long as its space. */
void object_keep(const struct object *object);
void object_let_go(const struct object *object); /* undoes one object_keep */

/* Files are told apart by build id and size, or for want of a build id by inode and time. */
bool object_is_same_file(const struct object *left, const struct object *right);
void object_append_identity(const struct object *object, struct text *out);

size_t space_object_count(const struct space *space);
const struct object *space_object(const struct space *space, size_t index);

/* Prefers an object that is still mapped. Returns NULL if there is none. */
const struct object *space_object_at(const struct space *space, uint64_t address);

/* Reads the process's memory. Returns 0, or a negative errno unless all of it could be read. */
int space_read(struct space *space, uint64_t address, void *buffer, size_t size);

/*
 * The address of a function or variable, or 0. It is the default version, from the first mapped
 * object that defines it. Quick: it sorts nothing, and opens no separate debug file.
 */
uint64_t space_find_symbol(struct space *space, const char *name);
uint64_t object_find_symbol(const struct object *object, const char *name);

/* The bounds of the function, or of the cold part of one, that holds `address`. */
bool space_function_at(struct space *space, uint64_t address, struct address_range *out);

/* Whether a frame that returns to this address is the first of a thread or of a coroutine. */
bool space_is_outermost(const struct space *space, uint64_t address);

/* How to make the process's JIT compiler write a perf map; NULL if it has one, or no such compiler.
 */
const char *space_perf_map_advice(const struct space *space);

/* The strings live until some space is destroyed, or drops an object. */
void space_name_address(struct space *space, uint64_t address, struct address_name *out);

#endif
