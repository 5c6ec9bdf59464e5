/*
 * provider.c - SYSTEM123:MODULE::NAME, from the events that TRACE_EVENT leaves in a program.
 */
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "base/vector.h"
#include "providers/events/event.h"
#include "providers/events/provider.h"
#include "providers/pattern.h"
#include "providers/provider.h"

enum {
    LONGEST_PROVIDER = 256
};

static const struct type *item_type(struct arena *arena, const struct event_field *field)
{
    const char *spelling = field->type_name + (strncmp(field->type_name, "const ", 6) ? 0 : 6);
    uint32_t size = field->layout.item_size;

    switch (field->layout.kind) {
    case DOWSE_TP_POINTER:
        return type_pointer(arena,
                            type_basic(strcmp(spelling, "char *") ? BASIC_VOID : BASIC_CHAR));
    case DOWSE_TP_FLOAT:
        if (size > sizeof(double))
            return type_basic(BASIC_LONG_DOUBLE);
        return type_basic(size == sizeof(float) ? BASIC_FLOAT : BASIC_DOUBLE);
    case DOWSE_TP_OTHER:
        return type_array(arena, type_basic(BASIC_UNSIGNED_CHAR), size);
    default:
        if (strcmp(spelling, "char") == 0)
            return type_basic(BASIC_CHAR);
        return type_integer(size, field->layout.kind == DOWSE_TP_SIGNED);
    }
}

static const struct type *field_type(struct arena *arena, const struct event_field *field)
{
    const struct dowse_tp_field *layout = &field->layout;
    const struct type *item = item_type(arena, field);
    struct type *string;

    if (!item || layout->shape == DOWSE_TP_SHAPE_FIELD)
        return item;
    if (layout->shape == DOWSE_TP_SHAPE_ARRAY)
        return type_array(arena, item, layout->size / layout->item_size);
    if (layout->shape == DOWSE_TP_SHAPE_DYNAMIC && item != type_basic(BASIC_CHAR))
        return type_array(arena, item, DOWSE_TP_PART_LIMIT / layout->item_size);
    string = type_create(arena, TYPE_STRING, "string");
    if (string) {
        string->size = DOWSE_TP_PART_LIMIT;
        string->alignment = 1;
    }
    return string;
}

static bool make_signature(struct arena *arena, struct event_description *event, const char *format)
{
    struct argument *arguments = arena_array(arena, event->field_count + 1, sizeof(*arguments));
    struct argument_word *words = arena_array(arena, DOWSE_TP_WORDS, sizeof(*words));

    for (uint32_t i = 0; arguments && words && i < event->field_count; i++) {
        const struct dowse_tp_field *layout = &event->fields[i].layout;

        arguments[i] = (struct argument){
            .name = event->fields[i].name,
            .type = field_type(arena, &event->fields[i]),
            .place = layout->shape > DOWSE_TP_SHAPE_ARRAY ? ARGUMENT_LOCATED_IN_EVENT
                                                          : ARGUMENT_IN_EVENT,
            .event_offset = layout->offset,
        };
        if (!arguments[i].type)
            return false;
        /* A clause that reads only registers runs without a call. */
        if (i < DOWSE_TP_WORDS && layout->shape == DOWSE_TP_SHAPE_FIELD &&
            layout->kind <= DOWSE_TP_POINTER) {
            words[i] = (struct argument_word){DIF_ARRAY_ARGUMENTS, i};
            arguments[i].place = ARGUMENT_IN_WORDS;
            arguments[i].words = &words[i];
            arguments[i].word_count = 1;
        }
    }
    event->signature = (struct signature){
        .numbered = arguments,
        .numbered_count = event->field_count,
        .named = arguments,
        .named_count = event->field_count,
        .format = arena_strdup(arena, format),
        .print_event = event_print,
    };
    return arguments && words && event->signature.format;
}

static void write_format(const struct event_description *event, const char *name, struct text *out)
{
    text_printf(out, "name: %s\nformat:\n", name);
    for (const struct event_field *field = event->fields;
         field < event->fields + event->field_count; field++) {
        const struct dowse_tp_field *layout = &field->layout;

        if (layout->shape > DOWSE_TP_SHAPE_ARRAY)
            text_printf(out, "\tfield:__data_loc %s[] %s", field->type_name, field->name);
        else
            text_printf(out, "\tfield:%s %s", field->type_name, field->name);
        if (layout->shape == DOWSE_TP_SHAPE_ARRAY)
            text_printf(out, "[%u]", layout->size / layout->item_size);
        text_printf(out, ";\toffset:%u;\tsize:%u;\tsigned:%d;\n", layout->offset, layout->size,
                    layout->kind == DOWSE_TP_SIGNED);
    }
    text_printf(out, "\nprint fmt: %s\n", event->print);
}

/* Events with the same format share one signature, and so their clauses are compiled once. */
static int find_signature_of(struct catalog *catalog, const struct object *object,
                             const struct event_site *site, const struct signature **out)
{
    struct map *known = catalog_memory(catalog);
    struct event_description *event = NULL;
    struct event_description first_look = {0};
    struct arena scratch = {0};
    struct text format = {0};
    int rc = event_read(object, site, &scratch, &first_look);

    if (rc == 0) {
        write_format(&first_look, site->name, &format);
        text_fill(&format, '\0', first_look.offers_values); /* which is part of the key alone */
        event = map_get(known, text_string(&format), format.length);
    }
    if (rc == 0 && !event &&
        (format.failed || !(event = arena_alloc(&known->keys, sizeof(*event))) ||
         event_read(object, site, &known->keys, event) < 0 ||
         event_prepare_print(event, &known->keys) < 0 ||
         !make_signature(&known->keys, event, format.data) ||
         map_put(known, format.data, format.length, event) < 0))
        rc = -ENOMEM;
    *out = rc == 0 ? &event->signature : NULL;
    arena_release(&scratch);
    text_release(&format);
    return rc;
}

/* `site` is the event's first in the object, and `notes` are those that follow it. */
static int report_event(struct search *search, struct probe *probe, struct event_site site,
                        struct bytes notes)
{
    const struct probe_point point = {.semaphore = site.gate + DOWSE_TP_GATE_RECORD_OFFSET};
    VECTOR(struct probe_point) points = {0};
    VECTOR(uint64_t) addresses = {0};
    int rc = 0;

    if (site.version != DOWSE_TRACEPOINT_VERSION)
        return error_set(
            search->err, -EPROTO,
            "%s has the event %s:%s in version %u of the layout, and this dowse knows "
            "only version %d; rebuild it with this dowse's header, or use a newer dowse",
            probe->object->path, site.system, site.name, site.version, DOWSE_TRACEPOINT_VERSION);
    rc = find_signature_of(search->catalog, probe->object, &site, &probe->signature);
    if (rc == -EPROTO)
        return error_set(search->err, rc, "%s has a damaged description of the event %s:%s",
                         probe->object->path, site.system, site.name);
    for (struct event_site other = site; rc == 0;) {
        if (other.gate == site.gate &&
            (vector_push(&addresses, other.slots) < 0 || vector_push(&points, point) < 0))
            rc = -ENOMEM;
        if (!event_next_site(probe->object, &notes, &other))
            break;
    }
    probe->addresses = addresses.items;
    probe->address_count = addresses.count;
    probe->points = points.items;
    rc = rc < 0 ? error_no_memory(search->err) : search_report(search, probe);
    vector_release(&addresses);
    vector_release(&points);
    return rc;
}

/* The points are the catalog's copies, and the gate is an aligned word. */
void event_prepare_printing(const struct probe *probe)
{
    struct probe_point *points = (struct probe_point *)probe->points;

    if (!((const struct event_description *)probe->signature)->needs_values)
        return;
    for (size_t i = 0; i < probe->address_count; i++)
        points[i].semaphore =
            points[i].semaphore / sizeof(uint64_t) * sizeof(uint64_t) + DOWSE_TP_GATE_VALUES_OFFSET;
}

static int match_object(struct search *search, const struct offered_process *process,
                        const struct object *object)
{
    const struct probe_description *description = search->description;
    struct bytes notes = event_notes(object);
    struct map seen = {0};
    struct event_site site;
    int rc = 0;

    while (rc >= 0 && event_next_site(object, &notes, &site)) {
        char provider[LONGEST_PROVIDER];
        struct probe probe = {
            .kind = PROBE_POINT,
            .is_event = true,
            .provider = provider,
            .module = object->name,
            .function = "",
            .name = site.name,
            .space = process->space,
            .object = object,
        };

        snprintf(provider, sizeof(provider), "%s%d", site.system, process->pid);
        if (!pattern_matches(description->provider, provider) ||
            !pattern_matches(description->function, "") ||
            !pattern_matches(description->name, site.name) ||
            map_get(&seen, &site.gate, sizeof(site.gate)))
            continue;
        rc = map_put(&seen, &site.gate, sizeof(site.gate), &seen) < 0
                 ? error_no_memory(search->err)
                 : report_event(search, &probe, site, notes);
    }
    map_release(&seen);
    return rc;
}

static int match(struct search *search)
{
    const struct offered_process *process;
    int rc = 0;

    for (size_t i = 0; rc >= 0 && (process = catalog_process(search->catalog, i)); i++) {
        for (size_t k = 0; rc >= 0 && k < space_object_count(process->space); k++) {
            const struct object *object = space_object(process->space, k);

            if (pattern_matches_module(search->description->module, object))
                rc = match_object(search, process, object);
        }
    }
    return rc;
}

static const char *explain(struct explanation *explanation)
{
    return explain_program_probes(explanation, match);
}

const struct provider event_provider = {.match = match, .explain = explain};
