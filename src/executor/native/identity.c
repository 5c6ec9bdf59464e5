#include "executor/native/identity.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/processor.h"
#include "base/vector.h"
#include "target/procfs/procfs.h"

static FILE *open_entry(uint32_t pid, const char *name)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
    return fopen(path, "re");
}

static void take_number(const char *line, const char *label, uint32_t *out)
{
    if (!strncmp(line, label, strlen(label)))
        *out = (uint32_t)strtoul(line + strlen(label), NULL, 10);
}

static void read_ids(uint32_t pid, uint32_t *ppid, uint32_t *uid, uint32_t *gid)
{
    FILE *file = open_entry(pid, "status");
    char line[256];

    if (!file)
        return;
    while (fgets(line, sizeof(line), file)) {
        take_number(line, "PPid:", ppid);
        take_number(line, "Uid:", uid);
        take_number(line, "Gid:", gid);
    }
    fclose(file);
}

static void read_name(uint32_t pid, char name[EXECNAME_SIZE])
{
    FILE *file = open_entry(pid, "comm");

    if (!file)
        return;

    size_t length = fread(name, 1, EXECNAME_SIZE, file);

    name[length ? length - 1 : 0] = '\0'; /* over the newline */
    fclose(file);
}

static uint64_t read_pid_namespace(int pid)
{
    char path[PROCFS_PATH_SIZE];
    struct stat status;

    return stat(procfs_path(path, pid, "ns/pid"), &status) == 0 ? status.st_ino : 0;
}

/* A cgroup's id is the inode of its folder. With version 1 mounted too, those are in "unified". */
static uint64_t find_cgroup_id(const char *path)
{
    bool is_alone = access("/sys/fs/cgroup/cgroup.controllers", F_OK) == 0;
    char folder[PATH_MAX];
    struct stat status;

    snprintf(folder, sizeof(folder), "/sys/fs/cgroup%s%s", is_alone ? "" : "/unified", path);
    return stat(folder, &status) == 0 ? status.st_ino : strcmp(path, "/") == 0;
}

/* A kernel lists version 2 only once that has been mounted. Until then all are in its root. */
static void read_cgroup(uint32_t pid, struct environment *environment)
{
    FILE *file = open_entry(pid, "cgroup");
    char line[sizeof(environment->cgroup_path)];

    strcpy(environment->cgroup_path, "/");
    while (file && fgets(line, sizeof(line), file))
        if (strncmp(line, "0::", strlen("0::")) == 0)
            snprintf(environment->cgroup_path, sizeof(environment->cgroup_path), "%.*s",
                     (int)strcspn(line + strlen("0::"), "\n"), line + strlen("0::"));
    if (file)
        fclose(file);
    environment->cgroup_id = find_cgroup_id(environment->cgroup_path);
}

void identity_read(int pid, struct environment *environment)
{
    uint32_t *ancestors = environment->ancestors;
    uint32_t ignored;

    read_name((uint32_t)pid, environment->execname);
    read_cgroup((uint32_t)pid, environment);
    read_ids((uint32_t)pid, &environment->ppid, &environment->uid, &environment->gid);
    memset(environment->ancestors, 0, sizeof(environment->ancestors));
    ancestors[0] = environment->ppid;
    for (size_t i = 1; i + 1 < ARRAY_LENGTH(environment->ancestors) && ancestors[i - 1] > 1; i++)
        read_ids(ancestors[i - 1], &ancestors[i], &ignored, &ignored);
    if (environment->layout.exchange.size)
        environment->pid_namespace = read_pid_namespace(pid);
    environment->has_fast_cpu_number = identity_has_fast_cpu_number();
}

bool identity_has_fast_cpu_number(void)
{
    return system_has_quick_cpu();
}
