/*
 * dowse.h - libdowse: runs D scripts on live processes, on the kernel and over recorded traces.
 *
 * A handle runs one script, in four phases:
 *
 *     dowse_open       then set options, name targets or traces, and add scripts
 *     dowse_compile
 *     dowse_enable     then call dowse_poll until it returns 0
 *     dowse_finish     then walk the aggregations, and call dowse_close
 *
 * A function that can fail returns a negative errno, and dowse_error says why. A call in the wrong
 * phase, or from one of the handle's own callbacks, changes nothing and returns -EBUSY.
 *
 * One thread uses a handle; several handles may be in use at once. Strings are copied. What a
 * callback is given lasts until it returns. Enumerations may gain values in later versions.
 */
#ifndef DOWSE_DOWSE_H
#define DOWSE_DOWSE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct dowse;
struct dowse_message;
struct dowse_record;
struct dowse_row;
struct dowse_value;

/* Of the library that is loaded, such as "0.1.0". */
const char *dowse_version(void);

/* ---- Handles and messages ---- */

enum dowse_message_kind {
    DOWSE_MESSAGE_NOTICE = 0, /* such as a skipped probe, a trace's losses or a target's end */
    DOWSE_MESSAGE_FAULT = 1,  /* a firing or an action failed, and tracing goes on */
    DOWSE_MESSAGE_DROP = 2    /* something was lost; the text gives the cure */
};

typedef void dowse_message_handler(void *context, const struct dowse_message *message);

/* With no handler, nobody learns of what is lost. Returns NULL if memory runs out. */
struct dowse *dowse_open(dowse_message_handler *handler, void *context);

/*
 * Takes the probes out, in any phase, and frees the handle, which may be NULL. A command that was
 * never let run is killed; any other carries on. No callback may call it.
 */
void dowse_close(struct dowse *dowse);

/* Why the last call that failed did so, or "". It may have several lines. */
const char *dowse_error(const struct dowse *dowse);

enum dowse_message_kind dowse_message_get_kind(const struct dowse_message *message);

/* A line, with no newline at its end, that is safe to show on a terminal. */
const char *dowse_message_text(const struct dowse_message *message);

/* How many faults or drops it stands for; 0 for a notice. */
uint64_t dowse_message_count(const struct dowse_message *message);

/* ---- Before compiling ---- */

/* As -x NAME=VALUE. For an option that is on or off, NULL means on. */
int dowse_set_option(struct dowse *dowse, const char *name, const char *value);

/*
 * In any phase: an option that is on or off, a number, a size in bytes or a period in nanoseconds.
 * Once the script is compiled, its pragmas count.
 */
int dowse_get_option(struct dowse *dowse, const char *name, int64_t *value);

/*
 * Starts a command as execvp would, and holds it until dowse_enable. Returns its process id. The
 * first process to be spawned or attached to is $target.
 */
int dowse_spawn(struct dowse *dowse, const char *const *argv);
int dowse_attach(struct dowse *dowse, int pid);

/* As -e: the script is compiled only to check it, so a process that it names is left alone. */
int dowse_only_check(struct dowse *dowse);

/* In place of processes: replays a trace-cmd file, or the CTF traces in or beneath a folder. */
int dowse_add_trace(struct dowse *dowse, const char *folder);

/* After dowse_add_trace: as --begin and --end. Either may be NULL. */
int dowse_set_window(struct dowse *dowse, const char *begin, const char *end);

/* Which part of a probe's name the last field of a description is. */
enum dowse_probe_part {
    DOWSE_PROBE_NAME = 0,
    DOWSE_PROBE_FUNCTION = 1,
    DOWSE_PROBE_MODULE = 2,
    DOWSE_PROBE_PROVIDER = 3
};

/*
 * Scripts share variables, and run in the order in which they are added. Each of these returns the
 * script's number, from 0. `name` stands for it in errors, and may be NULL.
 */
int dowse_add_script(struct dowse *dowse, const char *text, const char *name);
int dowse_add_script_file(struct dowse *dowse, const char *path);

/* As -n, -f, -m and -P. */
int dowse_add_descriptions(struct dowse *dowse, const char *text, enum dowse_probe_part last);

/* As -i: the descriptions are probes' numbers. */
int dowse_add_probe_ids(struct dowse *dowse, const char *text);

/* The next of $1, $2 and so on. */
int dowse_add_argument(struct dowse *dowse, const char *argument);

/* Writes the records into a CTF trace, as `dowse record` does. The folder is empty or absent. */
int dowse_record_to(struct dowse *dowse, const char *folder);

/* Failure forgets the scripts, their pragmas and their arguments, so that others may be added. */
int dowse_compile(struct dowse *dowse);

/* ---- Before enabling ---- */

/*
 * Where the results go, in the format that the option oformat names. The descriptor is borrowed.
 * With -1, as at first, nothing is written.
 */
int dowse_set_output(struct dowse *dowse, int fd);

/* A terminal on which a long replay shows how far it is, or -1. */
int dowse_set_progress(struct dowse *dowse, int fd);

/* Each may be NULL. A result other than 0 is as dowse_stop. Neither goes with dowse_record_to. */
typedef int dowse_record_handler(void *context, const struct dowse_record *record);
typedef int dowse_row_handler(void *context, const struct dowse_row *row);
int dowse_on_record(struct dowse *dowse, dowse_record_handler *handler, void *context);
int dowse_on_printa(struct dowse *dowse, dowse_row_handler *handler, void *context);

/* How many probes a compiled script matches. A probe counts once for each clause. */
int dowse_match_count(struct dowse *dowse, int script);

/* The compiled clauses' DIF, as -S shows it. The handle keeps the text until it next makes one. */
int dowse_disassemble(struct dowse *dowse, const char **text);

enum {
    DOWSE_LIST_ARGUMENTS = 1
};

/* Writes to the output a table of the compiled scripts' probes, or else of all, as -l does. */
int dowse_list_probes(struct dowse *dowse, unsigned flags);

/* In place of a script: writes the traces' events to the output, and finishes. */
int dowse_print_events(struct dowse *dowse);

/* ---- Tracing ---- */

/* Fires BEGIN, arms the probes and lets the commands run. After a failure, close the handle. */
int dowse_enable(struct dowse *dowse);

/*
 * Waits for at most `milliseconds`, or if that is negative until there is work, and hands over what
 * has come. A signal ends the wait. Returns 1 while tracing goes on, and then 0. Call it often: a
 * traced thread that loads a library waits for it, and buffers fill. Finish even after a failure.
 */
int dowse_poll(struct dowse *dowse, int milliseconds);

/* Under bufpolicy=ring, hands over what the buffers hold. Tracing goes on. */
int dowse_snapshot(struct dowse *dowse);

/*
 * Takes the probes out, fires END, and writes out the aggregations that printa() never has.
 * `status` may be NULL; it receives the value given to exit(), or 0.
 */
int dowse_finish(struct dowse *dowse, int *status);

/* Returns 1 if a target has ended, and otherwise 0. A command's `status` is as from waitpid. */
int dowse_has_ended(struct dowse *dowse, int pid, int *status);

/* These two are safe in a signal handler, in a callback and in another thread. */

/* Makes dowse_poll return 0. */
void dowse_stop(struct dowse *dowse);

/* From now on, a write to the output fails if a signal interrupts it: for a stalled reader. */
void dowse_abandon_output(struct dowse *dowse);

/* ---- Records: one for each firing of a clause that does more than assign and aggregate ---- */

const char *dowse_record_probe(const struct dowse_record *record, enum dowse_probe_part part);
uint64_t dowse_record_timestamp(const struct dowse_record *record);
int dowse_record_cpu(const struct dowse_record *record);
int dowse_record_pid(const struct dowse_record *record);
int dowse_record_tid(const struct dowse_record *record);

/*
 * What the clause gave to trace(), printf() and the like, in order; NULL past the last. In a
 * replay, a clause with an empty body gives each number and string of the event.
 */
size_t dowse_record_value_count(const struct dowse_record *record);
const struct dowse_value *dowse_record_value(const struct dowse_record *record, size_t index);

/* What those actions print under -q; NULL if memory runs out. */
const char *dowse_record_text(const struct dowse_record *record);

/* ---- Aggregations ---- */

/*
 * While tracing or after it: visits the rows of the aggregation with this name, such as "@calls" or
 * "@", or for NULL of each in turn, in the order in which they would be printed. A result other
 * than 0 ends the walk, and is returned.
 */
int dowse_walk(struct dowse *dowse, const char *name, dowse_row_handler *visit, void *context);

/* Removes the rows. Straight after dowse_walk, it loses no update that the walk did not show. */
int dowse_clear(struct dowse *dowse, const char *name);

/* Such as "@calls", and "count" or "quantize". */
const char *dowse_row_aggregation(const struct dowse_row *row);
const char *dowse_row_function(const struct dowse_row *row);

/* A key past the last is NULL. */
size_t dowse_row_key_count(const struct dowse_row *row);
const struct dowse_value *dowse_row_key(const struct dowse_row *row, size_t index);

/*
 * The function's result; for a histogram or percentiles(), how many values were counted. A sum that
 * the type cannot hold gives INT64_MIN or INT64_MAX, and a fraction is dropped.
 */
int64_t dowse_row_value(const struct dowse_row *row);

/* The same result as a double, for a sum of any size and for floating-point values. */
double dowse_row_real(const struct dowse_row *row);

/*
 * For a row of percentile() or percentiles(): the least value that `rank` in `out_of` of its values
 * do not exceed, within 1%. It is NaN for any other row, and unless 0 <= rank <= out_of.
 */
double dowse_row_percentile(const struct dowse_row *row, int32_t rank, int32_t out_of);

/* A histogram's buckets, ascending from the first to the last that is not empty; else 0. */
size_t dowse_row_bucket_count(const struct dowse_row *row);

/*
 * Returns how much fell in a bucket, or 0 past the last. Its bounds are inclusive, and an open end
 * is INT64_MIN or INT64_MAX. Either pointer may be NULL.
 */
int64_t dowse_row_bucket(const struct dowse_row *row, size_t index, int64_t *least, int64_t *most);

/* ---- Values: a record's, and a row's keys ---- */

enum dowse_value_kind {
    DOWSE_VALUE_SIGNED = 0,
    DOWSE_VALUE_UNSIGNED = 1,
    DOWSE_VALUE_REAL = 2,
    DOWSE_VALUE_STRING = 3, /* also a symbol's name, and an event in its own format */
    DOWSE_VALUE_STACK = 4,  /* text: the innermost frame first, and a newline after each */
    DOWSE_VALUE_BYTES = 5   /* a struct, a union, an array or raw memory */
};

enum dowse_value_kind dowse_value_get_kind(const struct dowse_value *value);

/* A number of another kind is converted, and anything else is 0. */
int64_t dowse_value_signed(const struct dowse_value *value);
uint64_t dowse_value_unsigned(const struct dowse_value *value);
double dowse_value_real(const struct dowse_value *value);

/* A string, a stack or bytes, with a NUL after them; "" for a number. `size` may be NULL. */
const char *dowse_value_bytes(const struct dowse_value *value, size_t *size);

/*
 * For a value of a replayed event: its field's name, such as "place.x" or "items[2]", and its
 * enumeration's label. Each is NULL if there is none.
 */
const char *dowse_value_name(const struct dowse_value *value);
const char *dowse_value_label(const struct dowse_value *value);

/* ---- Modules of built-ins ---- */

/* Runs clang on the table and the C files in a folder, as `dowse module -o` does. */
int dowse_build_module(struct dowse *dowse, const char *folder, const char *output);

/* A module's functions, and where it can run. The text is kept as dowse_disassemble's is. */
int dowse_describe_module(struct dowse *dowse, const char *path, const char **text);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
