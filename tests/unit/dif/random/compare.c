#include "compare.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "dif/compact.h"
#include "dif/disassemble.h"
#include "dif/optimise.h"
#include "dif/verify.h"
#include "executor/bpf/state.h"
#include "executor/native/state.h"
#include "generator.h"
#include "runtime/parts.h"

enum {
    FIRED_PROBES = 3,
    FIRINGS = 12,
    MAX_ENABLINGS = FIRED_PROBES * MAX_CLAUSES,
};

/* The probes, what is enabled on them, and the limits. */
struct trial {
    struct comparison *comparison;
    const struct dif_program *program;
    struct options options;
    struct probe fired[FIRED_PROBES];
    struct probe error;
    struct probe idle; /* takes the enablings that are dropped, so that no epid changes */
    bool enables_error;
    struct enabling enablings[MAX_ENABLINGS];
    size_t enabling_count;
    struct error err;
};

struct total {
    struct text name;
    uint64_t words[AGGREGATE_MAX_WORDS];
};

/* All that one run has shown, a line for each thing. */
struct transcript {
    const struct trial *trial;
    struct text lines;
    VECTOR(struct total) totals; /* since the last collection, in order */
    struct text inner;           /* storage that the kernel keeps in another form */
    struct text places;          /* the instructions that faulted, which the optimiser may move */
    unsigned long records, faults, updates;
};

static void put_bytes(struct text *text, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = ((const uint8_t *)bytes)[i];

        text_append(text, (char[]){"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]},
                    2);
    }
    text_puts(text, "\n");
}

static int take_record(void *context, const struct record *record)
{
    struct transcript *transcript = context;
    const struct dif_object *object = transcript->trial->enablings[record->epid - 1].object;
    struct text whole = {0}; /* with the indices, which only some engines leave out */

    for (uint16_t i = 0; record->is_compact && i < object->action_count; i++) {
        uint32_t start = dif_compact_offset(object, i);

        text_append(&whole, &i, sizeof(i));
        text_append(&whole, record->data + start, dif_compact_offset(object, i + 1U) - start);
    }
    if (!record->is_compact)
        text_append(&whole, record->data, record->size);
    transcript->records++;
    text_printf(&transcript->lines, "record of epid %u: ", record->epid);
    put_bytes(&transcript->lines, whole.data, whole.length);
    text_release(&whole);
    return 0;
}

static int take_fault(void *context, const struct fault_report *report)
{
    struct transcript *transcript = context;
    const struct dif_object *object = transcript->trial->enablings[report->epid - 1].object;
    uint32_t line = 0;

    for (uint32_t i = 0; i < object->line_count; i++) {
        if (object->lines[i].instruction <= report->instruction)
            line = object->lines[i].line;
    }
    transcript->faults++;
    text_printf(&transcript->lines, "fault %d of epid %u, line %u: %" PRIx64 "\n", report->fault,
                report->epid, line, report->value);
    text_printf(&transcript->places, "fault of epid %u at instruction %u\n", report->epid,
                report->instruction);
    return 0;
}

/* An engine may deliver one key several times, and keys in any order. */
static int take_delta(void *context, const struct aggregation_delta *delta)
{
    struct transcript *transcript = context;
    const struct dif_program *program = transcript->trial->program;
    struct total total = {0};
    size_t at = 0;
    int order = -1;

    transcript->updates++;
    text_printf(&total.name, "update %u, bucket %u, key ", delta->update, delta->bucket);
    put_bytes(&total.name, delta->key, delta->key_size);
    for (; at < transcript->totals.count; at++) {
        order = strcmp(text_string(&transcript->totals.items[at].name), text_string(&total.name));
        if (order >= 0)
            break;
    }
    if (order == 0) {
        parts_merge(aggregating_parts(&program->aggregations.items[delta->update].how),
                    transcript->totals.items[at].words, delta->words, false);
        text_release(&total.name);
        return 0;
    }
    memcpy(total.words, delta->words, sizeof(total.words));
    if (vector_push(&transcript->totals, total) < 0)
        abort();
    memmove(&transcript->totals.items[at + 1], &transcript->totals.items[at],
            (transcript->totals.count - 1 - at) * sizeof(total));
    transcript->totals.items[at] = total;
    return 0;
}

static void take_totals(struct transcript *transcript)
{
    for (size_t i = 0; i < transcript->totals.count; i++) {
        struct total *total = &transcript->totals.items[i];

        for (size_t word = 0; word < AGGREGATE_MAX_WORDS; word++)
            text_printf(&transcript->lines, "%" PRIx64 " ", total->words[word]);
        text_printf(&transcript->lines, "of %s", text_string(&total->name));
        text_release(&total->name);
    }
    vector_release(&transcript->totals);
}

static void take_drops(void *context, enum drop kind, uint64_t count)
{
    struct transcript *transcript = context;

    text_printf(&transcript->lines, "%" PRIu64 " drops of kind %d\n", count, kind);
}

static void take_notice(void *context, const char *message)
{
    struct transcript *transcript = context;

    text_printf(&transcript->lines, "%s\n", message);
}

enum way {
    INTERPRETER,
    JIT,
    KERNEL
};

/* One or the other. */
struct runner {
    struct machine *native;
    struct ebpf_machine *kernel;
};

static void take_variables(struct transcript *transcript, struct runner runner)
{
    struct firing *firing = runner.native ? runner.native->firing : NULL;
    int status = 0;
    enum engine_state state =
        firing ? machine_state(runner.native, &status) : ebpf_machine_state(runner.kernel, &status);

    text_printf(&transcript->lines, "state %d, status %d, globals ", state, status);
    put_bytes(&transcript->lines,
              firing ? firing->globals
                     : runner.kernel->memory.bytes + runner.kernel->layout.globals.offset,
              transcript->trial->program->global_size);
    if (firing) {
        const struct layout *layout = firing_layout(firing);

        text_printf(&transcript->inner, "arrays %" PRIx64 ", thread variables ",
                    map_hash(firing_shared_part(firing, layout->dynamic), layout->dynamic.size));
        put_bytes(&transcript->inner, firing_slot_part(firing, layout->thread_variables),
                  layout->thread_variables.size);
    }
}

static int fire(struct runner runner, const struct probe *probe, const uint64_t *arguments,
                struct error *err)
{
    int rc;

    if (runner.native) {
        machine_fire(runner.native, probe, arguments);
        return machine_drain(runner.native, err);
    }
    rc = ebpf_machine_fire(runner.kernel, probe, arguments, err);
    return rc < 0 ? rc : ebpf_machine_drain(runner.kernel, err);
}

static int fire_probes(struct trial *trial, struct runner runner, struct transcript *transcript)
{
    struct dice dice = {trial->comparison->seed};
    int rc = 0;

    for (unsigned firing = 1; firing <= FIRINGS && rc == 0; firing++) {
        uint64_t arguments[FIRING_ARGUMENTS];

        for (size_t i = 0; i < FIRING_ARGUMENTS; i++)
            arguments[i] = roll_value(&dice);
        rc = fire(runner, &ROLL_FROM(&dice, trial->fired), arguments, &trial->err);
        if (rc == 0 && firing % (FIRINGS / 2) == 0) {
            rc = runner.native ? machine_collect(runner.native, &trial->err)
                               : ebpf_machine_collect(runner.kernel, &trial->err);
            take_totals(transcript);
            take_variables(transcript, runner);
        }
    }
    return rc;
}

static int run(struct trial *trial, enum way way, struct transcript *transcript)
{
    struct engine_sink sink = {transcript, take_record, take_fault,
                               take_delta, take_drops,  .notice = take_notice};
    struct runner runner = {0};
    struct error *err = &trial->err;
    int rc;

    transcript->trial = trial;
    trial->options.jit = way == JIT;
    if (way == KERNEL)
        rc = ebpf_machine_create(trial->program, &trial->options, &sink, 0, &runner.kernel, err);
    else
        rc = machine_create(trial->program, &trial->options, &sink, &runner.native, err);
    if (runner.kernel) {
        rc = ebpf_machine_enable(runner.kernel, trial->enablings, trial->enabling_count, err);
    } else if (runner.native) {
        runner.native->environment.system_calls = trial->comparison->may_read_process;
        runner.native->environment.space = getpid();
        rc = machine_enable(runner.native, trial->enablings, trial->enabling_count, err);
    }
    if (rc == 0)
        rc = fire_probes(trial, runner, transcript);
    machine_destroy(runner.native);
    ebpf_machine_destroy(runner.kernel);
    return rc;
}

/* Fails, quoting the first line that differs, unless the two are the same. */
static int compare(struct trial *trial, const char *what, struct text *first, struct text *second)
{
    const char *left = text_string(first);
    const char *right = text_string(second);
    size_t line = 0;

    for (size_t i = 0; left[i] == right[i]; i++) {
        if (!left[i])
            return 0;
        if (left[i] == '\n')
            line = i + 1;
    }
    return error_set(&trial->err, -EINVAL, "%s differ:\n%.*s\n%.*s", what,
                     (int)strcspn(left + line, "\n"), left + line, (int)strcspn(right + line, "\n"),
                     right + line);
}

static void release_transcript(struct transcript *transcript)
{
    text_release(&transcript->lines);
    text_release(&transcript->inner);
    text_release(&transcript->places);
}

static int run_both_ways(struct trial *trial, struct transcript *interpreted)
{
    bool in_kernel = trial->comparison->in_kernel;
    const char *what = in_kernel ? "the interpreter and the kernel" : "the interpreter and the JIT";
    struct transcript compiled = {0};
    int rc = dif_verify_program(trial->program, &trial->err);

    for (size_t i = 0; i < trial->program->objects.count && rc == 0; i++)
        rc = dif_verify_object(trial->program, trial->program->objects.items[i], &trial->err);
    if (rc == 0)
        rc = run(trial, INTERPRETER, interpreted);
    if (rc == 0)
        rc = run(trial, in_kernel ? KERNEL : JIT, &compiled);
    if (rc == 0)
        rc = compare(trial, what, &interpreted->lines, &compiled.lines);
    if (rc == 0)
        rc = compare(trial, what, &interpreted->places, &compiled.places);
    if (rc == 0 && !in_kernel)
        rc = compare(trial, what, &interpreted->inner, &compiled.inner);
    release_transcript(&compiled);
    return rc;
}

/* The limits are often small enough to be met, but the kernel's buffers fill at other points. */
static void choose_options(struct options *options, struct dice *dice, bool in_kernel)
{
    options_init(options);
    options->maxthreads = 1;
    options->loopmax = chance(dice, 25) ? roll(dice, 8) : 100;
    options->bufsize = chance(dice, 10) ? 256 : 64 << 10;
    options->aggsize = chance(dice, 20) ? 256 : 8 << 10;
    options->dynvarsize = chance(dice, 20) ? 512 : 8 << 10;
    if (in_kernel)
        options->bufsize = options->aggsize = options->dynvarsize = 512 << 10;
    options->scratchsize = 256;
    options->specsize = 1024;
    options->nspec = 2;
}

static void set_up(struct trial *trial)
{
    struct dice dice = {~trial->comparison->seed};
    size_t clauses = trial->program->objects.count;

    choose_options(&trial->options, &dice, trial->comparison->in_kernel);
    trial->error = (struct probe){PROBE_ID_ERROR, PROBE_ERROR, "dtrace", "", "", .name = "ERROR"};
    trial->idle = (struct probe){PROBE_ID_BEGIN, PROBE_BEGIN, "dtrace", "", "", .name = "BEGIN"};
    trial->enables_error = clauses > 1 && chance(&dice, 30);
    if (trial->enables_error)
        trial->enablings[trial->enabling_count++] =
            (struct enabling){&trial->error, .object = trial->program->objects.items[--clauses]};
    for (uint32_t i = 0; i < FIRED_PROBES; i++) {
        struct probe *probe = &trial->fired[i];

        *probe = (struct probe){PROBE_ID_ERROR + 1 + i, PROBE_TICK, "profile", .module = "module"};
        probe->function = roll_word(&dice);
        probe->name = roll_word(&dice);
        for (size_t clause = 0; clause < clauses; clause++) {
            if (clauses == 1 || chance(&dice, 70))
                trial->enablings[trial->enabling_count++] =
                    (struct enabling){probe, .object = trial->program->objects.items[clause]};
        }
    }
}

static int optimise(struct trial *trial, struct builder *builder)
{
    struct dif_variants variants = {.program = &builder->program, .arena = &builder->arena};
    int rc = 0;

    for (size_t i = 0; i < builder->program.objects.count && rc == 0; i++)
        rc = dif_optimise(&builder->program, builder->program.objects.items[i], &builder->arena,
                          &trial->err);
    for (size_t i = 0; i < trial->enabling_count && rc == 0; i++) {
        struct enabling *enabling = &trial->enablings[i];
        const struct probe *probe = enabling->probe;
        const char *const names[] = {probe->provider, probe->module, probe->function, probe->name};
        const struct dif_object *object = NULL;

        rc = dif_specialise(&variants, enabling->object, names, &object, &trial->err);
        if (object)
            enabling->object = object;
        else
            enabling->probe = &trial->idle;
    }
    dif_variants_release(&variants);
    return rc;
}

static void report(const struct trial *trial, const struct dif_object *originals, size_t count)
{
    const struct dif_program *program = trial->program;
    struct text listing = {0};

    for (size_t i = 0; i < count; i++)
        dif_disassemble(program, &originals[i], &listing);
    for (size_t i = 0; i < trial->enabling_count; i++) {
        const struct enabling *enabling = &trial->enablings[i];

        text_printf(&listing, "\nepid %zu, at %s:%s: ", i + 1, enabling->probe->function,
                    enabling->probe->name);
        if (enabling->object->code == originals[enabling->object->clause].code)
            text_printf(&listing, "clause %u", enabling->object->clause);
        else
            dif_disassemble(program, enabling->object, &listing);
    }
    fprintf(stderr, "%s\nseed %" PRIu64 ": %s\n", text_string(&listing), trial->comparison->seed,
            trial->err.message);
    text_release(&listing);
}

bool runs_agree(struct builder *builder, struct comparison *comparison)
{
    struct trial trial = {.comparison = comparison, .program = &builder->program};
    size_t count = builder->program.objects.count;
    struct dif_object originals[MAX_CLAUSES];
    const char *what = "the plain and the optimised code";
    struct transcript plain = {0};
    struct transcript optimised = {0};
    int rc;

    for (size_t i = 0; i < count; i++)
        originals[i] = *builder->program.objects.items[i];
    set_up(&trial);
    rc = run_both_ways(&trial, &plain);
    if (rc == 0)
        rc = optimise(&trial, builder);
    if (rc == 0)
        rc = run_both_ways(&trial, &optimised);
    /* ERROR's arg3 is the place of the instruction that faulted. */
    if (rc == 0 && !trial.enables_error)
        rc = compare(&trial, what, &plain.lines, &optimised.lines);
    if (rc == 0 && !trial.enables_error)
        rc = compare(&trial, what, &plain.inner, &optimised.inner);
    if (rc < 0)
        report(&trial, originals, count);
    comparison->records += plain.records;
    comparison->faults += plain.faults;
    comparison->updates += plain.updates;
    release_transcript(&plain);
    release_transcript(&optimised);
    options_release(&trial.options);
    return rc == 0;
}
