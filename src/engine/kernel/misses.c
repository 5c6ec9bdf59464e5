/*
 * The kernel counts most misses for each program, and a kretprobe's in the probe, which dowse reads
 * in the kernel's memory. It leaves three kinds uncounted, all inside another BPF program:
 *
 * - A profile sample. A witness follows each expiry of the timer, and sees whether the probe ran.
 * - Before Linux 6.7, a tracepoint. A witness runs on the raw tracepoint, and makes the test that
 *   the kernel is about to make.
 * - Before Linux 6.7, a kprobe. The program counts its runs, and the kernel counts the hits.
 */
#include "engine/kernel/misses.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <unistd.h>

#include "engine/kernel/attacher.h"
#include "runtime/system.h"
#include "symbols/kallsyms.h"

enum {
    WORD = sizeof(uint64_t),
    READINGS = 3,
};

static void emit_witness(const struct attacher *attacher, uint32_t variable, struct ebpf_code *code)
{
    uint32_t done = ebpf_labels(code, 1);

    ebpf_set_wide(code, BPF_REG_1, BPF_PSEUDO_BTF_ID, variable, 0);
    ebpf_call_helper(code, BPF_FUNC_this_cpu_ptr);
    ebpf_load(code, sizeof(int), BPF_REG_0, BPF_REG_0, 0);
    ebpf_jump_constant(code, BPF_JEQ, BPF_REG_0, 0, done);
    ebpf_machine_point_at_control(attacher->machine, code, BPF_REG_1);
    ebpf_increment(code, BPF_REG_1, EBPF_IN_CONTROL(witnessed_misses));
    ebpf_bind(code, done);
    ebpf_set(code, BPF_REG_0, 0);
    ebpf_exit(code);
}

/* The count for links came with the one for programs. */
static bool kernel_counts_them(struct kernel *kernel)
{
    return kernel_find_member(kernel, "bpf_link_info.perf_event.kprobe.missed", NULL);
}

static int load_witness(const struct attacher *attacher)
{
    struct ebpf_code code = {0};
    struct btf_types *types;
    struct error ignored;

    if (kernel_types(attacher->kernel, KERNEL_MODULE, &types, &ignored) < 0 ||
        kernel_counts_them(attacher->kernel))
        return -ENOTSUP;
    emit_witness(attacher, btf_types_find_variable(types, "bpf_prog_active"), &code);

    int rc = ebpf_resolve(&code);

    if (rc == 0)
        rc = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "dowse_witness", EBPF_LICENSE,
                           code.instructions.items, code.instructions.count, NULL);
    ebpf_code_release(&code);
    if (rc < 0)
        attacher_notice(attacher, "this kernel gives no count of the sdt firings that it misses");
    return rc;
}

int misses_watch_tracepoint(struct attacher *attacher, const char *name, struct error *err)
{
    struct misses *misses = &attacher->misses;

    if (!misses->witness)
        misses->witness = load_witness(attacher);

    /* A system call's own event is no raw tracepoint, and never fires inside another. */
    int link = misses->witness < 0 ? -1 : bpf_raw_tracepoint_open(name, misses->witness);

    return link < 0 ? 0 : attacher_keep(attacher, link, err);
}

/* A place in the kernel's memory; 0 once a step on the way there has failed. */
struct route {
    struct attacher *attacher;
    uint64_t address;
};

static void move(struct route *route, const char *path, int direction)
{
    struct type_member member;

    if (route->address && kernel_find_member(route->attacher->kernel, path, &member))
        route->address += (uint64_t)direction * (member.bit_offset / 8);
    else
        route->address = 0;
}

static uint64_t read_word(const struct attacher *attacher, uint64_t address)
{
    struct error ignored;
    uint64_t word = 0;

    ebpf_machine_ask(attacher->machine, EBPF_ASK_WORD, address, &word, &ignored);
    return word;
}

static void follow(struct route *route, const char *path)
{
    move(route, path, 1);
    route->address = read_word(route->attacher, route->address);
}

/* From dowse's task to the struct perf_event of one of its links. */
static void find_event(struct route *route, int link)
{
    follow(route, "task_struct.files");
    follow(route, "files_struct.fdt");
    follow(route, "fdtable.fd");
    route->address = read_word(route->attacher, route->address + (uint64_t)link * WORD);
    follow(route, "file.private_data");
    follow(route, "bpf_perf_link.perf_file");
    follow(route, "file.private_data");
}

struct sample_witness {
    uint64_t program;
    int32_t timer_to_program; /* within a struct perf_event */
};

static void select_timer(struct ebpf_code *code, uint32_t ignore, void *context)
{
    const struct sample_witness *witness = context;

    (void)ignore;
    ebpf_load(code, WORD, BPF_REG_1, EBPF_CONTEXT, 0);
    ebpf_alu_constant(code, BPF_ADD, BPF_REG_1, witness->timer_to_program);
    ebpf_set(code, BPF_REG_2, witness->program);
    ebpf_site_call(code, "check_sample");
}

int misses_watch_samples(struct attacher *attacher, int link, struct error *err)
{
    struct route program = {attacher, 0};
    int rc = ebpf_machine_ask(attacher->machine, EBPF_ASK_TASK, 0, &program.address, err);

    find_event(&program, link);

    struct route timer = program;

    move(&timer, "perf_event.hw.hrtimer", 1);
    move(&program, "perf_event.prog", 1);

    struct sample_witness witness = {read_word(attacher, program.address),
                                     (int32_t)(program.address - timer.address)};
    struct ebpf_site site = {.name = "dowse_witness",
                             .type = BPF_PROG_TYPE_RAW_TRACEPOINT,
                             .select = select_timer,
                             .context = &witness};

    if (rc < 0)
        return rc;
    if (!timer.address || !witness.program) {
        attacher_notice(attacher, "this kernel gives no count of the samples that it misses");
        return 0;
    }

    int loaded = ebpf_machine_load_helper(attacher->machine, &site, err);

    if (loaded < 0)
        return loaded;
    rc = attacher_keep(attacher, bpf_raw_tracepoint_open("hrtimer_expire_exit", loaded), err);
    close(loaded);
    return rc;
}

static void find_cpu_offsets(struct attacher *attacher)
{
    const struct kallsyms *symbols = kernel_symbols(attacher->kernel);
    const struct kernel_symbol *table =
        symbols ? kallsyms_find(symbols, NULL, "__per_cpu_offset") : NULL;

    for (int cpu = 0; table && cpu < libbpf_num_possible_cpus(); cpu++)
        if (vector_push(&attacher->misses.cpu_offsets,
                        read_word(attacher, table->address + (uint64_t)cpu * WORD)) < 0)
            table = NULL;
    if (!table) {
        vector_release(&attacher->misses.cpu_offsets);
        attacher_notice(attacher, "this kernel gives no count of the kprobes that it misses");
    }
}

uint32_t misses_make_run_counts(struct attacher *attacher, size_t probe_count)
{
    if (kernel_counts_them(attacher->kernel))
        return 0;
    if (attacher->misses.cpu_offsets.count == 0)
        find_cpu_offsets(attacher);
    return attacher->misses.cpu_offsets.count
               ? ebpf_machine_take_room(attacher->machine, probe_count * WORD)
               : 0;
}

static int watch_hits(struct route hits, uint32_t runs, struct error *err)
{
    const char *memory = (const char *)ebpf_machine_control(hits.attacher->machine);

    follow(&hits, "trace_kprobe.nhit");

    struct kprobe_counts counts = {.hits = hits.address, .runs = (const void *)(memory + runs)};

    return !counts.hits || vector_push(&hits.attacher->misses.kprobes, counts) == 0
               ? 0
               : error_no_memory(err);
}

static void find_kprobe(struct route *route, int link)
{
    find_event(route, link);
    follow(route, "perf_event.tp_event");
    move(route, "trace_probe_event.call", -1);
    follow(route, "trace_probe_event.probes.next");
    move(route, "trace_kprobe.tp.list", -1);
}

int misses_watch_kprobe(struct attacher *attacher, int link, uint32_t runs, struct error *err)
{
    static const struct {
        const char *path;
        uint64_t mask;
    } counts[] = {
        {"trace_kprobe.rp.kp.nmissed", UINT64_MAX}, /* it was hit inside another */
        {"trace_kprobe.rp.nmissed", UINT32_MAX},    /* too many calls were in progress */
    };
    struct route kprobe = {attacher, 0};
    int rc = ebpf_machine_ask(attacher->machine, EBPF_ASK_TASK, 0, &kprobe.address, err);

    find_kprobe(&kprobe, link);
    for (size_t i = 0; rc == 0 && i < ARRAY_LENGTH(counts); i++) {
        struct route count = kprobe;

        move(&count, counts[i].path, 1);
        if (count.address && vector_push(&attacher->misses.counters,
                                         (struct miss_counter){count.address, counts[i].mask}) < 0)
            rc = error_no_memory(err);
    }
    return rc == 0 && runs ? watch_hits(kprobe, runs, err) : rc;
}

static uint64_t count_hits(const struct attacher *attacher, const struct kprobe_counts *kprobe)
{
    uint64_t hits = 0;

    for (size_t cpu = 0; cpu < attacher->misses.cpu_offsets.count; cpu++)
        hits += read_word(attacher, kprobe->hits + attacher->misses.cpu_offsets.items[cpu]);
    return hits;
}

/*
 * The two counts cannot be read at one instant. With the hits first, the difference is too high
 * only by hits that are on their way to the program, so the least of a few readings is taken.
 */
static uint64_t count_unrun_hits(const struct attacher *attacher)
{
    uint64_t total = 0;

    for (size_t i = 0; i < attacher->misses.kprobes.count; i++) {
        const struct kprobe_counts *kprobe = &attacher->misses.kprobes.items[i];
        int64_t least = INT64_MAX;

        for (int reading = 0; reading < READINGS && least > 0; reading++) {
            uint64_t hits = count_hits(attacher, kprobe);
            int64_t missed = (int64_t)(hits - load_acquire(kprobe->runs)) - kprobe->missed_at_start;

            least = missed < least ? missed : least;
        }
        total += least > 0 ? (uint64_t)least : 0;
    }
    return total;
}

static uint64_t count_all(const struct attacher *attacher)
{
    const struct misses *misses = &attacher->misses;
    uint64_t total = load_relaxed(&ebpf_machine_control(attacher->machine)->witnessed_misses);

    for (size_t i = 0; i < attacher->programs.count; i++) {
        struct bpf_prog_info info;
        uint32_t size = sizeof(info);

        memset(&info, 0, sizeof(info));
        if (bpf_obj_get_info_by_fd(attacher->programs.items[i], &info, &size) == 0)
            total += info.recursion_misses;
    }
    for (size_t i = 0; i < misses->counters.count; i++)
        total +=
            read_word(attacher, misses->counters.items[i].address) & misses->counters.items[i].mask;
    return total;
}

void misses_start(struct attacher *attacher)
{
    for (size_t i = 0; i < attacher->misses.kprobes.count; i++) {
        struct kprobe_counts *kprobe = &attacher->misses.kprobes.items[i];
        uint64_t runs = load_acquire(kprobe->runs);

        kprobe->missed_at_start = (int64_t)(count_hits(attacher, kprobe) - runs);
    }
    attacher->misses.reported = count_all(attacher);
}

void misses_report(struct attacher *attacher)
{
    const struct engine_sink *sink = &attacher->setup->sink;
    struct misses *misses = &attacher->misses;
    uint64_t total = misses->has_ended ? 0 : count_all(attacher);

    if (total > misses->reported) {
        sink->drops(sink->context, DROP_MISSED, total - misses->reported);
        misses->reported = total;
    }
}

void misses_end(struct attacher *attacher)
{
    const struct engine_sink *sink = &attacher->setup->sink;
    uint64_t unrun = attacher->misses.has_ended ? 0 : count_unrun_hits(attacher);

    if (unrun)
        sink->drops(sink->context, DROP_MISSED, unrun);
    misses_report(attacher);
    attacher->misses.has_ended = true;
}

void misses_release(struct misses *misses)
{
    if (misses->witness > 0)
        close(misses->witness);
    vector_release(&misses->counters);
    vector_release(&misses->kprobes);
    vector_release(&misses->cpu_offsets);
}
