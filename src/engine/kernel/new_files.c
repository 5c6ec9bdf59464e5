#include "engine/kernel/new_files.h"

#include <bpf/libbpf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/matcher.h"
#include "providers/kernel/everywhere.h"
#include "runtime/system.h"
#include "symbols/space.h"

enum {
    RING_PAGES = 16
};

/* PERF_RECORD_MMAP. */
struct mapping_report {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    char path[PATH_MAX + 8];
};

static size_t ring_size(void)
{
    return (size_t)(1 + RING_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

static void read_ring(const struct perf_event_mmap_page *ring, void *to, size_t size)
{
    const char *data = (const char *)ring + ring->data_offset;
    size_t at = ring->data_tail % ring->data_size;
    size_t first = size < ring->data_size - at ? size : ring->data_size - at;

    memcpy(to, data + at, first);
    memcpy((char *)to + first, data, size - first);
}

static int take_reports(struct new_files *files, struct perf_event_mmap_page *ring)
{
    struct mapping_report report;
    int rc = 0;

    for (uint64_t head = load_acquire(&ring->data_head); rc == 0 && ring->data_tail < head;) {
        read_ring(ring, &report.header, sizeof(report.header));
        if (report.header.type == PERF_RECORD_MMAP && report.header.size <= sizeof(report)) {
            read_ring(ring, &report, report.header.size);
            rc = everywhere_add_mapping(catalog_everywhere(files->attacher->setup->catalog),
                                        (int)report.pid, report.start, report.start + report.size,
                                        report.path);
        }
        files->must_scan |= report.header.type == PERF_RECORD_LOST;
        store_release(&ring->data_tail, ring->data_tail + report.header.size);
    }
    return rc;
}

static int compare_ids(const void *left, const void *right)
{
    uint32_t first = (*(const struct probe *const *)left)->id;
    uint32_t second = (*(const struct probe *const *)right)->id;

    return (first > second) - (first < second);
}

static void report_late_files(const struct attacher *attacher, const struct placement *placement)
{
    struct error message;

    for (size_t i = 0; i < placement->probes.count; i++) {
        const struct object *object = placement->probes.items[i]->object;
        size_t first = 0;

        while (placement->probes.items[first]->object != object)
            first++;
        if (first < i)
            continue;
        error_format(&message,
                     "%s is probed from now on; a process has just mapped it, and its firings "
                     "until now were missed",
                     object->path);
        attacher_notice(attacher, message.message);
    }
}

static int probe_new_files(struct attacher *attacher, struct error *err)
{
    struct script *script = attacher->setup->script;
    size_t known_objects = script_program(script)->objects.count;
    struct placement placement = {0};
    size_t known;
    size_t count;

    script_enablings(script, &known);

    int rc = script_rematch(script, err);
    const struct enabling *enablings = script_enablings(script, &count);

    if (rc == 0 && known_objects < script_program(script)->objects.count)
        rc = engine_verify(script_program(script), known_objects, err);
    for (size_t i = known; rc == 0 && i < count; i++)
        if (enablings[i].probe->space && vector_push(&placement.probes, enablings[i].probe) < 0)
            rc = error_no_memory(err);
    if (rc == 0 && placement.probes.count > 0) {
        qsort((void *)placement.probes.items, placement.probes.count, sizeof(const struct probe *),
              compare_ids);
        rc = attacher_attach_placed(attacher, &placement, err);
    }
    if (rc == 0)
        report_late_files(attacher, &placement);
    placement_release(&placement);
    return rc;
}

static void serve(void *context)
{
    struct new_files *files = context;
    struct everywhere *everywhere = catalog_everywhere(files->attacher->setup->catalog);
    struct epoll_event ready;
    struct error why;
    int rc = 0;

    epoll_wait(files->observer.descriptors[0], &ready, 1, 0);
    for (size_t i = 0; rc == 0 && i < files->rings.count; i++)
        rc = take_reports(files, files->rings.items[i].header);
    if (rc == 0 && files->must_scan)
        rc = everywhere_scan(everywhere);
    files->must_scan = false;
    if (rc < 0)
        rc = error_no_memory(&why);
    else if (files->probed_files < everywhere->spaces.count)
        rc = probe_new_files(files->attacher, &why);
    files->probed_files = everywhere->spaces.count;
    if (rc < 0) {
        error_prefix(&why, "a file that a process has just mapped is not probed");
        attacher_notice(files->attacher, why.message);
    }
}

static int watch_cpu(struct new_files *files, int cpu, struct error *err)
{
    struct perf_event_attr wanted = {.size = sizeof(wanted),
                                     .type = PERF_TYPE_SOFTWARE,
                                     .config = PERF_COUNT_SW_DUMMY,
                                     .mmap = true,
                                     .watermark = true,
                                     .wakeup_watermark = 1};

    if (vector_reserve(&files->rings, files->rings.count + 1) < 0)
        return error_no_memory(err);

    int event = (int)syscall(SYS_perf_event_open, &wanted, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

    if (event < 0) /* That error is an offline CPU's. */
        return errno == ENODEV ? 0 : error_errno(err, "cannot watch for new programs");

    void *ring = mmap(NULL, ring_size(), PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);

    files->rings.items[files->rings.count++] = (struct mapping_ring){event, ring};
    if (ring == MAP_FAILED || epoll_ctl(files->observer.descriptors[0], EPOLL_CTL_ADD, event,
                                        &(struct epoll_event){.events = EPOLLIN}) < 0)
        return error_errno(err, "cannot watch for new programs");
    return 0;
}

int new_files_start(struct new_files *files, struct attacher *attacher, struct error *err)
{
    const struct everywhere *everywhere = catalog_everywhere(attacher->setup->catalog);
    int rc = 0;

    if (everywhere->descriptions.count == 0)
        return 0;
    /* The first scan finds what has been mapped since the script was compiled. */
    *files = (struct new_files){
        .attacher = attacher,
        .observer = {files, {epoll_create1(EPOLL_CLOEXEC), -1}, .serve = serve},
        .probed_files = everywhere->spaces.count,
        .must_scan = true,
    };
    if (files->observer.descriptors[0] < 0)
        return error_errno(err, "cannot watch for new programs");
    for (int cpu = 0; rc == 0 && cpu < libbpf_num_possible_cpus(); cpu++)
        rc = watch_cpu(files, cpu, err);
    if (rc == 0 && attacher->demands[KERNEL_NONE].count == 0)
        attacher_notice(attacher, "no running or installed program has the probes for every "
                                  "process; waiting for one");
    return rc < 0 ? rc : tree_observe(attacher->setup->tree, &files->observer, err);
}

void new_files_stop(struct new_files *files)
{
    if (!files->attacher)
        return;
    tree_ignore(files->attacher->setup->tree, &files->observer);
    for (size_t i = 0; i < files->rings.count; i++) {
        if (files->rings.items[i].header != MAP_FAILED)
            munmap(files->rings.items[i].header, ring_size());
        close(files->rings.items[i].event);
    }
    if (files->observer.descriptors[0] >= 0)
        close(files->observer.descriptors[0]);
    vector_release(&files->rings);
    files->attacher = NULL;
}
