#include "providers/kernel/tracefs.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

typedef bool line_parser(char *line, struct kernel_name *out);

static int open_root(void)
{
    struct statfs status;
    int root = open("/sys/kernel/tracing", O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (root >= 0 && fstatfs(root, &status) == 0 && status.f_type == TRACEFS_MAGIC)
        return root;
    if (root >= 0)
        close(root);

    int context = fsopen("tracefs", FSOPEN_CLOEXEC);

    if (context < 0)
        return -errno;
    root = fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
    if (root == 0)
        root = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    if (root < 0)
        root = -errno;
    close(context);
    return root;
}

int tracefs_read(struct kernel *kernel, const char *path, struct text *out)
{
    if (!kernel->sought_tracefs)
        kernel->tracefs = open_root();
    kernel->sought_tracefs = true;
    return kernel->tracefs < 0 ? kernel->tracefs : kernel_read_file(kernel->tracefs, path, out);
}

/* The kernel's own names come before its modules'. */
static int compare_names(const void *left, const void *right)
{
    const struct kernel_name *a = left;
    const struct kernel_name *b = right;
    int order = strcmp(a->group, b->group);

    if (order == 0)
        return strcmp(a->name, b->name);
    if (strcmp(a->group, KERNEL_MODULE) == 0)
        return -1;
    return strcmp(b->group, KERNEL_MODULE) == 0 ? 1 : order;
}

static int parse_list(struct kernel_list *list, line_parser *parse)
{
    char *rest = list->text.data;
    struct kernel_name name;
    size_t kept = 1;

    for (char *line; (line = strsep(&rest, "\n"));)
        if (*line && parse(line, &name) && vector_push(&list->names, name) < 0)
            return -ENOMEM;
    if (list->names.count == 0)
        return 0;

    struct kernel_name *names = list->names.items;

    qsort(names, list->names.count, sizeof(name), compare_names);
    for (size_t i = 1; i < list->names.count; i++)
        if (compare_names(&names[i], &names[kept - 1]) != 0)
            names[kept++] = names[i];
    list->names.count = kept;
    return 0;
}

static int read_list(struct kernel *kernel, const char *path, line_parser *parse,
                     struct kernel_list *list)
{
    if (!list->was_read) {
        list->was_read = true;
        list->status = tracefs_read(kernel, path, &list->text);
        if (list->status == 0)
            list->status = parse_list(list, parse);
    }
    return list->status;
}

/* line: SYSTEM ':' NAME */
static bool parse_event(char *line, struct kernel_name *out)
{
    out->group = strsep(&line, ":");
    out->name = line;
    return line;
}

/* line: NAME [' [' MODULE ']'] */
static bool parse_function(char *line, struct kernel_name *out)
{
    out->name = strsep(&line, " ");
    out->group = line && *line++ == '[' ? strsep(&line, "]") : KERNEL_MODULE;
    return !strstr(out->name, "__ftrace_invalid_address") && !strstr(out->name, ".cold");
}

int tracefs_list_events(struct kernel *kernel)
{
    return read_list(kernel, "available_events", parse_event, &kernel->events);
}

int tracefs_list_functions(struct kernel *kernel)
{
    return read_list(kernel, "available_filter_functions", parse_function, &kernel->functions);
}
