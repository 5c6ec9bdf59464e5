#include "providers/kernel/everywhere.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

#include "providers/pattern.h"
#include "symbols/file_space.h"
#include "symbols/object.h"
#include "symbols/process.h"

#define ALREADY_ADDED ((void *)UINTPTR_MAX)

void everywhere_release(struct everywhere *everywhere)
{
    for (size_t i = 0; i < everywhere->spaces.count; i++)
        space_destroy(everywhere->spaces.items[i]);
    vector_release(&everywhere->spaces);
    vector_release(&everywhere->descriptions);
    map_release(&everywhere->files);
    arena_release(&everywhere->arena);
}

static bool names_functions(const struct probe_description *description)
{
    return strcmp(description->provider, "pid*") == 0 ||
           strcmp(description->provider, "line*") == 0;
}

/* A USDT note has three addresses, and then its provider's name. */
static bool has_provider(const struct object *object, const char *pattern)
{
    const struct elf_file *elf = object_elf(object);
    struct bytes notes = elf_file_section_bytes(elf, elf_file_section(elf, ".note.stapsdt"), 1);

    for (struct note note; elf_file_next_note(&notes, &note);) {
        const char *provider = bytes_string(note.content, 3 * sizeof(uint64_t));

        /* A description may write a dash for two underscores. */
        if (provider && (pattern_matches(pattern, provider) || strstr(provider, "__")))
            return true;
    }
    return false;
}

static bool is_wanted(const struct probe_description *description, const struct object *object)
{
    return pattern_matches_module(description->module, object) &&
           (names_functions(description) || has_provider(object, description->provider));
}

/*
 * Two uprobes on one file would each fire. Overlays that share a layer show its files with their
 * own device numbers, so there the file's times must tell it from another's.
 */
static bool identify(const char *source, uint64_t key[4])
{
    struct stat status;
    struct statfs system;

    if (stat(source, &status) < 0 || !S_ISREG(status.st_mode) || statfs(source, &system) < 0)
        return false;
    key[0] = system.f_type == OVERLAYFS_SUPER_MAGIC ? (uint64_t)status.st_size : status.st_dev;
    key[1] = status.st_ino;
    key[2] = (uint64_t)status.st_mtim.tv_sec;
    key[3] = (uint64_t)status.st_mtim.tv_nsec;
    return true;
}

/* `source` opens the file, and `path` names it. Returns 0, -ENOMEM, or -ENOENT if it is not there.
 */
static int try_file(struct everywhere *everywhere, const char *source, const char *path)
{
    size_t count = everywhere->descriptions.count;
    struct space *space = NULL;
    bool is_kept = false;
    uint64_t key[4];

    if (!identify(source, key))
        return -ENOENT;
    if ((uintptr_t)map_get(&everywhere->files, key, sizeof(key)) > count)
        return 0;

    int rc = space_of_file(source, path, &space);

    /* Its process may have just ended, which says nothing about the file. */
    if (rc < 0 && rc != -ENOEXEC)
        return rc == -ENOMEM ? rc : -ENOENT;
    for (size_t i = 0; space && i < count; i++)
        is_kept |= is_wanted(&everywhere->descriptions.items[i], space_object(space, 0));
    if (!is_kept || vector_push(&everywhere->spaces, space) < 0) {
        space_destroy(space);
        if (is_kept)
            return -ENOMEM;
    }
    return map_put(&everywhere->files, key, sizeof(key),
                   is_kept ? ALREADY_ADDED : (void *)(uintptr_t)(count + 1));
}

int everywhere_add_mapping(struct everywhere *everywhere, int pid, uint64_t start, uint64_t end,
                           const char *path)
{
    char source[PATH_MAX + 64];

    if (*path != '/')
        return 0;
    snprintf(source, sizeof(source), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);

    int rc = try_file(everywhere, source, path);

    snprintf(source, sizeof(source), "/proc/%d/root%s", pid, path);
    if (rc == -ENOENT)
        rc = try_file(everywhere, source, path);
    if (rc == -ENOENT)
        rc = try_file(everywhere, path, path);
    return rc == -ENOENT ? 0 : rc;
}

static int scan_process(struct everywhere *everywhere, int pid)
{
    struct process process = {.pid = pid, .memory = -1};
    struct error ignored;
    int rc = process_snapshot(&process, &ignored) == -ENOMEM ? -ENOMEM : 0;

    for (size_t i = 0; rc == 0 && i < process.mappings.count; i++) {
        const struct mapping *mapping = &process.mappings.items[i];

        if (mapping->executable)
            rc = everywhere_add_mapping(everywhere, process.tid, mapping->start, mapping->end,
                                        mapping->path);
    }
    process_release(&process);
    return rc;
}

int everywhere_scan(struct everywhere *everywhere)
{
    DIR *folder = opendir("/proc");
    int rc = 0;

    if (!folder)
        return 0;
    for (const struct dirent *entry; rc == 0 && (entry = readdir(folder));) {
        int pid = (int)strtol(entry->d_name, NULL, 10);

        if (pid > 0)
            rc = scan_process(everywhere, pid);
    }
    closedir(folder);
    return rc;
}

/* A process sees a file by its real path, and not by a link's. */
static int try_matches(struct everywhere *everywhere, const char *pattern)
{
    glob_t found = {0};
    int rc = glob(pattern, GLOB_BRACE, NULL, &found) == GLOB_NOSPACE ? -ENOMEM : 0;

    for (size_t i = 0; rc != -ENOMEM && i < found.gl_pathc; i++) {
        char path[PATH_MAX];

        if (realpath(found.gl_pathv[i], path))
            rc = try_file(everywhere, path, path);
    }
    globfree(&found);
    return rc == -ENOMEM ? rc : 0;
}

/* Opening every installed file would be slow, so this goes by the module's name or the provider's.
 */
static int try_installed(struct everywhere *everywhere, const struct probe_description *description)
{
    const char *search_path = getenv("PATH");
    char name[PATH_MAX];
    struct text folders = {0};
    int rc = 0;

    if (*description->module == '/')
        return try_matches(everywhere, description->module);
    if (*description->module)
        snprintf(name, sizeof(name), "%s{,.*}", description->module);
    else if (names_functions(description))
        snprintf(name, sizeof(name), "libc.so.*");
    else
        snprintf(name, sizeof(name), "{,lib}%s", description->provider);

    text_printf(&folders, "/{,usr/,usr/local/}{bin,sbin,lib,lib64,lib/*-linux-*}:%s",
                search_path ? search_path : "");
    for (char *rest = folders.data, *folder; rc == 0 && (folder = strsep(&rest, ":"));) {
        char pattern[2 * PATH_MAX];

        snprintf(pattern, sizeof(pattern), "%s/%s", folder, name);
        if (*folder == '/')
            rc = try_matches(everywhere, pattern);
    }
    rc = folders.failed ? -ENOMEM : rc;
    text_release(&folders);
    return rc;
}

int everywhere_want(struct everywhere *everywhere, const struct probe_description *description,
                    struct error *err)
{
    if (names_functions(description) && !*description->module && !*description->function)
        return error_set(err, -EINVAL, "%s is every process, so it needs a module or a function",
                         description->provider);
    for (size_t i = 0; i < everywhere->descriptions.count; i++)
        if (strcmp(everywhere->descriptions.items[i].provider, description->provider) == 0 &&
            strcmp(everywhere->descriptions.items[i].module, description->module) == 0)
            return 0;

    struct probe_description copy = {arena_strdup(&everywhere->arena, description->provider),
                                     arena_strdup(&everywhere->arena, description->module), "", ""};

    if (!copy.provider || !copy.module || vector_push(&everywhere->descriptions, copy) < 0 ||
        everywhere_scan(everywhere) < 0 || try_installed(everywhere, &copy) < 0)
        return error_no_memory(err);
    return 0;
}
