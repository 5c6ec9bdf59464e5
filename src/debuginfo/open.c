/*
 * open.c - finds the file that holds an object's DWARF, and hands it to libdw.
 */
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <string.h>

#include "debuginfo/reader.h"
#include "debuginfo/sites.h"
#include "symbols/debuginfod.h"
#include "symbols/thread_local.h"

void *debuginfo_keep(struct debuginfo *info, const void *allocated)
{
    info->failed |= !allocated;
    return (void *)allocated;
}

bool debuginfo_grew(struct debuginfo *info, int rc)
{
    info->failed |= rc < 0;
    return rc >= 0;
}

static void destroy(void *state)
{
    struct debuginfo *info = state;

    dwarf_cfi_end(info->call_frames);
    map_release(&info->frames);
    map_release(&info->sites);
    callers_release(&info->callers);
    map_release(&info->signatures);
    vector_release(&info->unfilled);
    map_release(&info->types);
    map_release(&info->choices);
    map_release(&info->imported);
    map_release(&info->names);
    map_release(&info->functions);
    vector_release(&info->ranges);
    vector_release(&info->units);
    arena_release(&info->arena);
    dwarf_end(info->dwarf);
    dwarf_end(info->supplement_dwarf);
    elf_file_close(&info->supplement);
    free(info);
}

static const Elf64_Shdr *find_entries(const struct elf_file *elf)
{
    const Elf64_Shdr *section = elf ? elf_file_section(elf, ".debug_info") : NULL;

    if (elf && !section)
        section = elf_file_section(elf, ".zdebug_info");
    return section && section->sh_type != SHT_NOBITS ? section : NULL;
}

/* libdw inflates every section that it knows, unless it seems empty. The mapping is private. */
static Dwarf *begin(const struct elf_file *elf)
{
    static const char *const unused[] = {".debug_macro", ".debug_macinfo", ".debug_aranges",
                                         ".debug_pubnames"};

    for (size_t i = 0; i < ARRAY_LENGTH(unused); i++) {
        Elf64_Shdr *section = (Elf64_Shdr *)elf_file_section(elf, unused[i]);

        if (section)
            section->sh_type = SHT_NOBITS;
    }
    return dwarf_begin_elf(elf->handle, DWARF_C_READ, NULL);
}

static const char *explain_absence(struct debuginfo *info)
{
    const struct object *object = info->object;

    return debuginfo_phrase(info,
                            "%s has no debug information; build it with -g, or install its debug "
                            "package (%s), %s",
                            object->name,
                            strcmp(object->name, "libc.so.6") == 0 ? "on Debian, libc6-dbg"
                                                                   : "-dbgsym or -debuginfo",
                            debuginfod_advice());
}

/* Returns why it cannot be had, or NULL. */
static const char *open_supplement(struct debuginfo *info, const struct elf_file *elf)
{
    const char *name;
    const void *id;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &id);

    if (id_size <= 0)
        return elf_file_section(elf, ".debug_sup")
                   ? "its debug information uses a .debug_sup file, which libdw cannot find"
                   : NULL;
    if (object_open_supplement(info->object, elf, name, (struct bytes){id, (size_t)id_size},
                               &info->supplement))
        info->supplement_dwarf = begin(&info->supplement);
    if (!info->supplement_dwarf)
        return debuginfo_phrase(info,
                                "part of the debug information of %s is in %s, which is missing",
                                info->object->name, name);
    dwarf_setalt(info->dwarf, info->supplement_dwarf);
    return NULL;
}

static void load(struct debuginfo *info)
{
    const struct object *object = info->object;
    const struct elf_file *elf = object_elf(object);

    if (!find_entries(elf))
        elf = info->has_fetched ? object_fetch_debug_elf(object) : object_debug_elf(object);

    const Elf64_Shdr *entries = find_entries(elf);
    if (!entries) {
        info->absence = explain_absence(info);
        return;
    }
    info->dwarf = begin(elf);
    if (entries->sh_flags & SHF_COMPRESSED)
        info->absence =
            debuginfo_phrase(info,
                             "libelf cannot decompress the debug information of %s; try objcopy "
                             "--decompress-debug-sections",
                             object->name);
    else if (!info->dwarf)
        info->absence = debuginfo_phrase(info, "the debug information of %s cannot be read: %s",
                                         object->name, dwarf_errmsg(-1));
    else
        info->absence = open_supplement(info, elf);

    if (info->absence) {
        dwarf_end(info->dwarf);
        info->dwarf = NULL;
    } else {
        units_list(info);
    }
}

struct debuginfo *debuginfo_open(const struct object *object, bool may_fetch)
{
    struct attachment *attachment = object_debuginfo(object);
    struct debuginfo *info = attachment->state;

    if (info && (info->dwarf || info->has_fetched || !may_fetch))
        return info;
    if (!info && !(info = calloc(1, sizeof(*info))))
        return NULL;
    *attachment = (struct attachment){info, destroy};
    info->object = info->callers.object = object;
    info->has_fetched = may_fetch;
    load(info);
    return info;
}

const struct fetch *debuginfo_thread_block(struct debuginfo *info)
{
    if (!info->thread_block)
        info->thread_block = object_fetch_thread_block(info->object, &info->arena);
    return info->thread_block;
}

const char *debuginfo_absence(const struct object *object)
{
    const struct debuginfo *info = debuginfo_open(object, false);

    return info && !info->dwarf ? info->absence : NULL;
}

/* libdw has had libelf inflate the section in place. */
struct bytes debuginfo_section(const struct debuginfo *info, const char *name)
{
    Elf *elf = dwarf_getelf(info->dwarf);
    size_t names = 0;

    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        const char *found = header ? elf_strptr(elf, names, header->sh_name) : NULL;
        const Elf_Data *data =
            found && strcmp(found, name) == 0 ? elf_getdata(section, NULL) : NULL;

        if (data && data->d_buf)
            return (struct bytes){data->d_buf, data->d_size};
    }
    return (struct bytes){0};
}
