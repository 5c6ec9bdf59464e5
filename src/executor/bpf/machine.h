/*
 * machine.h - dowse's side of clauses that run in the kernel: it makes their maps, loads their
 * programs, and gathers what they produce. The kernel engine attaches the programs.
 *
 * A struct frames names the kernel as space 0, and a process by its pid.
 */
#ifndef DOWSE_EXECUTOR_BPF_MACHINE_H
#define DOWSE_EXECUTOR_BPF_MACHINE_H

#include "codegen/bpf/site.h"
#include "executor/sink.h"
#include "executor/split.h"
#include "lang/script.h"

struct ebpf_machine;

/*
 * The program has been verified. It, the options and the sink must outlive the machine.
 * `event_size` is the most that any site puts in ebpf_firing.event. Fails with -EPERM if BPF is not
 * allowed.
 */
int ebpf_machine_create(const struct dif_program *program, const struct options *options,
                        const struct engine_sink *sink, uint32_t event_size,
                        struct ebpf_machine **out, struct error *err);
void ebpf_machine_destroy(struct ebpf_machine *machine);

/*
 * Makes this machine the kernel's side of a split script, and gives the split its exchange. It
 * comes straight after the creation, and the split must outlive the machine.
 */
int ebpf_machine_share(struct ebpf_machine *machine, struct split *split, struct error *err);

/* Says that the process is traced, and so shares its self-> variables. It may be said again. */
int ebpf_machine_admit(struct ebpf_machine *machine, int pid, struct error *err);
void ebpf_machine_dismiss(struct ebpf_machine *machine, int pid);

/* Learns of the script's enablings. Call it before loading, and again when there are more. */
int ebpf_machine_enable(struct ebpf_machine *machine, const struct enabling *enablings,
                        size_t count, struct error *err);

/*
 * Loads one program that runs the clauses of all these probes, and ERROR's. The site's `select`
 * gives an index into `probes`; an index past the end, or of a NULL, is ignored quickly. Returns
 * the program's descriptor, which the caller attaches and closes; or the kernel's negative errno.
 */
int ebpf_machine_load(struct ebpf_machine *machine, const struct ebpf_site *site,
                      const struct probe *const *probes, size_t probe_count, struct error *err);

/*
 * Loads a program that has no probe and no clause, and runs only the site's `select`. Returns as
 * ebpf_machine_load does.
 */
int ebpf_machine_load_helper(struct ebpf_machine *machine, const struct ebpf_site *site,
                             struct error *err);

/* Whether a clause of the probe may follow a pointer into the program's memory. */
bool ebpf_machine_follows_pointers(const struct ebpf_machine *machine, const struct probe *probe);

/* Comes before the loading of a site whose emitters call begin_wait() or end_wait(). */
int ebpf_machine_need_notes(struct ebpf_machine *machine, struct error *err);

/* Returns the offset of zeroed room from the struct ebpf_control, or 0 if there is no more. */
uint32_t ebpf_machine_take_room(struct ebpf_machine *machine, size_t size);

/* Runs BEGIN, END or a tick probe in the kernel, now. `arguments` is NULL for zeros. */
int ebpf_machine_fire(struct ebpf_machine *machine, const struct probe *probe,
                      const uint64_t arguments[EBPF_ARGUMENTS], struct error *err);

enum ebpf_question {
    EBPF_ASK_WORD, /* the kernel's, at this address; 0 if it cannot be read */
    EBPF_ASK_TASK, /* the address of dowse's own */
    EBPF_ASK_FILE, /* what probes call the file that dowse has mapped at this address */
    EBPF_QUESTIONS
};

int ebpf_machine_ask(struct ebpf_machine *machine, enum ebpf_question question, uint64_t word,
                     uint64_t *answer, struct error *err);

/*
 * For runtime/bpf/guard.h: the descriptor of the ring of requests, which the machine keeps; and
 * that of a new program, given where the first two arguments are in struct pt_regs. Or a negative
 * errno.
 */
int ebpf_machine_requests(struct ebpf_machine *machine, struct error *err);
int ebpf_machine_load_guard(struct ebpf_machine *machine, enum bpf_attach_type attach_type,
                            int16_t first, int16_t second, struct error *err);

/* For a site or a program that keeps something of its own in the struct ebpf_control. */
struct ebpf_control *ebpf_machine_control(const struct ebpf_machine *machine);
void ebpf_machine_point_at_control(const struct ebpf_machine *machine, struct ebpf_code *code,
                                   uint8_t to);

/*
 * If a loaded program walks user stacks, these give it the unwind tables of one process's files, or
 * of as many processes as a second allows. Any other file is read when a probe first meets it.
 */
void ebpf_machine_learn_space(struct ebpf_machine *machine, const struct space *space);
void ebpf_machine_learn_system(struct ebpf_machine *machine);

/* Attached programs do nothing until this is called. */
void ebpf_machine_start(struct ebpf_machine *machine);

/* Becomes readable when a drain is due: the buffer is filling, or a clause has called exit(). */
int ebpf_machine_descriptor(const struct ebpf_machine *machine);

/* As the engine operations of the same names. */
int ebpf_machine_drain(struct ebpf_machine *machine, struct error *err);
int ebpf_machine_snapshot(struct ebpf_machine *machine, struct error *err);
int ebpf_machine_collect(struct ebpf_machine *machine, struct error *err);
enum engine_state ebpf_machine_state(const struct ebpf_machine *machine, int *exit_status);

/* Stops all firing but END's, attached or not, and lets firings in progress finish. */
void ebpf_machine_stop(struct ebpf_machine *machine);

#endif
