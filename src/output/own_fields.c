#include "output/own_fields.h"

#include <stdio.h>
#include <string.h>

#include "providers/catalog.h"
#include "trace/event.h"
#include "trace/recorder/tracepoints.h"
#include "types/signature.h"

/* Fields gather in one printf(), which costs the probe less than a trace() for each. */
struct body {
    struct text *out;
    struct text format;
    struct text values;
    struct text texts; /* statements that follow all the other fields */
    bool takes_texts;
    const struct untyped_argument *untyped; /* the signature's */
};

static void end_printf(struct body *body)
{
    if (body->format.length)
        text_printf(body->out, "printf(\"%s\"%s);", text_string(&body->format),
                    text_string(&body->values));
    body->out->failed |= body->format.failed || body->values.failed;
    body->format.length = body->values.length = 0;
}

/* NULL for what printf() cannot take. */
static const char *conversion_for(const struct type *type)
{
    type = type_resolve(type);
    if (type->kind == TYPE_STRING ||
        (type->kind == TYPE_ARRAY && type_equal(type->target, type_basic(BASIC_CHAR))))
        return "%s";
    if (type->size > sizeof(uint64_t))
        return NULL;
    if (type->kind == TYPE_FLOAT)
        return "%g";
    if (type->kind == TYPE_POINTER)
        return "%p";
    return type_is_integer(type) ? "%d" : NULL;
}

static void add_field(struct body *body, const char *name, const char *conversion,
                      const char *value)
{
    text_printf(&body->format, " %s=%s", name, conversion ? conversion : "");
    if (conversion) {
        text_printf(&body->values, ", %s", value);
        return;
    }
    end_printf(body);
    text_printf(body->out, "trace(%s);", value);
}

static bool points_at_text(const struct type *type)
{
    type = type_resolve(type);
    return type->kind == TYPE_POINTER && !type->is_reference &&
           type_equal(type->target, type_basic(BASIC_CHAR));
}

static void add_typed_field(struct body *body, const char *name, const struct type *type,
                            const char *value)
{
    if (!body->takes_texts || !points_at_text(type)) {
        add_field(body, name, conversion_for(type), value);
        return;
    }
    text_printf(&body->format, " %s" EVENT_ADDRESS_SUFFIX "=%%p", name);
    text_printf(&body->values, ", %s", value);
    text_printf(&body->texts, "printf(\" %s=%%s\", trycopyinstr((uintptr_t)%s, \"%s\"));", name,
                value, EVENT_UNREADABLE);
}

/* To read one that a clone has lost would be a fault, and cost the whole record. */
static void add_raw(struct body *body, int first, int count)
{
    for (int i = first; i < first + count && (!body->untyped || body->untyped[i].fetch); i++) {
        const char name[] = {'a', 'r', 'g', (char)('0' + i), '\0'};

        add_field(body, name, "%d", name);
    }
}

static bool is_readable(const struct argument *argument)
{
    return argument->place != ARGUMENT_LOST && type_size(argument->type) > 0;
}

/* A hidden argument or the optimiser may have moved it. `next` counts those before it. */
static bool is_in_its_register(const struct argument *argument, uint32_t *next)
{
    if (type_kind(argument->type) == TYPE_FLOAT || *next >= ARGUMENT_REGISTERS)
        return true;
    return argument->place == ARGUMENT_IN_WORDS && argument->words->index == (*next)++;
}

/* Returns whether the fields, in order, stand for arg0 and those after it. */
static bool add_typed(struct body *body, const struct signature *signature, bool is_user)
{
    bool by_name = signature->named_count && signature->named != signature->numbered;
    const struct argument *arguments = by_name ? signature->named : signature->numbered;
    size_t count = by_name ? signature->named_count : signature->numbered_count;
    struct text value = {0};
    uint32_t registers = 0;
    bool is_plain = !signature->is_variadic;

    for (size_t i = 0; i < count; i++) {
        const struct argument *argument = &arguments[i];
        bool is_kept = is_readable(argument) && (argument->name || !by_name);
        char number[32];

        is_plain &= is_kept && conversion_for(argument->type) &&
                    (!is_user || is_in_its_register(argument, &registers));
        /* A replay would take it for the first of the registers. */
        is_plain &= !i || !argument->name || strcmp(argument->name, "arg0") != 0;
        if (!is_kept)
            continue;
        value.length = 0;
        snprintf(number, sizeof(number), "arg%zu", i);
        /* A translation to a struct has no value, so the kernel's pointer stands for it. */
        if (argument->translated && strcmp(argument->translated, "string") != 0) {
            text_printf(&value, "(void *)%s", number);
            add_field(body, number, "%p", text_string(&value));
            continue;
        }
        if (by_name)
            text_printf(&value, "args->%s", argument->name);
        else
            text_printf(&value, "args[%zu]", i);
        if (argument->translated)
            add_field(body, argument->name ?: number, "%s", text_string(&value));
        else
            add_typed_field(body, argument->name ?: number, argument->type, text_string(&value));
    }
    body->out->failed |= value.failed;
    text_release(&value);
    return is_plain;
}

static void add_result(struct body *body, const struct probe *probe,
                       const struct signature *signature)
{
    const struct argument *result =
        signature && signature->numbered_count > 1 ? &signature->numbered[1] : NULL;

    add_raw(body, 0, 1);
    if (result && is_readable(result))
        add_typed_field(body, "arg1", result->type, "args[1]");
    else
        add_raw(body, 1, 1);
    if (strncmp(probe->provider, "syscall", strlen("syscall")) == 0)
        add_field(body, EVENT_ERRNO, "%d", "errno");
    if (probe->space)
        add_field(body, EVENT_ENTRY_TIME, "%u", "entry->timestamp");
}

int own_fields_write(const struct probe *probe, struct text *out, struct error *err)
{
    struct body body = {.out = out, .takes_texts = !probe->is_event};
    const struct signature *signature;

    if (probe->kind == PROBE_BEGIN || probe->kind == PROBE_END || probe->kind == PROBE_TICK)
        return 0;
    /* An empty body records all of a TRACE_EVENT, but numbers alone can make a compact record. */
    if (probe->is_event && !tracepoint_has_only_numbers(probe))
        return 0;

    int rc = probe_find_signature(probe, &signature, err);
    if (rc < 0)
        return rc;
    body.untyped = signature && probe->moves_arguments ? signature->untyped : NULL;
    if (signature && signature->absence)
        signature = NULL;
    if (probe->kind == PROBE_RETURN)
        add_result(&body, probe, signature);
    else if (!signature || (!add_typed(&body, signature, probe->space) &&
                            (probe->kind == PROBE_ENTRY || probe->is_inlined)))
        add_raw(&body, 0, ARGUMENT_REGISTERS);
    end_printf(&body);
    text_puts(out, text_string(&body.texts));
    out->failed |= body.texts.failed;
    text_release(&body.texts);
    text_release(&body.format);
    text_release(&body.values);
    return out->failed ? error_no_memory(err) : 0;
}

int own_fields_write_recorded(const struct probe *probe, struct text *out, struct error *err)
{
    int rc = own_fields_write(probe, out, err);

    if (probe->in_kernel.source != KERNEL_NONE)
        text_puts(out, "printf(\"" OWN_FIELDS_EXECNAME "\", execname);");
    return rc;
}
