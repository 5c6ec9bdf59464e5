#include "engine/kernel/attacher.h"

#include <bpf/bpf.h>
#include <dowse/tracepoint/layout.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/kernel/registers.h"
#include "providers/kernel/everywhere.h"
#include "types/signature.h"

enum {
    LARGEST_USER_EVENT = DOWSE_TP_FIXED_LIMIT + DOWSE_TP_PARTS_LIMIT
};

const struct probe silent_entry = {
    .kind = PROBE_ENTRY, .provider = "", .module = "", .function = "", .name = "entry"};

static source_attacher *const sources[KERNEL_SOURCE_COUNT] = {
    [KERNEL_NONE] = attach_uprobes,
    [KERNEL_SYSTEM_CALL] = attach_system_calls,
    [KERNEL_TRACEPOINT] = attach_tracepoints,
    [KERNEL_FUNCTION] = attach_functions,
    [KERNEL_TIMER] = attach_timers,
    [KERNEL_RULES] = attach_rules,
    [KERNEL_SYSTEM_CALL_32] = attach_system_calls,
};

static bool names_event(const struct dif_object *object)
{
    for (uint32_t i = 0; i < object->integer_count; i++)
        if (address_is_own(object->integers[i]) &&
            address_region(object->integers[i]) == REGION_EVENT)
            return true;
    return false;
}

/* `places` has, for each probe's id, one more than its index among its source's demands. */
static int add_demand(struct attacher *attacher, const struct enabling *enabling, size_t *places)
{
    const struct probe *probe = enabling->probe;
    demand_list *demands = &attacher->demands[probe->in_kernel.source];

    if ((probe->in_kernel.source == KERNEL_NONE && !probe->space) ||
        !split_gives(attacher->setup->split, probe, ATTACH_IN_KERNEL))
        return 0;
    if (!places[probe->id]) {
        if (vector_push(demands, (struct demand){.probe = probe}) < 0)
            return -ENOMEM;
        places[probe->id] = demands->count;
    }

    struct demand *demand = &demands->items[places[probe->id] - 1];

    demand->usage |= dif_usage(enabling->object);
    demand->reads_event |= demand->usage & EBPF_READS_ARGUMENTS || names_event(enabling->object);
    return 0;
}

/* Gathers for every enabling, or with a placement for those that are yet to be attached there. */
static int gather_demands(struct attacher *attacher, const struct placement *placement)
{
    size_t count;
    const struct enabling *enablings = script_enablings(attacher->setup->script, &count);
    size_t last_id = 0;

    for (size_t i = 0; i < count; i++)
        if (enablings[i].probe->id > last_id)
            last_id = enablings[i].probe->id;

    size_t *places = calloc(last_id + 1, sizeof(*places));
    int rc = places ? 0 : -ENOMEM;

    for (size_t i = 0; rc == 0 && i < count; i++) {
        struct enabling enabling = enablings[i];

        if (placement)
            enabling.probe = placement_find(placement, enabling.probe->id);
        if (enabling.probe &&
            (enabling.probe != enablings[i].probe || i >= attacher->first_enablings))
            rc = add_demand(attacher, &enabling, places);
    }
    free(places);
    return rc;
}

static int plan_events(struct attacher *attacher, const demand_list *demands, struct error *err)
{
    for (size_t i = 0; i < demands->count; i++) {
        const struct probe *probe = demands->items[i].probe;
        const struct signature *signature;

        if (!demands->items[i].reads_event || (probe->space && !probe->is_event))
            continue;

        int rc = probe_find_signature(probe, &signature, err);
        if (rc < 0)
            return rc;

        uint32_t size = probe->is_event ? LARGEST_USER_EVENT : signature->event_size;

        if (size > attacher->event_size)
            attacher->event_size = size;
    }
    return 0;
}

int attacher_plan(struct attacher *attacher, const struct engine_setup *setup, struct error *err)
{
    attacher->setup = setup;
    attacher->kernel = catalog_kernel(setup->catalog);
    if (gather_demands(attacher, NULL) < 0)
        return error_no_memory(err);
    script_enablings(setup->script, &attacher->first_enablings);
    /* There is no telling what a later library or program has. */
    if (catalog_everywhere(setup->catalog)->descriptions.count > 0 ||
        (setup->target_count > 0 && !setup->split &&
         (setup->options->zdefs || setup->options->follow)))
        attacher->event_size = LARGEST_USER_EVENT;

    int rc = plan_events(attacher, &attacher->demands[KERNEL_TRACEPOINT], err);

    return rc < 0 ? rc : plan_events(attacher, &attacher->demands[KERNEL_NONE], err);
}

/* Each attachment takes a descriptor. */
static void allow_many_descriptors(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int attacher_attach(struct attacher *attacher, struct ebpf_machine *machine, struct error *err)
{
    int rc = 0;

    attacher->machine = machine;
    allow_many_descriptors();
    for (enum kernel_source source = 0; rc == 0 && source < KERNEL_SOURCE_COUNT; source++) {
        const demand_list *demands = &attacher->demands[source];
        size_t links_before = attacher->links.count;

        if (demands->count == 0)
            continue;
        if (!REGISTERS_ARE_KNOWN && source != KERNEL_TRACEPOINT)
            return error_set(err, -ENOTSUP,
                             "on this architecture the only kernel probes are sdt's");
        rc = sources[source](attacher, demands, err);
        if (rc == 0 && attacher->links.count == links_before)
            rc = error_set(err, -ENOENT, "every %s probe was skipped",
                           demands->items[0].probe->provider);
    }
    return rc;
}

int attacher_attach_placed(struct attacher *attacher, const struct placement *placement,
                           struct error *err)
{
    demand_list *demands = &attacher->demands[KERNEL_NONE];
    size_t count;
    const struct enabling *enablings = script_enablings(attacher->setup->script, &count);
    int rc = ebpf_machine_enable(attacher->machine, enablings, count, err);

    demands->count = 0;
    if (rc == 0 && gather_demands(attacher, placement) < 0)
        rc = error_no_memory(err);
    return rc == 0 && demands->count > 0 ? attach_uprobes(attacher, demands, err) : rc;
}

static void detach(struct attacher *attacher, const struct space *space, bool only_unloaded,
                   struct closing *closing)
{
    size_t kept = 0;

    for (size_t i = 0; i < attacher->links.count; i++) {
        struct link link = attacher->links.items[i];

        if (link.space == space && (!only_unloaded || link.object->is_gone))
            closing_add(closing, link.descriptor);
        else
            attacher->links.items[kept++] = link;
    }
    attacher->links.count = kept;
}

void attacher_detach_process(struct attacher *attacher, const struct space *space, bool waits)
{
    struct closing own = {0};

    detach(attacher, space, false, waits ? &own : &attacher->closing);
    closing_finish(&own);
}

/* If the library came back, the old uprobes would fire beside its new ones. */
void attacher_detach_unloaded(struct attacher *attacher, const struct space *space)
{
    struct closing own = {0};

    detach(attacher, space, true, &own);
    closing_finish(&own);
}

void attacher_release(struct attacher *attacher)
{
    for (size_t i = 0; i < attacher->links.count; i++)
        closing_add(&attacher->closing, attacher->links.items[i].descriptor);
    closing_finish(&attacher->closing);
    for (size_t i = 0; i < attacher->programs.count; i++)
        close(attacher->programs.items[i]);
    vector_release(&attacher->links);
    vector_release(&attacher->programs);
    for (size_t i = 0; i < KERNEL_SOURCE_COUNT; i++)
        vector_release(&attacher->demands[i]);
}

int attacher_load(struct attacher *attacher, const struct ebpf_site *site,
                  const struct probe *const *probes, size_t count, struct error *err)
{
    if (vector_reserve(&attacher->programs, attacher->programs.count + 1) < 0)
        return error_no_memory(err);

    int program = ebpf_machine_load(attacher->machine, site, probes, count, err);

    if (program >= 0)
        attacher->programs.items[attacher->programs.count++] = program;
    return program;
}

int attacher_keep(struct attacher *attacher, int link, struct error *err)
{
    if (link < 0)
        return error_set(err, link, "the kernel refuses to attach to it: %s", strerror(-link));
    if (vector_push(&attacher->links, (struct link){.descriptor = link}) == 0)
        return 0;
    close(link);
    return error_no_memory(err);
}

int attacher_link_event(struct attacher *attacher, struct perf_event_attr *event, int pid, int cpu,
                        int program, uint64_t cookie, struct error *err)
{
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);

    event->size = sizeof(*event);

    int opened = (int)syscall(SYS_perf_event_open, event, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    int link = opened < 0 ? -errno : bpf_link_create(program, opened, BPF_PERF_EVENT, &options);

    /* The link holds on to the event. */
    if (opened >= 0)
        close(opened);
    return attacher_keep(attacher, link, err);
}

int attacher_describe_probe_event(const char *kind, bool is_return, struct perf_event_attr *out,
                                  struct error *err)
{
    struct text type = {0};
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", kind);

    int rc = kernel_read_file(AT_FDCWD, path, &type);

    if (rc == 0)
        *out = (struct perf_event_attr){.type = (uint32_t)strtoul(type.data, NULL, 10),
                                        .config = is_return};
    text_release(&type);
    if (rc == -ENOMEM)
        return error_no_memory(err);
    return rc < 0 ? error_set(err, -EOPNOTSUPP, "this kernel has no %ss", kind) : 0;
}

void attacher_notice(const struct attacher *attacher, const char *message)
{
    attacher->setup->sink.notice(attacher->setup->sink.context, message);
}

int attacher_skip(struct attacher *attacher, const struct probe *probe, int rc, struct error *err)
{
    if (rc == -ENOMEM || rc >= 0)
        return rc < 0 ? rc : 0;
    error_prefix(err, "skipped %s:%s:%s:%s", probe->provider, probe->module, probe->function,
                 probe->name);
    attacher_notice(attacher, err->message);
    return 0;
}
