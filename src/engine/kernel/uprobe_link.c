#include "engine/kernel/uprobe_link.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/kernel/registers.h"
#include "symbols/file_space.h"
#include "symbols/object.h"
#include "symbols/space.h"
#include "target/procfs/procfs.h"

/* Linux 6.6 links many uprobes at once, and unlinks them far faster. These are from its ABI. */
enum {
    TRACE_UPROBE_MULTI = 48,
    UPROBE_MULTI_RETURN = 1,
    SEMAPHORE_SHIFT = 32, /* in a perf event's config */
};

/* The first byte where another uprobe is. */
enum {
    UPROBE_TRAP = 0xcc,
    UPROBE_CALL = 0xe8,
};

struct multi_link_request {
    uint32_t program;
    uint32_t target;
    uint32_t attach_type;
    uint32_t link_flags;
    uint64_t path;
    uint64_t offsets;
    uint64_t semaphores;
    uint64_t cookies;
    uint32_t count;
    uint32_t flags;
    int32_t pid;
    uint32_t padding;
};

/* The places in one object, as the kernel wants them. */
struct object_places {
    const struct uprobe *places;
    size_t count;
    int pid; /* 0 for every process */
    char path[PATH_MAX];
    uint64_t *offsets;
    uint64_t *semaphores;
    uint64_t *cookies;
};

/* The two programs that a batch may need. Each is 0 until it is loaded. */
struct linker {
    struct attacher *attacher;
    struct uprobe_batch *batch;
    int multi_program;
    int event_program;
};

int uprobe_batch_add(struct uprobe_batch *batch, struct uprobe place, const struct probe *runs)
{
    size_t index = (uint32_t)place.cookie;

    while (batch->probes.count <= index)
        if (vector_push(&batch->probes, NULL) < 0)
            return -ENOMEM;
    batch->probes.items[index] = runs;
    return vector_push(&batch->places, place);
}

void uprobe_batch_release(struct uprobe_batch *batch)
{
    vector_release(&batch->probes);
    vector_release(&batch->places);
}

/* Returns 0 for an address that is not backed by the file. */
static uint64_t file_offset(const struct object *object, uint64_t address)
{
    const struct elf_file *elf = object_elf(object);

    for (size_t i = 0; address && i < elf->header_count; i++) {
        const Elf64_Phdr *header = &elf->headers[i];
        uint64_t offset = address - object->bias - header->p_vaddr;

        if (header->p_type == PT_LOAD && offset < header->p_filesz)
            return header->p_offset + offset;
    }
    return 0;
}

/* Names the very file that is mapped, though it be deleted or in another mount namespace. */
static int find_path(int pid, const struct object *object, uint64_t address, char path[PATH_MAX],
                     struct error *err)
{
    procfs_regions regions = {0};
    int rc = procfs_memory_map(pid, &regions);

    *path = '\0';
    for (size_t i = 0; rc == 0 && i < regions.count; i++)
        if (address >= regions.items[i].start && address < regions.items[i].end)
            snprintf(path, PATH_MAX, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
                     regions.items[i].start, regions.items[i].end);
    vector_release(&regions);
    return *path ? 0 : error_set(err, -ESRCH, "pid %d no longer maps %s", pid, object->name);
}

static void claim_links(struct attacher *attacher, size_t first, const struct space *space,
                        const struct object *object)
{
    for (size_t i = first; i < attacher->links.count; i++) {
        attacher->links.items[i].space = space;
        attacher->links.items[i].object = object;
    }
}

static int load(struct linker *linker, enum bpf_attach_type attach_type, struct error *err)
{
    struct uprobe_batch *batch = linker->batch;

    if (batch->is_guard)
        return ebpf_machine_load_guard(linker->attacher->machine, attach_type,
                                       registers_argument(0), registers_argument(1), err);
    batch->site.name = batch->is_return ? "dowse_uretprobe" : "dowse_uprobe";
    batch->site.type = BPF_PROG_TYPE_KPROBE;
    batch->site.attach_type = attach_type;
    batch->site.flags = BPF_F_SLEEPABLE; /* so that it can wait for a page */
    batch->site.is_in_any_process = space_is_file(batch->places.items[0].probe->space);
    batch->site.select = select_by_cookie;
    return ebpf_machine_load(linker->attacher->machine, &batch->site, batch->probes.items,
                             batch->probes.count, err);
}

static int create_multi_link(const struct multi_link_request *request)
{
    long link = syscall(SYS_bpf, BPF_LINK_CREATE, request, sizeof(*request));

    return link < 0 ? -errno : (int)link;
}

/*
 * The first kernels with such links applied them to one thread of the process alone. The change
 * that mended it also began to refuse a negative pid before looking at the path.
 */
static bool multi_links_work(struct multi_link_request request)
{
    request.path = (uintptr_t) "/";
    if (create_multi_link(&request) != -EBADF)
        return false;
    request.pid = -1;
    return create_multi_link(&request) == -EINVAL;
}

static int link_at_once(struct linker *linker, const struct object_places *object,
                        struct error *err)
{
    if (!linker->multi_program)
        linker->multi_program = load(linker, (enum bpf_attach_type)TRACE_UPROBE_MULTI, err);

    struct multi_link_request request = {
        .program = (uint32_t)linker->multi_program,
        .attach_type = TRACE_UPROBE_MULTI,
        .path = (uintptr_t)object->path,
        .offsets = (uintptr_t)object->offsets,
        .semaphores = (uintptr_t)object->semaphores,
        .cookies = (uintptr_t)object->cookies,
        .count = (uint32_t)object->count,
        .flags = linker->batch->is_return ? UPROBE_MULTI_RETURN : 0,
        .pid = object->pid,
    };

    if (linker->multi_program < 0 || !multi_links_work(request))
        return -ENOTSUP;
    return attacher_keep(linker->attacher, create_multi_link(&request), err);
}

static int link_one_by_one(struct linker *linker, const struct object_places *object,
                           struct error *err)
{
    struct perf_event_attr event;
    int rc = attacher_describe_probe_event("uprobe", linker->batch->is_return, &event, err);

    if (rc == 0 && !linker->event_program)
        linker->event_program = load(linker, 0, err);
    if (rc < 0 || linker->event_program < 0)
        return rc < 0 ? rc : linker->event_program;
    for (size_t i = 0; rc == 0 && i < object->count; i++) {
        struct perf_event_attr one = event;

        one.config |= object->semaphores[i] << SEMAPHORE_SHIFT;
        one.uprobe_path = (uintptr_t)object->path;
        one.probe_offset = object->offsets[i];
        rc = attacher_link_event(linker->attacher, &one, object->pid ? object->pid : -1,
                                 object->pid ? -1 : 0, linker->event_program, object->cookies[i],
                                 err);
        rc = attacher_skip(linker->attacher, object->places[i].probe, rc, err);
    }
    return rc;
}

static int link_object(struct linker *linker, const struct uprobe *places, size_t count,
                       struct error *err)
{
    const struct probe *probe = places[0].probe;
    struct object_places object = {
        .places = places, .count = count, .pid = space_pid(probe->space)};
    int rc = object.pid
                 ? find_path(object.pid, probe->object, places[0].address, object.path, err)
                 : find_path(getpid(), probe->object,
                             (uintptr_t)object_elf(probe->object)->file.data, object.path, err);
    size_t first_link = linker->attacher->links.count;

    if (rc < 0)
        return rc;
    object.offsets = calloc(3 * count, sizeof(uint64_t));
    if (!object.offsets)
        return error_no_memory(err);
    object.semaphores = object.offsets + count;
    object.cookies = object.semaphores + count;
    for (size_t i = 0; i < count; i++) {
        object.offsets[i] = file_offset(probe->object, places[i].address);
        object.semaphores[i] = file_offset(probe->object, places[i].semaphore);
        object.cookies[i] = places[i].cookie;
    }
    if (link_at_once(linker, &object, err) < 0)
        rc = link_one_by_one(linker, &object, err);
    claim_links(linker->attacher, first_link, probe->space, probe->object);
    free(object.offsets);
    return rc;
}

static int compare_objects(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct uprobe *)left)->probe->object;
    uintptr_t b = (uintptr_t)((const struct uprobe *)right)->probe->object;

    return (a > b) - (a < b);
}

/* The kernel would take a uprobe out by writing one byte of the file's into the other's patch. */
static bool is_patched(const struct uprobe *place)
{
    struct bytes original = object_bytes(place->probe->object, place->address);
    uint8_t present;

    return original.size > 0 &&
           space_read(place->probe->space, place->address, &present, sizeof(present)) == 0 &&
           present != *original.data && present != UPROBE_TRAP && present != UPROBE_CALL;
}

static void skip_patched(struct attacher *attacher, struct uprobe_batch *batch, struct error *err)
{
    size_t kept = 0;

    for (size_t i = 0; i < batch->places.count; i++) {
        const struct uprobe *place = &batch->places.items[i];

        if (is_patched(place))
            attacher_skip(attacher, place->probe,
                          error_set(err, -EBUSY, "another tracer has patched the code there"), err);
        else
            batch->places.items[kept++] = *place;
    }
    batch->places.count = kept;
}

int uprobe_batch_attach(struct attacher *attacher, struct uprobe_batch *batch, struct error *err)
{
    skip_patched(attacher, batch, err);

    struct linker linker = {.attacher = attacher, .batch = batch};
    struct uprobe *places = batch->places.items;
    size_t count = batch->places.count;
    int rc = 0;

    if (count > 0)
        qsort(places, count, sizeof(*places), compare_objects);
    for (size_t first = 0, end = 1; rc == 0 && end <= count; end++) {
        if (end < count && compare_objects(&places[first], &places[end]) == 0)
            continue;
        rc = link_object(&linker, &places[first], end - first, err);
        first = end;
    }
    /* The links hold on to them. */
    if (linker.multi_program > 0)
        close(linker.multi_program);
    if (linker.event_program > 0)
        close(linker.event_program);
    return rc;
}
