/*
 * session.h - one run of a script: ties the compiler, an engine and an output together.
 *
 * Call, from one thread: create; set options and name targets; compile; enable; poll until it
 * returns 0 or the user has had enough; finish; close. Close may come at any point. A session
 * handles no signals, but a signal cuts a poll short.
 */
#ifndef DOWSE_SESSION_SESSION_H
#define DOWSE_SESSION_SESSION_H

#include <signal.h>

#include "base/error.h"
#include "base/text.h"
#include "lang/script.h"

struct event_sink;
struct output;
struct problem;
struct session;
struct trace;

/* Receives each line that is not a result: a fault, a loss, or with no type a mere notice. */
typedef void session_listener(void *context, const struct problem *message);

int session_create(session_listener *listen, void *context, struct session **out,
                   struct error *err);

/* Takes the probes out. A command that was never let run is killed; any other carries on. */
void session_close(struct session *session);

/* As -x does. `value` may be NULL. */
int session_set_option(struct session *session, const char *name, const char *value,
                       struct error *err);

/*
 * Takes the output that prints the results, even on failure, and returns what stands in its place,
 * or NULL without memory. `printer` is NULL if there is nowhere to print.
 */
typedef struct output *session_output_wrapper(void *context, struct output *printer);
void session_wrap_output(struct session *session, session_output_wrapper *wrap, void *context);

/* Starts a command, which is held until the session is enabled. The first target is $target. */
int session_spawn(struct session *session, char *const *argv, struct error *err);
int session_attach(struct session *session, int pid, struct error *err);

/* The script will never be enabled, so a process that it names is left alone. */
int session_only_check(struct session *session);

/*
 * Makes the session read traces, in place of having targets. The caller adds them to the trace that
 * this lends. A long replay shows its progress on the terminal `progress_fd`, unless that is -1.
 */
struct trace *session_replay(struct session *session, int progress_fd);

enum session_recording {
    SESSION_RECORD_FIELDS,  /* the values of a body, or for an empty one the probe's own */
    SESSION_RECORD_FIRINGS, /* an event, or else a discard, whenever a clause runs */
};

/* Sends records to a sink, which must outlive the session. Aggregations are still printed. */
void session_record(struct session *session, struct event_sink *sink, enum session_recording what);

/* `arguments` are $0, $1 and so on. They and the sources must outlive the session. */
int session_compile(struct session *session, const struct script_source *sources,
                    size_t source_count, const char *const *arguments, size_t argument_count,
                    struct error *err);

/* How many probes one source enables. A probe counts once for each clause. */
size_t session_matches(const struct session *session, size_t source);

/* Appends the DIF of every clause. */
int session_disassemble(const struct session *session, struct text *out, struct error *err);

/* Writes a table of the script's probes, or of all probes if nothing was compiled. */
int session_list(struct session *session, int fd, bool with_arguments, struct error *err);

/* In place of a script, prints the events of a replay. */
int session_print_events(struct session *session, int fd, struct error *err);

/*
 * Fires BEGIN, arms the probes and lets the targets run. Results go to `fd`, which is borrowed,
 * or with -1 to the wrapper alone.
 * `impatient` may be NULL; once it is set, a signal abandons output that is not being read.
 */
int session_enable(struct session *session, int fd, const volatile sig_atomic_t *impatient,
                   struct error *err);

/*
 * Waits a moment, or `patience` nanoseconds if that is less, and prints what has come. Returns 1
 * while tracing goes on, and then 0.
 */
int session_poll(struct session *session, int64_t patience, struct error *err);

/* Brings the totals of the aggregations up to date. */
int session_collect(struct session *session, struct error *err);

/* Under bufpolicy=ring, puts out what the buffers hold now. Tracing goes on. */
int session_snapshot(struct session *session, struct error *err);

/* Takes the probes out, fires END and prints the aggregations. The status is exit()'s, or 0. */
int session_finish(struct session *session, int *exit_status, struct error *err);

#endif
