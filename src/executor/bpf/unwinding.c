/*
 * Gives probes the tables of runtime/bpf/unwinding.h: at the start, and then for each file that one
 * asks for.
 */
#include <bpf/bpf.h>
#include <dirent.h>
#include <string.h>

#include "base/map.h"
#include "executor/bpf/state.h"
#include "runtime/clock.h"
#include "symbols/object.h"
#include "symbols/unwind_table.h"
#include "target/procfs/procfs.h"

enum {
    BATCH = 256,
    RETRIES = 8, /* the kernel's reserve of elements can run out for an instant */
    SURVEY_SECONDS = 1,
};

struct batch {
    int map;
    uint64_t file;
    uint32_t count;
    struct ebpf_chunk_key keys[BATCH];
    struct ebpf_chunk chunks[BATCH];
};

static int flush(struct batch *batch)
{
    int rc = 0;

    for (uint32_t done = 0, failures = 0; done < batch->count && failures < RETRIES;) {
        uint32_t count = batch->count - done;

        rc = bpf_map_update_batch(batch->map, &batch->keys[done], &batch->chunks[done], &count,
                                  NULL);
        done += count;
        failures = count ? 0 : failures + 1;
    }
    batch->count = 0;
    return rc;
}

static int add_chunk(struct batch *batch, uint32_t number, uint32_t part,
                     const struct ebpf_chunk *chunk)
{
    batch->keys[batch->count] = (struct ebpf_chunk_key){batch->file, number, part};
    batch->chunks[batch->count++] = *chunk;
    return batch->count == BATCH ? flush(batch) : 0;
}

/* `row` covers the chunk's first code. Adding `shift` to a row's start counts it from the chunk's.
 */
static int add_parts(struct batch *batch, uint32_t number, const struct unwind_row *row,
                     int64_t shift)
{
    int rc = 0;

    for (uint32_t part = 0; rc == 0 && row->start + shift < EBPF_CHUNK_SIZE; part++) {
        struct ebpf_chunk chunk;

        memset(&chunk, UINT8_MAX, sizeof(chunk));
        for (size_t i = 0; i < EBPF_CHUNK_ROWS && row->start + shift < EBPF_CHUNK_SIZE; i++) {
            chunk.rows[i] = *row++;
            chunk.rows[i].start = i ? (uint32_t)(chunk.rows[i].start + shift) : 0;
        }
        chunk.end =
            (uint32_t)(row->start + shift < EBPF_CHUNK_SIZE ? row->start + shift : EBPF_CHUNK_SIZE);
        rc = add_chunk(batch, number, part, &chunk);
    }
    return rc;
}

static int add_segment(struct batch *batch, const struct object *object, const Elf64_Phdr *header,
                       const struct unwind_row *row)
{
    /* Where in the file a row with a start of 0 would be. */
    int64_t origin = (int64_t)(object_code_bounds(object).start - object->bias - header->p_vaddr +
                               header->p_offset);
    int rc = 0;

    for (uint64_t number = header->p_offset / EBPF_CHUNK_SIZE;
         rc == 0 && number * EBPF_CHUNK_SIZE < header->p_offset + header->p_filesz; number++) {
        int64_t shift = origin - (int64_t)(number * EBPF_CHUNK_SIZE);

        while (row[1].start != UINT32_MAX && row[1].start + shift <= 0)
            row++;
        rc = add_parts(batch, (uint32_t)number, row, shift);
    }
    return rc;
}

static void mark_known(const struct ebpf_machine *machine, uint64_t file)
{
    bpf_map_update_elem(machine->layout.bindings[EBPF_CHUNKS],
                        &(struct ebpf_chunk_key){file, EBPF_KNOWN_FILE, 0}, &(struct ebpf_chunk){0},
                        BPF_ANY);
}

/* A file whose table cannot be added stays unknown, so the stacks that need it are counted. */
static void add_object(struct ebpf_machine *machine, const struct object *object)
{
    const struct elf_file *elf = object_elf(object);
    struct address_range code = object_code_bounds(object);
    unwind_rows rows = {0};
    struct error ignored;
    uint64_t file = 0;

    if (object->is_gone || object->is_vdso || code.end - code.start > INT32_MAX ||
        ebpf_machine_ask(machine, EBPF_ASK_FILE, (uintptr_t)elf->file.data, &file, &ignored) < 0 ||
        !file || map_get(&machine->files, &file, sizeof(file)) ||
        map_put(&machine->files, &file, sizeof(file), machine) < 0)
        return;

    struct batch *batch = calloc(1, sizeof(*batch));
    int rc = batch ? unwind_table_rows(object, &rows) : -ENOMEM;

    if (rc == 0) {
        batch->map = machine->layout.bindings[EBPF_CHUNKS];
        batch->file = file;
    }
    for (size_t i = 0; rc == 0 && i < elf->header_count; i++)
        if (elf->headers[i].p_type == PT_LOAD && elf->headers[i].p_flags & PF_X)
            rc = add_segment(batch, object, &elf->headers[i], rows.items);
    if (rc == 0 && flush(batch) == 0)
        mark_known(machine, file);
    vector_release(&rows);
    free(batch);
}

void ebpf_machine_learn_space(struct ebpf_machine *machine, const struct space *space)
{
    for (size_t i = 0; machine->layout.bindings[EBPF_CHUNKS] > 0 && i < space_object_count(space);
         i++)
        add_object(machine, space_object(space, i));
}

void ebpf_machine_serve_request(struct ebpf_machine *machine, int pid,
                                const struct ebpf_file_request *request)
{
    struct space *space;
    struct error ignored;
    char byte;

    if (map_get(&machine->files, &request->file, sizeof(request->file)) ||
        space_create(pid, &space, &ignored) < 0)
        return;
    ebpf_machine_learn_space(machine, space);
    /* Some compilers put their code in a file that is no ELF object. */
    if (!space_object_at(space, request->address) &&
        space_read(space, request->address, &byte, sizeof(byte)) == 0)
        mark_known(machine, request->file);
    space_destroy(space);
}

/* Opening a space is slow, and most processes map only what others do. */
static bool maps_new_inode(int pid, struct map *inodes)
{
    procfs_regions regions = {0};
    size_t known = inodes->count;

    procfs_memory_map(pid, &regions);
    for (size_t i = 0; i < regions.count; i++)
        map_put(inodes, &regions.items[i].inode, sizeof(regions.items[i].inode), inodes);
    vector_release(&regions);
    return inodes->count > known;
}

void ebpf_machine_learn_system(struct ebpf_machine *machine)
{
    uint64_t deadline =
        clock_from_kernel(CLOCK_MONOTONIC) + (uint64_t)SURVEY_SECONDS * NANOSECONDS_PER_SECOND;
    DIR *folder = machine->layout.bindings[EBPF_CHUNKS] > 0 ? opendir("/proc") : NULL;
    struct map inodes = {0};

    if (!folder)
        return;
    for (const struct dirent *entry;
         clock_from_kernel(CLOCK_MONOTONIC) < deadline && (entry = readdir(folder));) {
        int pid = (int)strtol(entry->d_name, NULL, 10);
        struct space *space;
        struct error ignored;

        if (pid > 0 && maps_new_inode(pid, &inodes) && space_create(pid, &space, &ignored) == 0) {
            ebpf_machine_learn_space(machine, space);
            space_destroy(space);
        }
    }
    map_release(&inodes);
    closedir(folder);
}
