#include "providers/kernel/kernel.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

#define BTF_FOLDER "/sys/kernel/btf"

enum {
    READ_SIZE = 1 << 16
};

static void release_list(struct kernel_list *list)
{
    vector_release(&list->names);
    text_release(&list->text);
}

void kernel_release(struct kernel *kernel)
{
    size_t cursor = 0;

    map_release(&kernel->tracepoints);
    free(kernel->event);
    if (kernel->formats)
        tep_free(kernel->formats);
    release_list(&kernel->events);
    release_list(&kernel->functions);
    if (kernel->sought_tracefs && kernel->tracefs >= 0)
        close(kernel->tracefs);
    map_release(&kernel->signatures);
    for (struct btf_types *types; (types = map_next(&kernel->types, &cursor));)
        btf_types_destroy(types);
    map_release(&kernel->types);
    space_destroy(kernel->space);
    kallsyms_destroy(kernel->symbols);
    arena_release(&kernel->arena);
}

bool kernel_is_permitted(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3] = {0};

    if (syscall(SYS_capget, &header, halves) < 0)
        return false;

    uint64_t held = (uint64_t)halves[1].effective << 32 | halves[0].effective;

    return (held >> CAP_SYS_ADMIN | (held >> CAP_BPF & held >> CAP_PERFMON)) & 1;
}

int kernel_read_file(int folder, const char *path, struct text *out)
{
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    int rc = fd < 0 ? -errno : 0;

    for (ssize_t size = 1; rc == 0 && size != 0;) {
        char *room = text_extend(out, READ_SIZE);

        if (!room)
            break;
        size = read(fd, room, READ_SIZE);
        if (size < 0 && errno != EINTR)
            rc = -errno;
        out->length -= READ_SIZE - (size_t)(size > 0 ? size : 0);
    }
    if (fd >= 0)
        close(fd);
    text_string(out);
    return out->failed ? -ENOMEM : rc;
}

int kernel_types(struct kernel *kernel, const char *module, struct btf_types **out,
                 struct error *err)
{
    bool is_module = strcmp(module, KERNEL_MODULE) != 0;
    struct btf_types *base = NULL;
    char path[PATH_MAX];

    *out = map_get_string(&kernel->types, module);
    if (*out)
        return 0;

    int rc = is_module ? kernel_types(kernel, KERNEL_MODULE, &base, err) : 0;
    if (rc < 0)
        return rc;
    snprintf(path, sizeof(path), BTF_FOLDER "/%s", module);
    rc = btf_types_open(path, base, out);
    if (rc < 0)
        return error_set(err, rc == -ENOMEM ? rc : -ENOENT,
                         "the kernel has no BTF (%s: %s); " KERNEL_STILL_WORKS, path,
                         strerror(-rc));
    if (map_put_string(&kernel->types, module, *out) == 0)
        return 0;
    btf_types_destroy(*out);
    return error_no_memory(err);
}

/* Splits module`name. The module is empty if there is none. */
static const char *split_scope(const char *name, char module[NAME_MAX])
{
    const char *mark = strchr(name, '`');

    snprintf(module, NAME_MAX, "%.*s", mark ? (int)(mark - name) : 0, name);
    return mark ? mark + 1 : name;
}

/* With id 0 the type is NULL. */
static int get_type(struct btf_types *types, uint32_t id, const struct type **out,
                    struct error *err)
{
    *out = id ? btf_types_get(types, id) : NULL;
    return id && !*out ? error_no_memory(err) : 0;
}

static int find_in_module(struct kernel *kernel, const char *module, enum type_kind kind,
                          const char *name, const struct type **out, struct error *err)
{
    struct btf_types *types;
    int rc = kernel_types(kernel, module, &types, err);

    if (rc < 0)
        return rc == -ENOENT ? 0 : rc;
    return get_type(types, btf_types_find(types, kind, name), out, err);
}

static int find_in_any_module(struct kernel *kernel, enum type_kind kind, const char *name,
                              const struct type **out, struct error *err)
{
    DIR *folder = opendir(BTF_FOLDER);
    int rc = 0;

    if (!folder)
        return 0;
    for (const struct dirent *entry; rc == 0 && !*out && (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && strcmp(entry->d_name, KERNEL_MODULE) != 0)
            rc = find_in_module(kernel, entry->d_name, kind, name, out, err);
    closedir(folder);
    return rc;
}

int kernel_find_type(struct kernel *kernel, enum type_kind kind, const char *name,
                     const struct type **out, struct error *err)
{
    char module[NAME_MAX];

    name = split_scope(name, module);
    *out = NULL;

    int rc = find_in_module(kernel, *module ? module : KERNEL_MODULE, kind, name, out, err);

    if (rc < 0 || *out || *module || kind == TYPE_TYPEDEF)
        return rc;
    return find_in_any_module(kernel, kind, name, out, err);
}

bool kernel_find_member(struct kernel *kernel, const char *path, struct type_member *out)
{
    char copy[NAME_MAX];
    char *rest = copy;
    struct type_member member = {0};
    struct error ignored;
    uint64_t bit_offset = 0;

    snprintf(copy, sizeof(copy), "%s", path);
    find_in_module(kernel, KERNEL_MODULE, TYPE_STRUCT, strsep(&rest, "."), &member.type, &ignored);
    for (const char *name; (name = strsep(&rest, "."));) {
        if (!member.type || !type_is_record(member.type) ||
            !type_find_member(member.type, name, &member))
            return false;
        bit_offset += member.bit_offset;
    }
    member.bit_offset = bit_offset;
    if (out)
        *out = member;
    return true;
}

int kernel_find_enumerator(struct kernel *kernel, const char *name, const struct type **out,
                           uint64_t *value, struct error *err)
{
    struct btf_types *types;
    int rc = kernel_types(kernel, KERNEL_MODULE, &types, err);

    if (rc < 0)
        return rc == -ENOENT ? 0 : rc;
    rc = get_type(types, btf_types_find_enumerator(types, name), out, err);
    for (size_t i = 0; *out && i < (*out)->count; i++)
        if (strcmp((*out)->enumerators[i].name, name) == 0)
            *value = (uint64_t)(*out)->enumerators[i].value;
    return rc;
}

const struct kallsyms *kernel_symbols(struct kernel *kernel)
{
    struct text text = {0};

    if (kernel->symbols)
        return kernel->symbols;
    if (kernel_read_file(AT_FDCWD, "/proc/kallsyms", &text) < 0)
        text_release(&text);
    kernel->symbols = kallsyms_parse(text.data);
    return kernel->symbols;
}

struct space *kernel_space(struct kernel *kernel)
{
    if (!kernel->space && kernel_symbols(kernel))
        kernel->space = space_of_kernel(kernel->symbols);
    return kernel->space;
}

/* Most kernels' BTF describes only the variables that each CPU has. These have long kept a type. */
static const struct {
    const char *name, *type;
    uint64_t count; /* of an array; 0 for anything else */
} well_known[] = {
    {"avenrun", "unsigned long", 3},
    {"cad_pid", "struct pid *", 0},
    {"cgrp_dfl_root", "struct cgroup_root", 0},
    {"cpu_khz", "unsigned int", 0},
    {"crashing_cpu", "int", 0},
    {"init_cred", "struct cred", 0},
    {"init_mm", "struct mm_struct", 0},
    {"init_net", "struct net", 0},
    {"init_pid_ns", "struct pid_namespace", 0},
    {"init_task", "struct task_struct", 0},
    {"init_uts_ns", "struct uts_namespace", 0},
    {"jiffies", "unsigned long", 0},
    {"jiffies_64", "unsigned long", 0},
    {"linux_banner", "char", 256},
    {"max_pfn", "unsigned long", 0},
    {"max_threads", "int", 0},
    {"nr_cpu_ids", "unsigned int", 0},
    {"nr_threads", "int", 0},
    {"page_offset_base", "unsigned long", 0},
    {"saved_command_line", "char *", 0},
    {"total_forks", "unsigned long", 0},
    {"tsc_khz", "unsigned int", 0},
    {"vmemmap_base", "unsigned long", 0},
};

static int find_symbol_type(struct kernel *kernel, const struct kernel_symbol *symbol,
                            const struct type **out, struct error *err)
{
    struct btf_types *types;
    int rc = kernel_types(kernel, symbol->module, &types, err);

    if (rc == 0)
        rc = get_type(types, btf_types_find_variable(types, symbol->name), out, err);
    if (rc == -ENOMEM || *out || strcmp(symbol->module, KERNEL_MODULE) != 0)
        return rc == -ENOENT ? 0 : rc;
    for (size_t i = 0; i < ARRAY_LENGTH(well_known); i++) {
        if (strcmp(symbol->name, well_known[i].name) != 0)
            continue;
        rc = kernel_parse_type(kernel, well_known[i].type, out, err);
        if (rc < 0 || !*out || !well_known[i].count)
            return rc;
        *out = type_array(&kernel->arena, *out, well_known[i].count);
        return *out ? 0 : error_no_memory(err);
    }
    return 0;
}

int kernel_find_symbol(struct kernel *kernel, const char *name, const struct type **out,
                       uint64_t *address, struct error *err)
{
    const struct kallsyms *symbols = kernel_symbols(kernel);
    char module[NAME_MAX];
    const char *bare = split_scope(name, module);

    *out = NULL;
    if (!symbols)
        return error_no_memory(err);
    if (kallsyms_count(symbols) == 0 && (!*module || strcmp(module, KERNEL_MODULE) == 0))
        return error_set(err, -EPERM, "cannot find %s: only root can see the kernel's symbols",
                         name);

    const struct kernel_symbol *symbol = kallsyms_find(symbols, *module ? module : NULL, bare);
    if (!symbol)
        return 0;
    if ((int64_t)symbol->address > 0)
        return error_set(err, -ENOTSUP, "cannot read %s: each CPU has its own", name);

    int rc = find_symbol_type(kernel, symbol, out, err);

    if (!*out)
        *out = type_basic(BASIC_VOID);
    *address = symbol->address;
    kernel->has_lent_symbol = true;
    return rc;
}

/* Takes a leading word, and the space after it, off *text. */
static bool take_word(const char **text, const char *word)
{
    size_t length = strlen(word);

    if (strncmp(*text, word, length) != 0 || (*text)[length] != ' ')
        return false;
    *text += length + 1;
    return true;
}

static int find_base_type(struct kernel *kernel, const char *name, const struct type **out,
                          struct error *err)
{
    static const struct {
        const char *word;
        enum type_kind kind;
    } tags[] = {{"struct", TYPE_STRUCT}, {"union", TYPE_UNION}, {"enum", TYPE_ENUM}};

    if (strcmp(name, "unsigned") == 0)
        name = "unsigned int";
    for (enum type_basic basic = 0; basic < BASIC_COUNT; basic++) {
        *out = type_basic(basic);
        if (strcmp((*out)->name, name) == 0)
            return 0;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(tags); i++)
        if (take_word(&name, tags[i].word))
            return kernel_find_type(kernel, tags[i].kind, name, out, err);
    return kernel_find_type(kernel, TYPE_TYPEDEF, name, out, err);
}

int kernel_parse_type(struct kernel *kernel, const char *spelling, const struct type **out,
                      struct error *err)
{
    char base[NAME_MAX];

    take_word(&spelling, "const");

    size_t length = strcspn(spelling, "*");

    while (length > 0 && spelling[length - 1] == ' ')
        length--;
    snprintf(base, sizeof(base), "%.*s", (int)length, spelling);

    int rc = find_base_type(kernel, base, out, err);

    for (const char *star = spelling; rc == 0 && (star = strchr(star, '*')); star++) {
        *out = type_pointer(&kernel->arena, *out ? *out : type_basic(BASIC_VOID));
        if (!*out)
            rc = error_no_memory(err);
    }
    return rc;
}
