/*
 * file.c - a module's file: a header, then its parts, each with a NUL and padding to 8 bytes.
 *
 * The first three fields of the header keep their place and meaning in every version.
 */
#include <dowse/builtin.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "arch/arch.h"
#include "module/parts.h"

#define MAGIC "DOWSEMOD"

enum part {
    PART_TABLE, /* the text of NAME.tab */
    PART_ENTRIES,
    PART_CODE,
    PART_BPF,
    PART_OBSTACLE,
    PARTS
};

struct header {
    char magic[8];
    uint32_t abi;
    uint32_t machine;
    uint64_t checksum; /* FNV-1a, of all that follows it */
    uint64_t sizes[PARTS];
};

static uint64_t checksum(const struct text *file)
{
    uint64_t sum = UINT64_C(0xcbf29ce484222325);

    for (size_t i = offsetof(struct header, sizes); i < file->length; i++)
        sum = (sum ^ (unsigned char)file->data[i]) * UINT64_C(0x100000001b3);
    return sum;
}

static size_t padding(size_t size)
{
    return 8 - size % 8;
}

int module_write_file(const char *path, const void *data, size_t size, struct error *err)
{
    FILE *stream = fopen(path, "wxe");

    if (!stream)
        return error_errno(err, "cannot create %s", path);

    bool is_whole = fwrite(data, 1, size, stream) == size;
    if (fclose(stream) == 0 && is_whole)
        return 0;

    int rc = error_errno(err, "cannot write %s", path);
    unlink(path);
    return rc;
}

static int replace_file(const char *path, const struct text *file, struct error *err)
{
    struct text draft = {0};

    text_printf(&draft, "%s.%d.tmp", path, (int)getpid());

    int rc = draft.failed ? error_no_memory(err)
                          : module_write_file(text_string(&draft), file->data, file->length, err);
    if (rc == 0 && rename(text_string(&draft), path) < 0) {
        rc = error_errno(err, "cannot write %s", path);
        unlink(text_string(&draft));
    }
    text_release(&draft);
    return rc;
}

static int save(const struct table *table, const struct text *obstacles, const char *path,
                struct error *err)
{
    const struct module *module = table->module;
    const struct module_bytes parts[PARTS] = {
        [PART_TABLE] = {table->text, strlen(table->text)},
        [PART_ENTRIES] = {module->entries, module->count * sizeof(*module->entries)},
        [PART_CODE] = module->code,
        [PART_BPF] = module->bpf,
        [PART_OBSTACLE] = {obstacles->data, obstacles->length},
    };
    struct header header = {MAGIC, DOWSE_ABI, .machine = ARCH_ELF_MACHINE};
    struct text file = {0};
    int rc;

    for (size_t i = 0; i < PARTS; i++)
        header.sizes[i] = parts[i].size;
    text_append(&file, &header, sizeof(header));
    for (size_t i = 0; i < PARTS; i++) {
        if (parts[i].size)
            text_append(&file, parts[i].data, parts[i].size);
        text_fill(&file, 0, padding(parts[i].size));
    }
    if (file.failed) {
        rc = error_no_memory(err);
    } else if (file.length > MODULE_MAX_SIZE) {
        rc = error_set(err, -E2BIG, "the module is larger than %d MiB", MODULE_MAX_SIZE >> 20);
    } else {
        header.checksum = checksum(&file);
        memcpy(file.data, &header, sizeof(header));
        rc = replace_file(path, &file, err);
    }
    text_release(&file);
    return rc;
}

/* The obstacles are a line for each row, which is empty if the row has none. */
int module_save(const struct table *table, const char *path, struct error *err)
{
    struct text obstacles = {0};

    for (uint32_t row = 0; row < table->module->count; row++) {
        const char *obstacle = table->module->obstacles[row] ?: "";

        text_printf(&obstacles, "%.*s\n", (int)strcspn(obstacle, "\n"), obstacle);
    }

    int rc = obstacles.failed ? error_no_memory(err) : save(table, &obstacles, path, err);

    text_release(&obstacles);
    return rc;
}

/* A file from before rows had their own has one obstacle for all of them, with no newline. */
static int read_obstacles(struct module *module, const char *text, struct arena *arena,
                          struct error *err)
{
    for (uint32_t row = 0; row < module->count; row++) {
        size_t length = strcspn(text, "\n");

        if (length && !(module->obstacles[row] = arena_strndup(arena, text, length)))
            return error_no_memory(err);
        if (text[length])
            text += length + 1;
    }
    return 0;
}

static int damaged(struct error *err, const char *how)
{
    return error_set(err, -ENOEXEC, "it is damaged (%s); build it again", how);
}

static int read_header(const struct text *file, struct header *header, struct error *err)
{
    if (file->length < sizeof(header->magic) || memcmp(file->data, MAGIC, strlen(MAGIC)) != 0)
        return error_set(err, -ENOEXEC, "it is not a module; dowse module -o OUT DIR makes one");
    if (file->length < sizeof(*header))
        return damaged(err, "it is cut short");
    memcpy(header, file->data, sizeof(*header));
    if (header->abi != DOWSE_ABI)
        return error_set(err, -ENOEXEC,
                         "it was built for module ABI version %u, and this dowse has version %d; "
                         "build it again",
                         header->abi, DOWSE_ABI);
    if (header->machine != ARCH_ELF_MACHINE)
        return error_set(err, -ENOEXEC, "it was built for another processor; build it again");
    return header->checksum == checksum(file) ? 0 : damaged(err, "its checksum is wrong");
}

static int split(const struct text *file, struct arena *arena, struct module_bytes *parts,
                 struct error *err)
{
    struct header header;
    size_t at = sizeof(header);
    int rc = read_header(file, &header, err);

    for (size_t i = 0; rc == 0 && i < PARTS; i++) {
        size_t size = header.sizes[i];

        if (at > file->length || size >= file->length - at || file->data[at + size])
            return damaged(err, "a part has the wrong size");
        parts[i] = (struct module_bytes){arena_copy(arena, file->data + at, size + 1), size};
        if (!parts[i].data)
            return error_no_memory(err);
        at += size + padding(size);
    }
    return rc;
}

static int assemble(const struct module_bytes *parts, struct arena *arena, struct module **out,
                    struct error *err)
{
    struct table table = {"its table", .text = parts[PART_TABLE].data};
    int rc = table_parse(&table, arena, err);
    struct module *module = table.module;

    if (rc < 0)
        return rc;
    module->code = parts[PART_CODE];
    module->entries = parts[PART_ENTRIES].data;
    module->bpf = parts[PART_BPF];
    if (parts[PART_ENTRIES].size != module->count * sizeof(*module->entries))
        return damaged(err, "its entries do not match its table");
    for (uint32_t i = 0; i < module->count; i++)
        if (module->entries[i] >= module->code.size)
            return damaged(err, "an entry is outside its code");
    *out = module;
    return read_obstacles(module, parts[PART_OBSTACLE].data, arena, err);
}

int module_load(const char *path, struct arena *arena, struct module **out, struct error *err)
{
    struct module_bytes parts[PARTS] = {0};
    struct text file = {0};
    int rc = text_read_file(&file, path, MODULE_MAX_SIZE);

    if (rc == -EISDIR)
        error_format(err, "it is a folder; dowse module -o OUT DIR builds one");
    else if (rc < 0)
        error_format(err, "%s", strerror(-rc));
    else if ((rc = split(&file, arena, parts, err)) == 0)
        rc = assemble(parts, arena, out, err);
    if (rc < 0)
        error_prefix(err, "cannot load the module %s", path);
    else
        (*out)->checksum = checksum(&file);
    text_release(&file);
    return rc;
}

void module_describe(const struct module *module, struct text *out)
{
    uint32_t for_kernel = 0;

    for (uint32_t i = 0; i < module->count; i++) {
        const struct builtin *function = &module->functions[i];
        const char *type = strchr(function->signature, '(');

        text_printf(out, "%.*s %s(", (int)(type - function->signature), function->signature,
                    function->name);
        for (uint32_t p = 0; p < function->arity; p++) {
            int length = (int)strcspn(++type, ",)");

            if (function->parameters[p] == BUILTIN_PARTS)
                text_puts(out, p++ ? ", any" : "any");
            else
                text_printf(out, "%s%.*s", p ? "," : "", length, type);
            type += length;
        }
        text_printf(out, ")\n    %s\n", function->help);
        if (module_obstacle(function))
            text_printf(out, "    It cannot run in the kernel: %s\n", module_obstacle(function));
        for_kernel += !module_obstacle(function);
    }
    if (for_kernel < module->count)
        text_printf(out,
                    "\n%s is built for processes; %u of its %u functions also for the kernel.\n",
                    module->name, for_kernel, module->count);
    else
        text_printf(out, "\n%s is built for processes and for the kernel.\n", module->name);
}
