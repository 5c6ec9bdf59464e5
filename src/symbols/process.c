#include "symbols/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "target/procfs/procfs.h"

enum {
    MOST_PROGRAM_HEADERS = 64,
    LONGEST_BUILD_ID = 64,
};

static int parse_mappings(struct process *process)
{
    char *rest = process->maps.data;

    for (char *line; (line = strsep(&rest, "\n"));) {
        struct procfs_region region;
        const char *path = procfs_parse_region(line, &region);
        struct mapping mapping = {region.start, region.end,           region.offset, region.device,
                                  region.inode, region.is_executable, path};

        if (!region.is_shared && (region.inode || strcmp(path, "[vdso]") == 0) &&
            vector_push(&process->mappings, mapping) < 0)
            return -ENOMEM;
    }
    return 0;
}

int process_snapshot(struct process *process, struct error *err)
{
    char path[PROCFS_PATH_SIZE];
    int rc;

    process->tid = procfs_thread_with_memory(process->pid);
    process->maps.length = 0;
    process->mappings.count = 0;
    rc = procfs_read(process->tid, "maps", &process->maps);
    if (rc == 0 && *text_string(&process->maps)) {
        process->program_headers = procfs_auxiliary(process->tid, AT_PHDR);
        process->loader_base = procfs_auxiliary(process->tid, AT_BASE);
        /* A descriptor opened before an exec reads nothing after it. */
        if (process->memory >= 0)
            close(process->memory);
        process->memory = -1;
        process->memory = open(procfs_path(path, process->tid, "mem"), O_RDONLY | O_CLOEXEC);
        rc = process->memory < 0 ? -errno : parse_mappings(process);
    }
    if (rc < 0 && rc != -ENOENT && rc != -ESRCH)
        return error_set(err, rc, "cannot read the memory map of process %d: %s", process->pid,
                         strerror(-rc));
    return 0;
}

void process_release(struct process *process)
{
    if (process->memory >= 0)
        close(process->memory);
    process->memory = -1;
    vector_release(&process->mappings);
    text_release(&process->maps);
}

int process_read(const struct process *process, uint64_t address, void *buffer, size_t size)
{
    ssize_t got = pread(process->memory, buffer, size, (off_t)address);

    if (got < 0)
        return -errno;
    return (size_t)got == size ? 0 : -EFAULT;
}

/* The ELF and program headers, as the process has them. */
struct loaded_headers {
    Elf64_Ehdr file;
    Elf64_Phdr segments[MOST_PROGRAM_HEADERS];
};

static int read_headers(const struct process *process, const struct mapping *mapping,
                        struct loaded_headers *out)
{
    const struct mapping *first = mapping;

    while (first->offset != 0 || first->inode != mapping->inode) {
        if (first-- == process->mappings.items)
            return -ENOEXEC;
    }
    if (process_read(process, first->start, &out->file, sizeof(out->file)) < 0 ||
        memcmp(out->file.e_ident, ELFMAG, SELFMAG) != 0 ||
        out->file.e_ident[EI_CLASS] != ELFCLASS64 || out->file.e_phnum > MOST_PROGRAM_HEADERS)
        return -ENOEXEC;
    return process_read(process, first->start + out->file.e_phoff, out->segments,
                        out->file.e_phnum * sizeof(Elf64_Phdr));
}

static int find_bias(const struct loaded_headers *headers, const struct mapping *mapping,
                     uint64_t *bias)
{
    uint64_t page_mask = (uint64_t)sysconf(_SC_PAGESIZE) - 1;

    for (size_t i = 0; i < headers->file.e_phnum; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];

        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            mapping->offset >= (segment->p_offset & ~page_mask) &&
            mapping->offset < segment->p_offset + segment->p_filesz) {
            *bias = mapping->start - mapping->offset + segment->p_offset - segment->p_vaddr;
            return 0;
        }
    }
    return -ENOEXEC;
}

/* Overlay and subvolume file systems show one file under two device numbers. */
static bool is_mapped_file(const struct process *process, const struct mapping *mapping,
                           uint64_t bias, const struct elf_file *elf, ino_t inode)
{
    uint8_t loaded_id[LONGEST_BUILD_ID];
    struct bytes id = elf->build_id;

    if (id.size == 0 || id.size > sizeof(loaded_id))
        return inode == mapping->inode;
    return process_read(process, bias + elf->build_id_address, loaded_id, id.size) == 0 &&
           memcmp(loaded_id, id.data, id.size) == 0;
}

static bool open_mapped_file(const struct process *process, const struct mapping *mapping,
                             uint64_t bias, struct elf_file *elf, struct stat *status)
{
    char paths[4][PATH_MAX + 64];

    snprintf(paths[0], sizeof(paths[0]), "/proc/%d/root%s", process->tid, mapping->path);
    snprintf(paths[1], sizeof(paths[1]), "%s", mapping->path);
    snprintf(paths[2], sizeof(paths[2]), "/proc/%d/exe", process->tid);
    snprintf(paths[3], sizeof(paths[3]), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process->tid,
             mapping->start, mapping->end);
    for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
        if (elf_file_open(elf, paths[i], status) < 0)
            continue;
        if (is_mapped_file(process, mapping, bias, elf, status->st_ino))
            return true;
        elf_file_close(elf);
    }
    return false;
}

/* The copy has the segments, and so the dynamic symbols and unwind tables, but no sections. */
static int copy_from_memory(const struct process *process, struct loaded_headers *headers,
                            uint64_t bias, struct elf_file *elf)
{
    size_t size = sizeof(headers->file);
    uint8_t *copy;
    int rc = 0;

    for (size_t i = 0; i < headers->file.e_phnum; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];

        if (segment->p_offset > UINT32_MAX || segment->p_filesz > UINT32_MAX)
            return -ENOEXEC;
        if (segment->p_type == PT_LOAD && segment->p_offset + segment->p_filesz > size)
            size = segment->p_offset + segment->p_filesz;
    }
    copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return -ENOMEM;
    for (size_t i = 0; rc == 0 && i < headers->file.e_phnum; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];

        if (segment->p_type == PT_LOAD)
            rc = process_read(process, bias + segment->p_vaddr, copy + segment->p_offset,
                              segment->p_filesz);
    }
    if (rc < 0) {
        munmap(copy, size);
        return rc;
    }
    headers->file.e_shoff = 0;
    headers->file.e_shnum = 0;
    headers->file.e_shstrndx = SHN_UNDEF;
    memcpy(copy, &headers->file, sizeof(headers->file));
    rc = elf_file_adopt(elf, copy, size);
    elf->relocated_by = bias;
    return rc;
}

/* An inode cannot be used again while the cache has its file mapped. */
static struct shared_file *find_cached(const struct process *process, const struct mapping *mapping,
                                       uint64_t bias, const struct file_cache *cache)
{
    for (size_t i = 0; cache && i < cache->files.count; i++) {
        struct shared_file *file = cache->files.items[i];

        if (file->inode == mapping->inode && file->device == mapping->device &&
            is_mapped_file(process, mapping, bias, &file->elf, file->inode))
            return file;
    }
    return NULL;
}

/* A stripped copy has the build id of the original, but not its size. */
static void identify_file(struct shared_file *file, const struct stat *status)
{
    struct bytes id = file->elf.build_id;
    const uint64_t numbers[] = {file->elf.file.size, file->device, file->inode,
                                (uint64_t)status->st_mtim.tv_sec,
                                (uint64_t)status->st_mtim.tv_nsec};

    text_append(&file->identity, numbers, id.size ? sizeof(*numbers) : sizeof(numbers));
    if (id.size)
        text_append(&file->identity, id.data, id.size);
}

/* A copy of a process's memory has that process's pointers in it, so it stays out of the cache. */
static int open_file(const struct process *process, const struct mapping *mapping,
                     struct loaded_headers *headers, uint64_t bias, struct shared_file *file)
{
    struct stat status = {0};
    int rc = 0;

    if (mapping->inode == 0 || !open_mapped_file(process, mapping, bias, &file->elf, &status)) {
        file->cache = NULL;
        rc = copy_from_memory(process, headers, bias, &file->elf);
    }
    if (rc < 0)
        return rc;
    identify_file(file, &status);
    return file->identity.failed || (file->cache && vector_push(&file->cache->files, file) < 0)
               ? -ENOMEM
               : 0;
}

int process_open_file(const struct process *process, const struct mapping *mapping,
                      struct file_cache *cache, struct shared_file **out, uint64_t *bias)
{
    struct loaded_headers headers;
    int rc = read_headers(process, mapping, &headers);

    if (rc == 0)
        rc = find_bias(&headers, mapping, bias);
    if (rc < 0)
        return rc;
    *out = find_cached(process, mapping, *bias, cache);
    if (*out) {
        (*out)->users++;
        return 0;
    }
    *out = malloc(sizeof(**out));
    if (!*out)
        return -ENOMEM;
    **out = (struct shared_file){cache, 1, mapping->device, .inode = mapping->inode};
    rc = open_file(process, mapping, &headers, *bias, *out);
    if (rc < 0)
        shared_file_release(*out);
    return rc;
}

void shared_file_release(struct shared_file *file)
{
    if (--file->users > 0)
        return;
    for (size_t i = 0; file->cache && i < file->cache->files.count; i++)
        if (file->cache->files.items[i] == file)
            file->cache->files.items[i] = file->cache->files.items[--file->cache->files.count];
    elf_file_close(&file->elf);
    text_release(&file->identity);
    text_release(&file->unwind_table.bytes);
    free(file);
}
