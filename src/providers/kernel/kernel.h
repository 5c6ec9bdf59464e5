/*
 * kernel.h - what the running kernel says of itself: types, symbols, functions and tracepoints.
 *
 * Each part is read when it is first needed, so a script that names none of them costs nothing.
 * Everything lives as long as the struct kernel. A zeroed one is ready.
 */
#ifndef DOWSE_PROVIDERS_KERNEL_KERNEL_H
#define DOWSE_PROVIDERS_KERNEL_KERNEL_H

#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"
#include "symbols/kallsyms.h"
#include "symbols/space.h"
#include "types/btf.h"

/* Ends each message about something that the kernel engine lacks. */
#define KERNEL_STILL_WORKS "pid, USDT and tick probes still work"

struct kernel_name {
    const char *group; /* a function's module, or a tracepoint's system */
    const char *name;
};

/* One of tracefs's lists, in order and without repeats. */
struct kernel_list {
    VECTOR(struct kernel_name) names;
    struct text text;
    bool was_read;
    int status;
};

struct kernel {
    struct arena arena;
    struct map types; /* from a module's name to its struct btf_types */
    struct kallsyms *symbols;
    struct space *space;
    bool has_lent_symbol; /* so a clause may read the kernel's memory */

    bool sought_tracefs;
    int tracefs; /* a descriptor, or a negative errno */
    struct kernel_list functions;
    struct kernel_list events;
    struct tep_handle *formats;
    uint8_t *event;         /* the one being printed, among zeros */
    struct map tracepoints; /* from "SYSTEM/NAME" to its struct tracepoint */
    struct map signatures;  /* by keys of each provider's choosing */
};

void kernel_release(struct kernel *kernel);

/* Whether this process has the capabilities to trace the kernel. */
bool kernel_is_permitted(void);

/* Appends a file, whose path counts from the folder with this descriptor. Returns a negative errno.
 */
int kernel_read_file(int folder, const char *path, struct text *out);

/* The types of a module, or of KERNEL_MODULE. -ENOENT if it has none. */
int kernel_types(struct kernel *kernel, const char *module, struct btf_types **out,
                 struct error *err);

/* As a script's oracle does. A name may be module`name. */
int kernel_find_type(struct kernel *kernel, enum type_kind kind, const char *name,
                     const struct type **out, struct error *err);
int kernel_find_enumerator(struct kernel *kernel, const char *name, const struct type **out,
                           uint64_t *value, struct error *err);
int kernel_find_symbol(struct kernel *kernel, const char *name, const struct type **out,
                       uint64_t *address, struct error *err);

/*
 * Follows a path such as "task_struct.thread_info.status", which has no pointer in it. The offset
 * counts from the first struct. `out` may be NULL. Returns false if this kernel lacks a part.
 */
bool kernel_find_member(struct kernel *kernel, const char *path, struct type_member *out);

/*
 * Reads a type as a cast spells it, such as "const struct file *". A pointer to what is not known
 * is a void *; for any other unknown type *out is NULL.
 */
int kernel_parse_type(struct kernel *kernel, const char *spelling, const struct type **out,
                      struct error *err);

/* These return NULL when memory runs out. */
const struct kallsyms *kernel_symbols(struct kernel *kernel);
struct space *kernel_space(struct kernel *kernel);

#endif
