/*
 * Programs that run no clause: each calls one function of the runtime.
 */
#include <bpf/bpf.h>
#include <string.h>
#include <unistd.h>

#include "codegen/bpf/linker.h"
#include "executor/bpf/state.h"

/* Takes over `code`, which has put the function's arguments in place. */
static int load_call(const struct ebpf_machine *machine, const struct ebpf_site *site,
                     struct ebpf_code *code, const char *function, int elements, struct error *err)
{
    struct ebpf_linker linker;

    ebpf_linker_start(&linker, machine->layout.bindings, site);
    ebpf_linker_call(&linker, code, ebpf_linker_find(&linker, function, elements));
    ebpf_set(code, BPF_REG_0, 0);
    ebpf_exit(code);

    int rc = ebpf_linker_load(&linker, ebpf_linker_add(&linker, code, "dowse", false), site, err);

    ebpf_linker_release(&linker);
    return rc;
}

/* The function is given the first `words` arguments of the tracepoint, or of the test run. */
static int load_service(const struct ebpf_machine *machine, const char *function, int words,
                        int elements, struct error *err)
{
    static const struct ebpf_site site = {.name = "dowse_service",
                                          .type = BPF_PROG_TYPE_RAW_TRACEPOINT};
    struct ebpf_code code = {0};

    while (words-- > 0)
        ebpf_load(&code, sizeof(uint64_t), (uint8_t)(BPF_REG_1 + words), BPF_REG_1,
                  (int16_t)(words * (int)sizeof(uint64_t)));
    return load_call(machine, &site, &code, function, elements, err);
}

int ebpf_machine_load_helper(struct ebpf_machine *machine, const struct ebpf_site *site,
                             struct error *err)
{
    struct ebpf_linker linker;
    struct ebpf_code code = {.linker = &linker};
    uint32_t done = ebpf_labels(&code, 1);

    ebpf_linker_start(&linker, machine->layout.bindings, site);
    ebpf_alu(&code, BPF_MOV, EBPF_CONTEXT, BPF_REG_1);
    site->select(&code, done, site->context);
    ebpf_bind(&code, done);
    ebpf_set(&code, BPF_REG_0, 0);
    ebpf_exit(&code);

    int rc = ebpf_linker_load(&linker, ebpf_linker_add(&linker, &code, "dowse", false), site, err);

    ebpf_linker_release(&linker);
    return rc;
}

int ebpf_machine_load_guard(struct ebpf_machine *machine, enum bpf_attach_type attach_type,
                            int16_t first, int16_t second, struct error *err)
{
    const struct ebpf_site site = {.name = "dowse_guard",
                                   .type = BPF_PROG_TYPE_KPROBE,
                                   .attach_type = attach_type,
                                   .flags = BPF_F_SLEEPABLE};
    struct ebpf_code code = {0};
    int rc = ebpf_machine_requests(machine, err);

    if (rc < 0)
        return rc;
    ebpf_alu(&code, BPF_MOV, BPF_REG_6, BPF_REG_1);
    ebpf_call_helper(&code, BPF_FUNC_get_attach_cookie);
    ebpf_alu(&code, BPF_MOV, BPF_REG_1, BPF_REG_0);
    ebpf_load(&code, sizeof(uint64_t), BPF_REG_2, BPF_REG_6, first);
    ebpf_load(&code, sizeof(uint64_t), BPF_REG_3, BPF_REG_6, second);
    ebpf_set(&code, BPF_REG_4, attach_type == 0);
    return load_call(machine, &site, &code, "run_guard", 0, err);
}

int ebpf_machine_ask(struct ebpf_machine *machine, enum ebpf_question question, uint64_t word,
                     uint64_t *answer, struct error *err)
{
    static const char *const functions[EBPF_QUESTIONS] = {[EBPF_ASK_WORD] = "answer_word",
                                                          [EBPF_ASK_TASK] = "answer_task",
                                                          [EBPF_ASK_FILE] = "answer_file"};
    struct bpf_test_run_opts options = {
        .sz = sizeof(options), .ctx_in = &word, .ctx_size_in = sizeof(word)};
    int *program = &machine->answerers[question];

    if (*program <= 0)
        *program = load_service(machine, functions[question], 1, 0, err);
    if (*program < 0)
        return *program;
    if (bpf_prog_test_run_opts(*program, &options) < 0)
        return error_errno(err, "cannot run a program in the kernel");
    *answer = machine->control->answer;
    return 0;
}

/* Takes the result of loading a program. Returns the link's descriptor, or a negative errno. */
static int attach_service(int program, const char *tracepoint, struct error *err)
{
    if (program < 0)
        return program;

    int link = bpf_raw_tracepoint_open(tracepoint, program);

    close(program);
    return link < 0 ? error_set(err, link, "cannot attach to %s: %s", tracepoint, strerror(-link))
                    : link;
}

/* A task is freed after the last probe that can fire in it, before its address is used again. */
int ebpf_machine_need_reaper(struct ebpf_machine *machine, struct error *err)
{
    const struct ebpf_elements *threads = ebpf_layout_elements(&machine->layout, NULL);

    if (machine->reaper > 0 || !threads)
        return 0;

    int rc = ebpf_machine_need_offsets(machine, err);

    if (rc == 0)
        rc = machine->reaper =
            attach_service(load_service(machine, "forget_thread", 1, threads->descriptor, err),
                           "sched_process_free", err);
    return rc < 0 ? rc : 0;
}

int ebpf_machine_watch(struct ebpf_machine *machine, const char *tracepoint, const char *function,
                       int words, struct error *err)
{
    return attach_service(load_service(machine, function, words, 0, err), tracepoint, err);
}

int ebpf_machine_need_clocks(struct ebpf_machine *machine, struct error *err)
{
    if (machine->clock_switcher > 0)
        return 0;

    int rc = ebpf_machine_need_notes(machine, err);

    if (rc == 0)
        rc = machine->clock_switcher =
            attach_service(load_service(machine, "switch_clock", 4, 0, err), "sched_switch", err);

    int starter = rc < 0 ? rc : load_service(machine, "start_current_clock", 0, 0, err);

    if (starter < 0)
        return starter;
    /* This fails for a CPU that is offline, whose clock starts with its first switch. */
    for (uint32_t cpu = 0; cpu < machine->layout.slot_count / EBPF_SLOTS_PER_CPU; cpu++) {
        LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

        bpf_prog_test_run_opts(starter, &options);
    }
    close(starter);
    return 0;
}

void ebpf_machine_close_services(struct ebpf_machine *machine)
{
    if (machine->reaper > 0)
        close(machine->reaper);
    if (machine->clock_switcher > 0)
        close(machine->clock_switcher);
    for (size_t i = 0; i < EBPF_QUESTIONS; i++)
        if (machine->answerers[i] > 0)
            close(machine->answerers[i]);
}

void ebpf_machine_point_at_control(const struct ebpf_machine *machine, struct ebpf_code *code,
                                   uint8_t to)
{
    ebpf_set_wide(code, to, BPF_PSEUDO_MAP_VALUE, (uint32_t)machine->layout.bindings[EBPF_MEMORY],
                  0);
}

struct ebpf_control *ebpf_machine_control(const struct ebpf_machine *machine)
{
    return machine->control;
}
