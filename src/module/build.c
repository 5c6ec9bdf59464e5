/*
 * build.c - compiles a module's folder as one unit, once for the host and once for BPF.
 */
#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/vector.h"
#include "module/parts.h"
#include "src/module/bpf_flags.h"

enum {
    CLANG_SECONDS = 60 /* of CPU time: some versions never finish some code for BPF */
};

enum target {
    FOR_HOST = 1 << 0,
    FOR_BPF = 1 << 1,
};

#define KIT(symbol, path, name, targets) extern const char kit_##symbol[];
#include "module/kit.def"
#undef KIT

static const struct {
    const char *name, *text;
    unsigned targets;
} kit[] = {
#define KIT(symbol, path, name, targets) {name, kit_##symbol, targets},
#include "module/kit.def"
};

static const char *const host_flags[] = {
    "-std=gnu11",
    "-O2",
    "-Wall",
    "-Werror=return-type",
    "-ffreestanding",
    "-fPIE",
    "-fvisibility=hidden",
    "-fno-common",
    "-fno-stack-protector",
    "-fno-asynchronous-unwind-tables",
    "-fcf-protection=none",
    "-U_FORTIFY_SOURCE",
    "-mgeneral-regs-only",
    /* These leave every call and every byte of stack where it can be seen. */
    "-fno-jump-tables",
    "-fno-optimize-sibling-calls",
    "-mno-red-zone",
    NULL,
};
static const char *const bpf_flags[] = {BPF_FLAGS, "-w", NULL};

struct builder {
    struct table table;
    VECTOR(const char *) sources;
    const char *workshop; /* a temporary folder */
    struct arena *arena;
    struct error *err;
    bool failed; /* for want of memory */
};

static const char *join(struct builder *builder, const char *folder, const char *name)
{
    size_t length = strlen(folder);
    const char *path = arena_printf(builder->arena, "%s%s%s", folder,
                                    length && folder[length - 1] == '/' ? "" : "/", name);

    builder->failed |= !path;
    return path ?: "";
}

static int read_whole(struct builder *builder, const char *path, struct module_bytes *out)
{
    struct text text = {0};
    int rc = text_read_file(&text, path, MODULE_MAX_SIZE);

    if (rc == 0 && text.length > MODULE_MAX_SIZE)
        rc = -EFBIG;
    *out = (struct module_bytes){arena_copy(builder->arena, text_string(&text), text.length + 1),
                                 text.length};
    text_release(&text);
    if (rc < 0)
        return error_set(builder->err, rc, "cannot read %s: %s", path, strerror(-rc));
    return out->data ? 0 : error_no_memory(builder->err);
}

static int survey(struct builder *builder, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    unsigned tables = 0;

    if (count < 0)
        return error_errno(builder->err, "cannot read the folder");
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        const char *suffix = *name == '.' ? "" : strrchr(name, '.') ?: "";

        if (strcmp(suffix, ".c") == 0)
            builder->failed |= vector_push(&builder->sources, join(builder, folder, name)) < 0;
        if (strcmp(suffix, ".tab") == 0 && !tables++)
            builder->table.file = join(builder, folder, name);
        free(entries[i]);
    }
    free((void *)entries);
    if (builder->failed)
        return error_no_memory(builder->err);
    if (tables != 1)
        return error_set(builder->err, -EINVAL, "it must have one table, NAME.tab, and it has %u",
                         tables);

    struct module_bytes text;
    int rc = read_whole(builder, builder->table.file, &text);
    builder->table.text = text.data;
    if (rc == 0 && memchr(text.data, '\0', text.size))
        return error_set(builder->err, -EINVAL, "%s has a NUL byte; save the table as UTF-8",
                         builder->table.file);
    return rc < 0 ? rc : table_parse(&builder->table, builder->arena, builder->err);
}

static int write_generated(struct builder *builder, const char *name,
                           void (*print)(const struct table *, struct text *))
{
    struct text text = {0};

    print(&builder->table, &text);

    int rc = text.failed ? error_no_memory(builder->err)
                         : module_write_file(join(builder, builder->workshop, name), text.data,
                                             text.length, builder->err);
    text_release(&text);
    return rc;
}

static int furnish(struct builder *builder)
{
    int rc = mkdir(join(builder, builder->workshop, "dowse"), 0700) == 0
                 ? write_generated(builder, "rows.h", table_print_prototypes)
                 : error_errno(builder->err, "cannot make a folder in %s", builder->workshop);

    for (size_t i = 0; rc == 0 && i < ARRAY_LENGTH(kit); i++)
        rc = module_write_file(join(builder, builder->workshop, kit[i].name), kit[i].text,
                               strlen(kit[i].text), builder->err);
    return rc < 0 ? rc : write_generated(builder, "entries.c", table_print_entries);
}

/* Its messages go to the file `log`, unless that is NULL. -EINVAL means that clang failed. */
static int run_clang(const char **words, const char *log, struct error *err)
{
    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions);
    int status = 0;
    pid_t pid = 0;

    if (code == 0) {
        if (log)
            code = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log,
                                                    O_WRONLY | O_CREAT | O_TRUNC, 0600);
        code = code ?: posix_spawnp(&pid, *words, &actions, NULL, (char *const *)words, environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    if (code)
        return error_set(err, -ECHILD, "cannot run clang, which builds modules: %s",
                         strerror(code));
    prlimit(pid, RLIMIT_CPU, &(struct rlimit){CLANG_SECONDS, CLANG_SECONDS}, NULL);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status))
        return error_set(err, -EINVAL, "clang crashed, or took over %d seconds", CLANG_SECONDS);
    return status ? error_set(err, -EINVAL, "clang refused its source") : 0;
}

static int compile(struct builder *builder, enum target target, const char *log,
                   struct module_bytes *out)
{
    const char *object = join(builder, builder->workshop, target == FOR_BPF ? "bpf.o" : "host.o");
    const char *common[] = {"-fno-crash-diagnostics",
                            "-c",
                            join(builder, builder->workshop, "entries.c"),
                            "-o",
                            object,
                            "-I",
                            builder->workshop};
    const char **words =
        arena_array(builder->arena,
                    ARRAY_LENGTH(common) + ARRAY_LENGTH(host_flags) + ARRAY_LENGTH(bpf_flags) +
                        2 * (ARRAY_LENGTH(kit) + 1 + builder->sources.count),
                    sizeof(*words));
    const char **word = words;

    if (!words)
        return error_no_memory(builder->err);
    *word++ = "clang";
    for (const char *const *flag = target == FOR_BPF ? bpf_flags : host_flags; *flag; flag++)
        *word++ = *flag;
    for (size_t i = 0; i < ARRAY_LENGTH(common); i++)
        *word++ = common[i];
    for (size_t i = 0; i < ARRAY_LENGTH(kit); i++) {
        if (kit[i].targets & target) {
            *word++ = "-include";
            *word++ = join(builder, builder->workshop, kit[i].name);
        }
    }
    *word++ = "-include";
    *word++ = join(builder, builder->workshop, "rows.h");
    for (size_t i = 0; i < builder->sources.count; i++) {
        *word++ = "-include";
        *word++ = builder->sources.items[i];
    }

    int rc = builder->failed ? error_no_memory(builder->err) : run_clang(words, log, builder->err);
    return rc < 0 ? rc : read_whole(builder, object, out);
}

static int build_for_host(struct builder *builder)
{
    struct object object = {0};
    struct module_bytes bytes;
    int rc = compile(builder, FOR_HOST, NULL, &bytes);

    if (rc == 0)
        rc = object_open(&object, bytes, builder->err);
    if (rc == 0)
        rc = object_check_for_process(&object, &builder->table, builder->err);
    if (rc == 0)
        rc = host_link(&object, &builder->table, builder->arena, builder->err);
    object_close(&object);
    return rc;
}

/* Makes the first error in clang's log the message, if there is one. */
static void quote_log(struct builder *builder, const char *log)
{
    struct text text = {0};
    const char *found = text_read_file(&text, log, MODULE_MAX_SIZE) == 0
                            ? strcasestr(text_string(&text), "error")
                            : NULL;

    if (found)
        error_format(builder->err, "clang cannot build it for BPF (%.*s)",
                     (int)strcspn(found, "\n"), found);
    text_release(&text);
}

/* Compiles the rows that have no obstacle. -EINVAL means that BPF cannot do what one of them does.
 */
static int compile_for_kernel(struct builder *builder, struct module_bytes *out)
{
    const char *log = join(builder, builder->workshop, "log");
    struct object object = {0};

    remove(join(builder, builder->workshop, "entries.c"));

    int rc = write_generated(builder, "entries.c", table_print_entries);

    if (rc == 0 && (rc = compile(builder, FOR_BPF, log, out)) == -EINVAL)
        quote_log(builder, log);
    if (rc == 0)
        rc = object_open(&object, *out, builder->err);
    if (rc == 0)
        rc = object_check_for_kernel(&object, builder->err);
    object_close(&object);
    return rc;
}

/* Puts the file and the line of a row's function before the message; failing that, the row's own.
 */
static void locate_row(struct builder *builder, const struct row *row)
{
    const char *file = builder->table.file;
    uint32_t line = row->line;

    for (size_t i = 0; i < builder->sources.count; i++) {
        struct text text = {0};
        uint32_t number = 1;
        char *rest = text_read_file(&text, builder->sources.items[i], MODULE_MAX_SIZE) == 0
                         ? (char *)text_string(&text)
                         : NULL;

        /* A definition starts at the margin, and is no prototype. */
        for (const char *one; (one = strsep(&rest, "\n")); number++) {
            const char *name = strstr(one, row->function);

            if (name && name[strlen(row->function)] == '(' && isalpha((unsigned char)*one) &&
                (strchr(one, '{') || !strchr(one, ';'))) {
                file = builder->sources.items[i];
                line = number;
            }
        }
        text_release(&text);
    }
    error_prefix(builder->err, "%s:%u", file, line);
}

/* Compiles each row alone. */
static int find_obstacles(struct builder *builder)
{
    struct module *module = builder->table.module;
    const char **found = arena_array(builder->arena, module->count, sizeof(*found));
    struct module_bytes unused;

    if (!found)
        return error_no_memory(builder->err);
    for (uint32_t row = 0; row < module->count; row++) {
        for (uint32_t other = 0; other < module->count; other++)
            module->obstacles[other] = other == row ? NULL : "it is left out";

        int rc = compile_for_kernel(builder, &unused);

        if (rc < 0 && rc != -EINVAL)
            return rc;
        if (rc < 0)
            locate_row(builder, &builder->table.rows[row]);
        if (rc < 0 && !(found[row] = arena_strdup(builder->arena, builder->err->message)))
            return error_no_memory(builder->err);
    }
    module->obstacles = found;
    return 0;
}

/* What only BPF cannot do is an obstacle to the rows that need it, and no failure. */
static int build_for_kernel(struct builder *builder)
{
    struct module *module = builder->table.module;
    struct module_bytes bytes;
    int rc = compile_for_kernel(builder, &bytes);

    if (rc == -EINVAL) {
        rc = find_obstacles(builder);
        if (rc == 0)
            rc = compile_for_kernel(builder, &bytes);
    }
    if (rc == 0)
        module->bpf = bytes;
    if (rc != -EINVAL)
        return rc;
    for (uint32_t row = 0; row < module->count; row++)
        if (!module->obstacles[row] &&
            !(module->obstacles[row] = arena_strdup(builder->arena, builder->err->message)))
            return error_no_memory(builder->err);
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static int build_in_workshop(struct builder *builder)
{
    const char *parent = getenv("TMPDIR");
    char *pattern = arena_printf(builder->arena, "%s/dowse-module-XXXXXX",
                                 parent && *parent == '/' ? parent : "/tmp");

    if (!pattern)
        return error_no_memory(builder->err);
    if (!(builder->workshop = mkdtemp(pattern)))
        return error_errno(builder->err, "cannot make the folder %s", pattern);

    int rc = furnish(builder);
    if (rc == 0)
        rc = build_for_host(builder);
    if (rc == 0)
        rc = build_for_kernel(builder);
    nftw(builder->workshop, remove_one, 4, FTW_DEPTH | FTW_PHYS);
    return rc;
}

int module_build(const char *folder, const char *output, struct arena *arena, struct module **out,
                 struct error *err)
{
    struct builder builder = {.arena = arena, .err = err};
    struct stat status;

    if (stat(output, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(err, -EINVAL, "cannot write %s: it is not a regular file", output);

    int rc = survey(&builder, folder);
    if (rc == 0)
        rc = build_in_workshop(&builder);
    if (rc == 0)
        rc = module_save(&builder.table, output, err);
    if (rc < 0)
        error_prefix(err, "cannot build the module in %s", folder);
    vector_release(&builder.sources);
    *out = builder.table.module;
    return rc;
}
