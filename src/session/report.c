#include "session/report.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

#include "output/escape.h"
#include "output/event_output.h"
#include "providers/events/event.h"
#include "target/target.h"

enum {
    /* A fault in a hot probe would otherwise bury the results, and slow the drain. */
    FAULTS_SHOWN = 100
};

/* A message may quote a name from the traced program. Releases it. */
static void tell(struct session *session, const char *type, uint64_t count, struct text *raw)
{
    struct text message = {0};

    escape_for_terminal(&message, raw->data, raw->length);
    writer_flush(&session->writer);
    writer_erase_status(&session->writer);

    const char *line = raw->failed || message.failed ? "out of memory" : text_string(&message);
    session->listen(session->listener_context, &(struct problem){type, count, line});
    text_release(raw);
    text_release(&message);
}

void report(struct session *session, const char *format, ...)
{
    struct text message = {0};
    va_list args;

    va_start(args, format);
    text_vprintf(&message, format, args);
    va_end(args);
    tell(session, NULL, 0, &message);
}

void report_notice(void *context, const char *message)
{
    report(context, "%s", message);
}

/* Tells the user, and the output if its format has a place for it. */
static void report_problem(struct session *session, const char *type, uint64_t count,
                           struct text *message)
{
    struct output *output = session->output;

    if (output && output->operations->problem)
        output->operations->problem(output, &(struct problem){type, count, text_string(message)});
    tell(session, type, count, message);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static const struct enabling *enabling_of(const struct session *session, uint32_t epid)
{
    size_t count;

    return &script_enablings(session->script, &count)[epid - 1];
}

static void report_at_probe(struct session *session, const char *what, uint32_t epid,
                            const char *detail, uint64_t count)
{
    const struct probe *probe = enabling_of(session, epid)->probe;
    struct text message = {0};

    text_printf(&message, "%s on enabled probe ID %" PRIu32 " (ID %" PRIu32 ": %s:%s:%s:%s): %s",
                what, epid, probe_listed_id(probe), probe->provider, probe->module, probe->function,
                probe->name, detail);
    report_problem(session, "error", count, &message);
}

void report_failed_action(struct session *session, uint32_t epid, const char *cause)
{
    report_at_probe(session, "error", epid, cause, 1);
}

static const char *fault_message(enum fault fault)
{
    switch (fault) {
#define FAULT(name, number, message) \
    case FAULT_##name:               \
        return message;
        FAULTS(FAULT)
#undef FAULT
    default:
        return "unknown fault";
    }
}

/* NULL if it is not known. */
static const struct dif_line *line_of(const struct dif_object *object,
                                      const struct fault_report *fault)
{
    const struct dif_line *line = NULL;

    for (uint32_t i = 0; i < object->line_count; i++)
        if (object->lines[i].instruction <= fault->instruction)
            line = &object->lines[i];
    return line;
}

static void describe_fault(struct text *out, const struct dif_object *object,
                           const struct fault_report *fault)
{
    const struct dif_line *line = line_of(object, fault);

    text_puts(out, fault_message(fault->fault));
    if (fault->fault == FAULT_BAD_ADDRESS)
        text_printf(out, " (0x%" PRIx64 ")", fault->value);
    else if (fault->fault == FAULT_BAD_SIZE || fault->fault == FAULT_BAD_INDEX)
        text_printf(out, " (%" PRId64 ")", (int64_t)fault->value);
    if (line && line->action)
        text_printf(out, " in action #%" PRIu32, line->action);
    else if (line)
        text_puts(out, " in predicate");
    text_printf(out, " at DIF offset %" PRIu32, fault->instruction);
    if (line)
        text_printf(out, ", line %" PRIu32, line->line);
    if (line && object->file)
        text_printf(out, " of %s", object->file);
}

/* A clause that faults in its body has run all the same, but leaves no record to say so. */
static void note_lost_firing(struct session *session, const struct fault_report *fault)
{
    const struct enabling *enabling = enabling_of(session, fault->epid);
    const struct dif_line *line = line_of(enabling->object, fault);

    if (line && line->action && enabling->probe->kind >= PROBE_ENTRY)
        event_output_discard(session->output, 1);
}

int report_fault(void *context, const struct fault_report *fault)
{
    struct session *session = context;
    struct text detail = {0};

    if (session->sink && session->recording == SESSION_RECORD_FIRINGS)
        note_lost_firing(session, fault);
    while (session->faults.count < fault->epid)
        if (vector_push(&session->faults, 0) < 0)
            return error_no_memory(&session->failure);

    uint64_t count = ++session->faults.items[fault->epid - 1];
    if (count > FAULTS_SHOWN)
        return 0;
    describe_fault(&detail, enabling_of(session, fault->epid)->object, fault);
    if (count == FAULTS_SHOWN)
        text_puts(&detail, "; any more will be counted at the end");
    report_failed_action(session, fault->epid, text_string(&detail));
    text_release(&detail);
    return 0;
}

void report_hidden_faults(struct session *session)
{
    for (uint32_t i = 0; i < session->faults.count; i++) {
        struct text what = {0};

        if (session->faults.items[i] <= FAULTS_SHOWN)
            continue;
        text_printf(&what, "%" PRIu64 " errors", session->faults.items[i]);
        report_at_probe(session, text_string(&what), i + 1, "only the first were shown",
                        session->faults.items[i] - FAULTS_SHOWN);
        text_release(&what);
    }
}

static bool loses_records(enum drop kind)
{
    return kind != DROP_AGGREGATION && kind != DROP_CUT && kind != DROP_DYNAMIC &&
           kind != DROP_SPECULATION_UNAVAILABLE;
}

void report_add_drops(void *context, enum drop kind, uint64_t count)
{
    struct session *session = context;

    session->drops[kind] += count;
    if (session->sink && session->output && loses_records(kind))
        event_output_discard(session->output, count);
}

static void report_drop(struct session *session, uint64_t count, const char *what, const char *cure)
{
    struct text message = {0};

    text_printf(&message, "%" PRIu64 " %s%s (%s)", count, what, plural(count), cure);
    report_problem(session, "drop", count, &message);
}

static void report_format(struct session *session, const struct probe *probe,
                          const struct signature *printer)
{
    const char *problem = printer ? event_take_problem(printer) : NULL;

    if (problem)
        report(session, "the TP_printk of %s:%s:%s:%s gave way to name=value, because %s",
               probe->provider, probe->module, probe->function, probe->name, problem);
}

/* Names each event whose format has failed since the last call. */
static void report_formats(struct session *session)
{
    const struct trace *trace = &session->replay.trace;
    size_t count = 0;
    const struct enabling *enablings =
        session->script ? script_enablings(session->script, &count) : NULL;

    for (size_t i = 0; i < count; i++)
        if (enablings[i].probe->is_event)
            report_format(session, enablings[i].probe, enablings[i].probe->signature);
    for (size_t i = 0; i < trace->classes.count; i++)
        report_format(session, &trace->classes.items[i]->probe, trace->classes.items[i]->printer);
}

bool report_drops(struct session *session)
{
    static const struct {
        const char *what;
        const char *cure;
    } kinds[] = {
#define DROP(name, what, cure) {what, cure},
        DROPS(DROP)
#undef DROP
    };
    uint64_t skipped = session->ticks.skipped;
    bool reported = skipped;

    report_formats(session);
    for (size_t kind = 0; kind < DROP_COUNT; kind++) {
        uint64_t count = session->drops[kind];

        if (count)
            report_drop(session, count, kinds[kind].what, kinds[kind].cure);
        reported |= count != 0;
        session->drops[kind] = 0;
    }
    if (skipped)
        report_drop(session, skipped, "tick drop", "dowse was held up for over a second");
    session->ticks.skipped = 0;

    uint64_t overflows = session->keeps_reads ? event_output_take_overflows(session->output) : 0;
    if (overflows)
        report_drop(session, overflows, "partly recorded firing",
                    "its clauses read more memory than one event holds");
    reported |= overflows != 0;
    return reported;
}

/* A crash explains short results, so even -q lets it through. */
static void report_end(struct session *session, int pid, int status)
{
    if (WIFSIGNALED(status)) {
        const char *name = sigabbrev_np(WTERMSIG(status));

        if (name)
            report(session, "pid %d terminated by SIG%s", pid, name);
        else
            report(session, "pid %d terminated by signal %d", pid, WTERMSIG(status));
    } else if (!session->options.quiet && WEXITSTATUS(status)) {
        report(session, "pid %d exited with status %d", pid, WEXITSTATUS(status));
    } else if (!session->options.quiet) {
        report(session, "pid %d has exited", pid);
    }
}

void report_ended_targets(struct session *session)
{
    for (size_t i = 0; i < session->targets.count; i++) {
        struct target *target = session->targets.items[i];
        int status;

        if (session->announced.items[i] || !target_has_ended(target, &status))
            continue;
        session->announced.items[i] = true;
        report_end(session, target_pid(target), status);
    }
}

void report_trace_losses(struct session *session)
{
    const struct trace *trace = &session->replay.trace;
    const uint64_t counts[] = {trace->losses.events, trace->losses.packets};
    const char *const units[] = {"event", "packet"};

    report_formats(session);
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
        struct text message = {0};

        if (!counts[i])
            continue;
        text_printf(&message, "the trace is incomplete: its tracer discarded %s%" PRIu64 " %s%s",
                    trace->losses.is_inexact ? "at least " : "", counts[i], units[i],
                    counts[i] == 1 ? "" : "s");
        report_problem(session, "drop", counts[i], &message);
    }
    if (trace->is_unfinished)
        report(session, "the recording was never closed, so its last events may be missing");
}
