/*
 * everywhere.h - finds the files that a description such as pid*:libssl:SSL_write:entry means.
 *
 * With privilege and no target, a provider that ends in a star stands for every process. A uprobe
 * belongs to a file, so the catalog is offered files in place of processes, each as a space of its
 * own. They are those that running processes map, and those that are installed under a name that
 * the description suggests. The kernel engine adds others as processes map them.
 */
#ifndef DOWSE_PROVIDERS_KERNEL_EVERYWHERE_H
#define DOWSE_PROVIDERS_KERNEL_EVERYWHERE_H

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"
#include "providers/probe.h"

/* A zeroed one is ready, and wants no file. */
struct everywhere {
    struct arena arena;
    VECTOR(struct probe_description) descriptions;
    VECTOR(struct space *) spaces; /* of the files that some description wants; it only grows */
    struct map files; /* to how many of the descriptions each has been tried with, plus one */
};

void everywhere_release(struct everywhere *everywhere);

/* Adds the files for a description, unless it has been given before. */
int everywhere_want(struct everywhere *everywhere, const struct probe_description *description,
                    struct error *err);

/* Adds those of the files that running processes map which are wanted. Returns 0 or -ENOMEM. */
int everywhere_scan(struct everywhere *everywhere);

/* The same for one mapping of a process, which may have ended. `path` is as that sees it. */
int everywhere_add_mapping(struct everywhere *everywhere, int pid, uint64_t start, uint64_t end,
                           const char *path);

#endif
