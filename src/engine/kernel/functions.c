/*
 * A function gets fentry and fexit programs of its own where it can, as they are the quickest to
 * fire and miss no return. The rest share one program for entries and one for returns, on kprobes.
 */
#include "engine/kernel/functions.h"

#include <bpf/bpf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "engine/kernel/misses.h"
#include "engine/kernel/registers.h"
#include "providers/kernel/prototype.h"

enum {
    /* Each program takes milliseconds to load, so more functions than this share two. */
    MOST_TRAMPOLINES = 64,
    /* An integer's shape is the logarithm of its size, and whether it is signed. */
    SHAPE_BITS = 3,
    SHAPE_SIZE = 3,
    SHAPE_SIGNED = 4,
    WHOLE_WORD = 3,
};

struct function {
    const struct probe *entry; /* either may be NULL */
    const struct probe *exit;
    unsigned exit_usage;
    struct prototype prototype;
};

typedef VECTOR(struct function) function_list;

static const struct probe *probe_of(const struct function *function)
{
    return function->entry ? function->entry : function->exit;
}

static bool is_locking_code(const struct function *function)
{
    return strstr(probe_of(function)->function, "_spin_");
}

static bool is_narrow(const struct type *type)
{
    return type_is_integer(type) && type_size(type) < WORD_SIZE;
}

static uint32_t words_of(const struct type *type)
{
    return (uint32_t)((type_size(type) + WORD_SIZE - 1) / WORD_SIZE);
}

/* Only an integer's own bytes are set in its word, so it is extended as its type says. */
static void copy_value(struct ebpf_code *code, const struct type *type, uint32_t word, int16_t to)
{
    unsigned size = is_narrow(type) ? (unsigned)type_size(type) : WORD_SIZE;

    for (uint32_t i = 0; i < words_of(type); i++) {
        ebpf_load(code, size, BPF_REG_0, EBPF_CONTEXT, (int16_t)((word + i) * WORD_SIZE));
        if (is_narrow(type) && type_is_signed(type))
            ebpf_extend(code, size, BPF_REG_0);
        ebpf_store(code, WORD_SIZE, EBPF_FIRING, (int16_t)(to + (int)i * WORD_SIZE), BPF_REG_0);
    }
}

static uint32_t parameter_words(const struct type *prototype)
{
    uint32_t words = 0;

    for (size_t i = 0; i < prototype->count; i++)
        words += words_of(prototype->members[i].type);
    return words;
}

/* A function's two programs are given the same context, which so stands for the call. */
static void copy_parameters(struct ebpf_code *code, const struct type *prototype,
                            int16_t (*place)(uint32_t index))
{
    uint32_t word = 0;

    for (size_t i = 0; i < prototype->count; i++) {
        copy_value(code, prototype->members[i].type, word, place(word));
        word += words_of(prototype->members[i].type);
    }
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, EBPF_AT(call), EBPF_CONTEXT);
}

static void describe_fentry(struct ebpf_code *code, unsigned usage, void *context)
{
    (void)usage;
    copy_parameters(code, ((const struct function *)context)->prototype.type, argument_at);
}

static void describe_fexit(struct ebpf_code *code, unsigned usage, void *context)
{
    const struct type *prototype = ((const struct function *)context)->prototype.type;

    copy_parameters(code, prototype, entry_argument_at);
    if (!(usage & DIF_USES_ENTRY_TIMESTAMP))
        ebpf_store_constant(code, sizeof(uint32_t), EBPF_FIRING, EBPF_AT(has_entry), 1);
    ebpf_store_constant(code, WORD_SIZE, EBPF_FIRING, argument_at(0), -1);
    copy_value(code, prototype->target, parameter_words(prototype), argument_at(1));
}

int open_module_btf(const char *module)
{
    if (strcmp(module, KERNEL_MODULE) == 0)
        return 0;
    for (uint32_t id = 0; bpf_btf_get_next_id(id, &id) == 0;) {
        char name[NAME_MAX] = "";
        struct bpf_btf_info info;
        uint32_t size = sizeof(info);
        int fd = bpf_btf_get_fd_by_id(id);

        if (fd < 0)
            continue;
        memset(&info, 0, sizeof(info));
        info.name = (uintptr_t)name;
        info.name_len = sizeof(name);
        if (bpf_obj_get_info_by_fd(fd, &info, &size) == 0 && info.kernel_btf &&
            strcmp(name, module) == 0)
            return fd;
        close(fd);
    }
    return -ENOENT;
}

static int attach_trampoline(struct attacher *attacher, struct function *function, int btf,
                             bool is_return, struct error *err)
{
    bool is_paired = function->exit_usage & DIF_USES_ENTRY_TIMESTAMP;
    enum ebpf_pairing pairing = is_return ? EBPF_RETURN : EBPF_ENTRY;
    const struct probe *probe = is_return ? function->exit : function->entry;
    struct ebpf_site site = {
        .name = is_return ? "dowse_fexit" : "dowse_fentry",
        .type = BPF_PROG_TYPE_TRACING,
        .attach_type = is_return ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY,
        .attach_btf_id = function->prototype.id,
        .attach_btf_descriptor = btf,
        .describe = is_return ? describe_fexit : describe_fentry,
        .context = function,
        .runs_alone = is_locking_code(function),
        .skipped_frames = TRACER_FRAMES,
        .pairing = is_paired ? pairing : EBPF_UNPAIRED,
    };

    if (!probe && !is_paired)
        return 0;
    if (!probe)
        probe = &silent_entry;

    int program = attacher_load(attacher, &site, &probe, 1, err);

    return program < 0 ? program
                       : attacher_keep(attacher, bpf_raw_tracepoint_open(NULL, program), err);
}

/* Attaches both sides or neither. */
static int attach_trampolines(struct attacher *attacher, struct function *function,
                              struct error *err)
{
    const struct type *prototype = function->prototype.type;
    const char *module = probe_of(function)->module;
    size_t links_before = attacher->links.count;

    if (!prototype || prototype->is_variadic || parameter_words(prototype) > EBPF_ARGUMENTS ||
        type_is_record(prototype->target))
        return -ENOTSUP;

    int btf = open_module_btf(module);
    int rc = btf < 0 ? btf : attach_trampoline(attacher, function, btf, false, err);

    if (rc == 0)
        rc = attach_trampoline(attacher, function, btf, true, err);
    if (btf > 0)
        close(btf);
    while (rc < 0 && attacher->links.count > links_before)
        close(attacher->links.items[--attacher->links.count].descriptor);
    return rc;
}

static uint32_t shape_of(const struct type *type)
{
    if (!is_narrow(type))
        return WHOLE_WORD;
    return (uint32_t)__builtin_ctzll(type_size(type)) | (type_is_signed(type) ? SHAPE_SIGNED : 0);
}

/* The shape of each argument register, or of the result, for the detail of a cookie. */
static uint32_t shapes_of(const struct type *prototype, bool is_return)
{
    uint32_t shapes[ARGUMENT_REGISTERS];
    uint32_t packed = 0;

    for (size_t i = 0; i < ARGUMENT_REGISTERS; i++)
        shapes[i] = WHOLE_WORD;
    if (prototype && is_return) {
        shapes[0] = shape_of(prototype->target);
    } else if (prototype && words_of(prototype->target) <= 2) {
        for (size_t i = 0, word = 0; i < prototype->count && word < ARGUMENT_REGISTERS; i++) {
            if (words_of(prototype->members[i].type) > 2)
                break;
            shapes[word] = shape_of(prototype->members[i].type);
            word += words_of(prototype->members[i].type);
        }
    }
    for (size_t i = 0; i < ARGUMENT_REGISTERS; i++)
        packed |= shapes[i] << i * SHAPE_BITS;
    return packed;
}

/* Extends an argument as the lowest shape in r9 says, and drops that shape. It has no branch. */
static void emit_reshape(struct ebpf_code *code, int16_t at)
{
    ebpf_alu(code, BPF_MOV, BPF_REG_1, BPF_REG_9);
    ebpf_alu_constant(code, BPF_AND, BPF_REG_1, SHAPE_SIZE);
    ebpf_set(code, BPF_REG_2, CHAR_BIT);
    ebpf_alu(code, BPF_LSH, BPF_REG_2, BPF_REG_1);
    ebpf_set(code, BPF_REG_1, (uint64_t)WORD_SIZE * CHAR_BIT);
    ebpf_alu(code, BPF_SUB, BPF_REG_1, BPF_REG_2); /* the bits that are not its own */
    ebpf_load(code, WORD_SIZE, BPF_REG_0, EBPF_FIRING, at);
    ebpf_alu(code, BPF_LSH, BPF_REG_0, BPF_REG_1);
    ebpf_alu(code, BPF_MOV, BPF_REG_2, BPF_REG_0);
    ebpf_alu(code, BPF_RSH, BPF_REG_0, BPF_REG_1);
    ebpf_alu(code, BPF_ARSH, BPF_REG_2, BPF_REG_1);
    ebpf_alu_constant(code, BPF_RSH, BPF_REG_9, SHAPE_BITS - 1);
    ebpf_alu(code, BPF_MOV, BPF_REG_1, BPF_REG_9);
    ebpf_alu_constant(code, BPF_AND, BPF_REG_1, 1);
    ebpf_alu(code, BPF_MUL, BPF_REG_2, BPF_REG_1); /* extended by its sign, or else 0 */
    ebpf_alu(code, BPF_OR, BPF_REG_0, BPF_REG_2);
    ebpf_store(code, WORD_SIZE, EBPF_FIRING, at, BPF_REG_0);
    ebpf_alu_constant(code, BPF_RSH, BPF_REG_9, 1);
}

static void describe_kprobe(struct ebpf_code *code, unsigned usage, void *context)
{
    (void)usage;
    (void)context;
    registers_at_entry(code);
    for (uint32_t i = 0; i < ARGUMENT_REGISTERS; i++)
        emit_reshape(code, argument_at(i));
}

static void describe_kretprobe(struct ebpf_code *code, unsigned usage, void *context)
{
    (void)usage;
    (void)context;
    ebpf_store_constant(code, WORD_SIZE, EBPF_FIRING, argument_at(0), -1);
    registers_at_return(code, true);
    registers_copy(code, EBPF_AT(callers[EBPF_KERNEL_STACK]), EBPF_CONTEXT, PT_IP);
    emit_reshape(code, argument_at(1));
}

int link_kprobe(struct attacher *attacher, const char *function, bool is_return, int program,
                uint64_t cookie, uint32_t run_counts, struct error *err)
{
    uint32_t runs = run_counts ? run_counts + (uint32_t)cookie * WORD_SIZE : 0;
    struct perf_event_attr event;
    int rc = attacher_describe_probe_event("kprobe", is_return, &event, err);

    event.kprobe_func = (uintptr_t)function;
    if (rc == 0)
        rc = attacher_link_event(attacher, &event, -1, 0, program, cookie, err);
    return rc < 0 ? rc
                  : misses_watch_kprobe(attacher,
                                        attacher->links.items[attacher->links.count - 1].descriptor,
                                        runs, err);
}

/* The entries or the returns of the functions that share a program. */
struct kprobe_batch {
    bool is_return;
    bool is_paired;
    bool runs_alone;
    uint32_t run_counts;
    size_t function_count;
    const struct probe **probes; /* for each function; NULL where the batch leaves it out */
    size_t count;
    const char **names;
    __u64 *cookies;
};

static int load_batch(struct attacher *attacher, const struct kprobe_batch *batch,
                      struct error *err)
{
    enum ebpf_pairing pairing = batch->is_return ? EBPF_RETURN : EBPF_ENTRY;
    struct ebpf_site site = {
        .name = batch->is_return ? "dowse_kretprobe" : "dowse_kprobe",
        .type = BPF_PROG_TYPE_KPROBE,
        .select = select_by_cookie,
        .describe = batch->is_return ? describe_kretprobe : describe_kprobe,
        .runs_alone = batch->runs_alone,
        .run_counts = batch->run_counts,
        .pairing = batch->is_paired ? pairing : EBPF_UNPAIRED,
    };

    return attacher_load(attacher, &site, batch->probes, batch->function_count, err);
}

static int link_one_by_one(struct attacher *attacher, const struct kprobe_batch *batch,
                           struct error *err)
{
    int program = load_batch(attacher, batch, err);
    int rc = program < 0 ? program : 0;

    for (size_t i = 0; rc == 0 && i < batch->count; i++) {
        const struct probe *probe = batch->probes[(uint32_t)batch->cookies[i]];
        char name[2 * NAME_MAX];

        /* A silent entry has no names; if it fails so does its return, which is reported. */
        if (*probe->module && strcmp(probe->module, KERNEL_MODULE) != 0)
            snprintf(name, sizeof(name), "%s:%s", probe->module, batch->names[i]);
        else
            snprintf(name, sizeof(name), "%s", batch->names[i]);
        rc = link_kprobe(attacher, name, batch->is_return, program, batch->cookies[i],
                         batch->run_counts, err);
        rc = probe == &silent_entry && rc != -ENOMEM ? 0 : attacher_skip(attacher, probe, rc, err);
    }
    return rc;
}

static void fill_batch(struct kprobe_batch *batch, const struct function *functions)
{
    for (size_t i = 0; i < batch->function_count; i++) {
        const struct function *function = &functions[i];
        const struct probe *probe = batch->is_return ? function->exit : function->entry;

        if (batch->is_paired != ((function->exit_usage & DIF_USES_ENTRY) != 0) ||
            (!probe && !batch->is_paired))
            continue;
        batch->probes[i] = probe ? probe : &silent_entry;
        batch->runs_alone |= is_locking_code(function);
        batch->names[batch->count] = probe_of(function)->function;
        batch->cookies[batch->count++] =
            cookie_make(i, shapes_of(function->prototype.type, batch->is_return));
    }
}

static int attach_batch(struct attacher *attacher, const function_list *functions, bool is_return,
                        bool is_paired, struct error *err)
{
    struct arena arena = {0};
    struct kprobe_batch batch = {
        .is_return = is_return,
        .is_paired = is_paired,
        .function_count = functions->count,
        .probes = arena_array(&arena, functions->count, sizeof(const struct probe *)),
        .names = arena_array(&arena, functions->count, sizeof(const char *)),
        .cookies = arena_array(&arena, functions->count, sizeof(__u64)),
    };
    int rc = batch.probes && batch.names && batch.cookies ? 0 : error_no_memory(err);

    if (rc == 0)
        fill_batch(&batch, functions->items);
    if (rc == 0 && batch.count > 0) {
        batch.run_counts = misses_make_run_counts(attacher, functions->count);
        rc = link_one_by_one(attacher, &batch, err);
    }
    arena_release(&arena);
    return rc;
}

static int compare_demands(const void *left, const void *right)
{
    const struct probe *a = ((const struct demand *)left)->probe;
    const struct probe *b = ((const struct demand *)right)->probe;
    int order = strcmp(a->module, b->module);

    return order ? order : strcmp(a->function, b->function);
}

static int list_functions(const demand_list *demands, function_list *out, struct error *err)
{
    qsort(demands->items, demands->count, sizeof(*demands->items), compare_demands);
    for (size_t i = 0; i < demands->count; i++) {
        const struct demand *demand = &demands->items[i];

        if (i == 0 || compare_demands(demand - 1, demand) != 0) {
            struct function function = {0};
            int rc = prototype_find(demand->probe, &function.prototype, err);

            if (rc < 0 || vector_push(out, function) < 0)
                return rc < 0 ? rc : error_no_memory(err);
        }

        struct function *function = &out->items[out->count - 1];

        if (demand->probe->kind == PROBE_RETURN) {
            function->exit = demand->probe;
            function->exit_usage = demand->usage;
        } else {
            function->entry = demand->probe;
        }
    }
    return 0;
}

/* Leaves in the list the functions that need kprobes. */
static int attach_all_trampolines(struct attacher *attacher, function_list *functions,
                                  struct error *err)
{
    size_t left = 0;

    for (size_t i = 0; i < functions->count; i++) {
        int rc = attach_trampolines(attacher, &functions->items[i], err);

        if (rc == -ENOMEM || rc == -EPERM)
            return rc;
        if (rc < 0)
            functions->items[left++] = functions->items[i];
    }
    functions->count = left;
    return 0;
}

static int attach_kprobes(struct attacher *attacher, const function_list *functions,
                          struct error *err)
{
    struct perf_event_attr unused;
    int rc = attacher_describe_probe_event("kprobe", false, &unused, err);

    if (rc == -EOPNOTSUPP && attacher->links.count > 0) {
        for (size_t i = 0; rc != -ENOMEM && i < functions->count; i++)
            rc = attacher_skip(
                attacher, probe_of(&functions->items[i]),
                error_set(err, -ENOTSUP, "it needs kprobes, which this kernel lacks"), err);
        return rc;
    }
    for (unsigned kind = 0; rc == 0 && kind < 4; kind++)
        rc = attach_batch(attacher, functions, kind & 2, kind & 1, err);
    return rc;
}

int attach_functions(struct attacher *attacher, const demand_list *demands, struct error *err)
{
    struct perf_event_attr unused;
    function_list functions = {0};
    int rc = list_functions(demands, &functions, err);

    if (rc == 0 && (functions.count <= MOST_TRAMPOLINES ||
                    attacher_describe_probe_event("kprobe", false, &unused, err) < 0))
        rc = attach_all_trampolines(attacher, &functions, err);
    if (rc == 0 && functions.count > 0)
        rc = attach_kprobes(attacher, &functions, err);
    vector_release(&functions);
    if (rc == -EPERM || rc == -EOPNOTSUPP)
        error_format(
            err,
            "this kernel refuses function tracing, as it is locked down or was built "
            "without it, so fbt probes cannot run; syscall, sdt, profile, " KERNEL_STILL_WORKS);
    return rc;
}
