#include "output/text/event_text.h"

#include <string.h>
#include <time.h>

#include "base/number.h"
#include "output/escape.h"
#include "output/value.h"

enum {
    SECOND = 1000000000
};

static void print_time(struct event_text *printer, int64_t time)
{
    uint64_t fraction = (uint64_t)time - (uint64_t)printer->second * SECOND;

    if (!printer->date.length || fraction >= SECOND) {
        time_t second = time / SECOND - (time % SECOND < 0);
        struct tm local = {0};
        char date[64];

        localtime_r(&second, &local);
        printer->second = second;
        fraction = (uint64_t)time - (uint64_t)second * SECOND;
        printer->date.length = 0;
        text_append(&printer->date, date,
                    strftime(date, sizeof(date), "[%F %T.000000000] ", &local));
    }
    text_append(printer->out, printer->date.data, printer->date.length);
    printer->out->failed |= printer->date.failed;
    if (!printer->out->failed)
        number_put_nine(printer->out->data + printer->out->length - strlen("000000000] "),
                        fraction);
}

/* Names are identifiers, but for what a damaged file may hold. */
static void put_name(struct text *out, const char *name)
{
    size_t length = strlen(name);
    char *to = text_extend(out, length);

    for (size_t i = 0; to && i < length; i++)
        to[i] = name[i] >= ' ' && name[i] <= '~' ? name[i] : '?';
}

/* Leaves no label unless every field is one integer. */
static void list_integers(struct class_text *text, const struct trace_class *class)
{
    for (uint32_t i = 0; i < class->field_count; i++)
        if (class->fields[i].count || class->fields[i].kind == EVENT_REAL ||
            class->fields[i].kind == EVENT_STRING)
            return;
    for (uint32_t i = 0; i < class->field_count; i++) {
        size_t start = text->labels.length;

        text_puts(&text->labels, i ? ", " : "{ ");
        put_name(&text->labels, class->fields[i].name);
        text_puts(&text->labels, " = ");
        text->labels.failed |= vector_push(&text->label_sizes, text->labels.length - start) < 0;
    }
}

/* Returns NULL without memory. */
static const struct class_text *text_of(struct event_text *printer, const struct trace_class *class)
{
    while (printer->classes.count <= class->index)
        if (vector_push(&printer->classes, (struct class_text){0}) < 0)
            return NULL;

    struct class_text *text = &printer->classes.items[class->index];
    if (!text->title.length) {
        escape_for_terminal(&text->title, class->title, strlen(class->title));
        text_puts(&text->title, ": ");
        list_integers(text, class);
    }
    return text->title.failed || text->labels.failed ? NULL : text;
}

/* As print_item would, for the commonest events. */
static void print_integers(struct text *out, const struct class_text *text,
                           struct trace_source *source)
{
    const struct recorded_field *field = source->event.class->fields;
    const uint8_t *bytes = source->operations->load(source, NULL);
    const char *label = text->labels.data;

    for (size_t i = 0; i < text->label_sizes.count; i++, bytes += field++->size) {
        uint64_t integer = 0;

        text_append(out, label, text->label_sizes.items[i]);
        label += text->label_sizes.items[i];
        if (field->size == sizeof(integer))
            memcpy(&integer, bytes, sizeof(integer));
        else
            memcpy(&integer, bytes, field->size);
        if (field->kind == EVENT_POINTER)
            number_append_hex(out, integer);
        else
            number_append_decimal(
                out, value_extend(integer, 8 * field->size, field->kind == EVENT_SIGNED),
                field->kind == EVENT_SIGNED, 0);
    }
    text_append(out, " }\n", 3);
}

static void print_quoted(struct text *out, const char *text, size_t size)
{
    text_append(out, "\"", 1);
    escape_for_quotes(out, text, size);
    text_append(out, "\"", 1);
}

static void describe_thread(struct text *out, const struct trace_event *event)
{
    unsigned contexts = event->class->contexts;
    const char *before = "{";

    if (contexts & TRACE_CPU)
        text_printf(out, "%s cpu = %u", before, event->cpu);
    before = out->length ? "," : "{";
    if (contexts & TRACE_PID)
        text_printf(out, "%s pid = %u", before, event->pid);
    before = out->length ? "," : "{";
    if (contexts & TRACE_TID)
        text_printf(out, "%s tid = %u", before, event->tid);
    if (contexts & TRACE_EXECNAME) {
        text_printf(out, "%s execname = ", out->length ? "," : "{");
        print_quoted(out, event->execname, strlen(event->execname));
    }
    text_puts(out, out->length ? " }, " : "");
}

static void print_contexts(struct event_text *printer, const struct trace_event *event)
{
    struct thread_text *kept = &printer->threads[event->cpu % EVENT_TEXT_THREADS];
    const struct trace_event *last = &kept->event;

    if (!last->class || last->class->contexts != event->class->contexts ||
        last->cpu != event->cpu || last->pid != event->pid || last->tid != event->tid ||
        kept->execname.failed || strcmp(kept->execname.data, event->execname) != 0) {
        kept->event = *event;
        kept->execname.length = kept->text.length = 0;
        text_append(&kept->execname, event->execname, strlen(event->execname) + 1);
        describe_thread(&kept->text, event);
        printer->out->failed |= kept->text.failed;
    }
    text_append(printer->out, kept->text.data, kept->text.length);
}

static void print_value(struct text *out, const struct trace_item *item)
{
    if (item->text)
        print_quoted(out, item->text, item->size);
    if (item->kind == TRACE_ITEM_STRING)
        return;
    if (item->text)
        text_append(out, " (", 2);
    if (item->kind == TRACE_ITEM_HEXADECIMAL)
        number_append_hex(out, item->integer);
    else if (item->kind == TRACE_ITEM_FLOAT || item->kind == TRACE_ITEM_DOUBLE)
        number_append_shortest(out, item->real, item->kind == TRACE_ITEM_FLOAT, 0);
    else
        number_append_decimal(out, item->integer, item->kind == TRACE_ITEM_SIGNED, 0);
    if (item->text)
        text_append(out, ")", 1);
}

static void print_label(struct event_text *printer, const char *name)
{
    text_append(printer->out, ",", printer->needs_comma);
    text_append(printer->out, " ", 1);
    if (!name)
        return;
    put_name(printer->out, name);
    text_append(printer->out, " = ", 3);
}

static void print_item(void *context, const struct trace_item *item)
{
    struct event_text *printer = context;
    bool opens = item->kind == TRACE_ITEM_STRUCT || item->kind == TRACE_ITEM_ARRAY;

    if (item->kind == TRACE_ITEM_STRUCT_END || item->kind == TRACE_ITEM_ARRAY_END) {
        text_append(printer->out, item->kind == TRACE_ITEM_STRUCT_END ? " }" : " ]", 2);
    } else {
        print_label(printer, item->name);
        if (opens)
            text_append(printer->out, item->kind == TRACE_ITEM_STRUCT ? "{" : "[", 1);
        else
            print_value(printer->out, item);
    }
    printer->needs_comma = !opens;
}

/* Returns false if the event has no format of its own. */
static bool print_by_format(struct event_text *printer, struct trace_source *source)
{
    struct text *out = printer->out;
    size_t start = out->length;

    if (!source->operations->print || !source->operations->print(source, out))
        return false;
    if (!out->failed && !escape_is_harmless(out->data + start, out->length - start)) {
        printer->line.length = 0;
        text_append(&printer->line, out->data + start, out->length - start);
        out->failed |= printer->line.failed;
        out->length = start;
        escape_for_terminal(out, printer->line.data, printer->line.length);
    }
    text_append(out, "\n", 1);
    return true;
}

void event_text_print(struct event_text *printer, struct trace_source *source)
{
    const struct trace_event *event = &source->event;
    const struct class_text *text = text_of(printer, event->class);

    printer->out->failed |= !text;
    if (!text)
        return;
    if (event->class->contexts & TRACE_TIME)
        print_time(printer, event->time);
    text_append(printer->out, text->title.data, text->title.length);
    print_contexts(printer, event);
    if (print_by_format(printer, source))
        return;
    if (text->label_sizes.count) {
        print_integers(printer->out, text, source);
        return;
    }
    text_append(printer->out, "{", 1);
    printer->needs_comma = false;
    source->operations->visit(source, print_item, printer);
    text_append(printer->out, " }\n", 3);
}

void event_text_release(struct event_text *printer)
{
    for (size_t i = 0; i < printer->classes.count; i++) {
        text_release(&printer->classes.items[i].title);
        text_release(&printer->classes.items[i].labels);
        vector_release(&printer->classes.items[i].label_sizes);
    }
    for (size_t i = 0; i < EVENT_TEXT_THREADS; i++) {
        text_release(&printer->threads[i].execname);
        text_release(&printer->threads[i].text);
    }
    vector_release(&printer->classes);
    text_release(&printer->date);
    text_release(&printer->line);
}
