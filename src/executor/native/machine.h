/*
 * machine.h - dowse's side of the shared memory: it makes it, fires probes against it in dowse's
 * own process, and gathers what every thread has produced.
 *
 * The process engine adds traced processes to it.
 */
#ifndef DOWSE_EXECUTOR_NATIVE_MACHINE_H
#define DOWSE_EXECUTOR_NATIVE_MACHINE_H

#include "executor/sink.h"
#include "executor/split.h"
#include "lang/script.h"
#include "runtime/firing.h"

struct machine;

/* The program has been verified. It, the options and the sink must outlive the machine. */
int machine_create(const struct dif_program *program, const struct options *options,
                   const struct engine_sink *sink, struct machine **out, struct error *err);
void machine_destroy(struct machine *machine);

/*
 * Makes this machine the process's side of a split script, whose exchange has been made. It comes
 * straight after the creation, and the split must outlive the machine.
 */
void machine_share(struct machine *machine, const struct split *split);

/*
 * Learns of the script's enablings, whose epids it may then deliver, and loads those of BEGIN, END,
 * ERROR and tick probes. Call it again when there are more; the array is not kept.
 */
int machine_enable(struct machine *machine, const struct enabling *enablings, size_t count,
                   struct error *err);

/* `arguments` is NULL for zeros. A probe with no clause does nothing. */
void machine_fire(struct machine *machine, const struct probe *probe,
                  const uint64_t arguments[FIRING_ARGUMENTS]);

/* As the engine operations of the same names. */
int machine_drain(struct machine *machine, struct error *err);
int machine_collect(struct machine *machine, struct error *err);
enum engine_state machine_state(const struct machine *machine, int *exit_status);

/* Whether the last drain found a ring filling so fast that the next should not wait. */
bool machine_is_behind(const struct machine *machine);

/* Stops all firing but END's. With `threads_alive`, lets firings in progress finish. */
int machine_stop(struct machine *machine, bool threads_alive, struct error *err);

/* Whether some thread's aggregation table should be emptied soon. */
bool machine_tables_are_filling(const struct machine *machine);

/* Under bufpolicy=ring, delivers what the rings hold now and have not delivered before. */
int machine_snapshot(struct machine *machine, struct error *err);

/* For a replay. */

/* Lends dowse's own firing and environment, to be made into each event's before machine_fire. */
struct firing *machine_begin_replay(struct machine *machine, struct environment **environment);

/* Borrows a probe's loaded clauses, or returns NULL if it has none. */
const struct image_probe *machine_clauses(const struct machine *machine, const struct probe *probe);

/* Forgets the loaded clauses, so that machine_enable loads them all afresh. */
void machine_unload(struct machine *machine);

/* For traced processes. */

/* Whether timestamps come from the cycle counter. */
bool machine_counts_cycles(const struct machine *machine);

/* Whether they should come from the vDSO. */
bool machine_uses_vdso_clock(const struct machine *machine);

const struct layout *machine_layout(const struct machine *machine);
int machine_descriptor(const struct machine *machine);
struct request_queue *machine_request_queue(struct machine *machine);

/* Fills in what every process's environment has in common, and what /proc tells of this one. */
void machine_describe_process(const struct machine *machine, int pid, struct environment *out);

/* A process will fire probes. Collecting is quicker if all have registered for membarrier. */
void machine_add_process(struct machine *machine, bool registered);

/* A process has ended: others may have its slots, and add to what those still hold. */
void machine_forget_process(struct machine *machine, int pid);

#endif
