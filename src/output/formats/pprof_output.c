/*
 * pprof_output.c - aggregations keyed by stacks, as one profile that is written at the end.
 *
 * Each aggregation is a type of sample, and each of its rows, as last printed, is a sample.
 */
#include <stdio.h>
#include <string.h>

#include "lang/script.h"
#include "output/formats/pprof.h"
#include "output/formats/snapshots.h"
#include "output/formats/stack_keys.h"
#include "runtime/clock.h"

struct pprof_output {
    struct snapshot_output base;
    struct pprof pprof;
    struct text place;
    uint64_t start;
    struct profile_notes notes;
};

/* A snapshot's text is a run of these, each followed by the sample's place. */
struct sample {
    int64_t value;
    size_t place_size;
};

static void add_stack(struct pprof_output *self, const struct value *stack)
{
    const char *end = stack->bytes + stack->size;
    const char *frame = stack->bytes;

    for (const char *newline; (newline = memchr(frame, '\n', (size_t)(end - frame)));
         frame = newline + 1)
        pprof_add_frame(&self->pprof, &self->place, frame,
                        stack_keys_trim_offset(frame, (size_t)(newline - frame)));
    if (frame < end)
        pprof_add_frame(&self->pprof, &self->place, STACK_KEYS_CUT, strlen(STACK_KEYS_CUT));
}

/* Beside a stack, the other keys are labels. With no stack they are frames, the last innermost. */
static void describe_place(struct pprof_output *self, const struct value *keys, size_t count)
{
    struct text *text = &self->base.scratch;
    bool has_stack = false;

    self->place.length = 0;
    for (size_t i = 0; i < count; i++) {
        if (stack_keys_is_stack(&keys[i])) {
            add_stack(self, &keys[i]);
            has_stack = true;
        }
    }
    /* Viewers leave out a sample that has no frame. */
    if (has_stack ? self->place.length == 0 : count == 0)
        pprof_add_frame(&self->pprof, &self->place, "-", 1);
    for (size_t i = count; i-- > 0;) {
        char label[sizeof("key") + 20];

        if (stack_keys_is_stack(&keys[i]))
            continue;
        text->length = 0;
        snapshots_spell_key(text, &keys[i]);
        snprintf(label, sizeof(label), "key%zu", i);
        if (has_stack)
            pprof_add_label(&self->pprof, &self->place, label, text_string(text), text->length);
        else
            pprof_add_frame(&self->pprof, &self->place, text_string(text), text->length);
    }
    self->place.failed |= text->failed;
}

static void take_snapshot(struct pprof_output *self, const struct table *table, size_t column)
{
    struct text *out = snapshots_replace(&self->base, table->columns[column]);

    for (size_t row = 0; out && row < table->row_count; row++) {
        struct result result = table_result(table, row, column);
        int64_t value = figure_round(result_value(&result), &self->notes.has_rounded);

        if (value == 0)
            continue;
        describe_place(self, table_keys(table, row), table->key_count);
        text_append(out, &(struct sample){value, self->place.length}, sizeof(struct sample));
        text_append(out, self->place.data, self->place.length);
        out->failed |= self->place.failed;
    }
}

static void take_snapshots(struct output *output, const struct table *table)
{
    struct pprof_output *self = (struct pprof_output *)output;

    for (size_t column = 0; column < table->column_count; column++) {
        if (stack_keys_shows(output->context->program, &table->columns[column]->aggregation))
            take_snapshot(self, table, column);
        else
            self->notes.left_out_aggregations = true;
    }
}

static bool updates(const struct dif_program *program, const struct dif_object *object,
                    const struct dif_aggregation *aggregation)
{
    for (const uint32_t *word = object->code; word < object->code + object->length; word++)
        if (dif_opcode(*word) == DIF_AGG &&
            &program->aggregations.items[program->updates.items[dif_label(*word)].aggregation] ==
                aggregation)
            return true;
    return false;
}

static bool is_named(const struct probe *probe, const char *prefix)
{
    return strncmp(probe->name, prefix, strlen(prefix)) == 0;
}

/* If the aggregation counts the firings of one profile-N or wall-N alone, returns that probe. */
static const struct probe *find_sampler(const struct value_context *context,
                                        const struct dif_aggregation *aggregation)
{
    const struct probe *sampler = NULL;
    size_t count;
    const struct enabling *enablings = script_enablings(context->script, &count);

    for (size_t i = 0; aggregation->how.function == AGGREGATE_COUNT && i < count; i++) {
        const struct probe *probe = enablings[i].probe;

        if (!updates(context->program, enablings[i].object, aggregation))
            continue;
        if (probe->period <= 0 || !(is_named(probe, "profile-") || is_named(probe, "wall-")) ||
            (sampler && strcmp(sampler->name, probe->name) != 0))
            return NULL;
        sampler = probe;
    }
    return sampler;
}

/* The last word of the aggregation's name may give the unit of its values. */
static const char *unit_of(const struct dif_aggregation *aggregation)
{
    static const char *const units[][2] = {{"bytes", "bytes"},
                                           {"nanoseconds", "ns"},
                                           {"microseconds", "us"},
                                           {"milliseconds", "ms"},
                                           {"seconds", "seconds"}};
    const char *underscore = strrchr(aggregation->name, '_');
    const char *word = underscore ? underscore + 1 : aggregation->name;

    if (aggregator_of(&aggregation->how)->value == result_count)
        return "count";
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++)
        if (strcmp(word, units[i][0]) == 0 || strcmp(word, units[i][1]) == 0)
            return units[i][0];
    return "count";
}

/* Returns the sampler, if there is just one aggregation and it has one. Its time is a second type.
 */
static const struct probe *add_sample_types(struct pprof_output *self)
{
    const struct value_context *context = self->base.base.context;
    const struct probe *sampler = NULL;

    for (size_t i = 0; i < self->base.snapshots.count; i++) {
        const struct dif_aggregation *aggregation = context->program->aggregations.items;

        while (strcmp(aggregation->name, self->base.snapshots.items[i].name) != 0)
            aggregation++;
        if (self->base.snapshots.count == 1)
            sampler = find_sampler(context, aggregation);
        pprof_add_sample_type(&self->pprof,
                              *aggregation->name && !sampler ? aggregation->name : "samples",
                              unit_of(aggregation));
    }
    if (self->base.snapshots.count == 0)
        pprof_add_sample_type(&self->pprof, "samples", "count");
    if (!sampler) {
        pprof_set_period(&self->pprof, "events", "count", 1);
        return NULL;
    }

    const char *clock = is_named(sampler, "wall-") ? "wall" : "cpu";
    pprof_add_sample_type(&self->pprof, clock, "nanoseconds");
    pprof_set_period(&self->pprof, clock, "nanoseconds", sampler->period);
    return sampler;
}

static void add_samples(struct pprof_output *self, const struct probe *sampler)
{
    size_t type_count = self->base.snapshots.count + (sampler != NULL);
    int64_t *values = calloc(type_count + 1, sizeof(*values));

    self->pprof.message.failed |= !values;
    for (size_t i = 0; values && i < self->base.snapshots.count; i++) {
        const struct text *text = &self->base.snapshots.items[i].text;
        struct sample sample;

        self->pprof.message.failed |= text->failed;
        for (size_t at = 0; !text->failed && at < text->length; at += sample.place_size) {
            memcpy(&sample, text->data + at, sizeof(sample));
            at += sizeof(sample);
            values[i] = sample.value;
            if (sampler)
                values[1] = figure_clamp(figure_of_integer((int128)sample.value * sampler->period));
            pprof_add_sample(&self->pprof, text->data + at, sample.place_size, values, type_count);
            self->notes.has_stacks = true;
        }
        values[i] = 0;
    }
    free(values);
}

static const char *finish(struct output *output)
{
    struct pprof_output *self = (struct pprof_output *)output;
    int64_t duration = (int64_t)(clock_from_kernel(CLOCK_MONOTONIC) - self->start);

    add_samples(self, add_sample_types(self));
    if (!output->context->trace)
        pprof_set_time(&self->pprof, (int64_t)clock_from_kernel(CLOCK_REALTIME) - duration,
                       duration);
    pprof_write(&self->pprof, &output->writer->pending);
    writer_replace_file(output->writer);
    return stack_keys_remark(&self->notes) ?: snapshots_remark(&self->base);
}

static void destroy(struct output *output)
{
    struct pprof_output *self = (struct pprof_output *)output;

    pprof_release(&self->pprof);
    text_release(&self->place);
    snapshots_destroy(output);
}

struct output *pprof_output_create(struct writer *writer, const struct value_context *context)
{
    static const struct output_operations operations = {
        .action = snapshots_leave_out,
        .summary = take_snapshots,
        .finish = finish,
        .destroy = destroy,
    };
    struct output *output =
        output_allocate(sizeof(struct pprof_output), &operations, writer, context);

    writer_refuse_terminal(writer);
    if (output)
        ((struct pprof_output *)output)->start = clock_from_kernel(CLOCK_MONOTONIC);
    return output;
}
