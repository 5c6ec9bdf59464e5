#include "trace/ftrace/file.h"

#include <stdio.h>
#include <trace-cmd.h>

#include "trace/ftrace/classes.h"

enum {
    MOST_CPUS = 1 << 14,
    ID_COUNT = 1 << 16,    /* a record starts with its id in 16 bits */
    COMMON_SIZE = 8,       /* and its thread's id ends the fields that all records have */
    PRINTED_ROOM = 2 << 16 /* a print format may take a length from a field, and read that far */
};

/* What the CPUs of a file share. The last of them closes it. */
struct file {
    struct trace *trace;
    const char *path;
    struct tep_handle *formats;
    VECTOR(struct tracecmd_input *) buffers; /* the file's own, then its instances */
    const struct ftrace_class **classes;     /* by id */
    char *printed;                           /* zeros, but while a record is printed from it */
    size_t users;
};

struct cpu {
    struct trace_source base;
    struct file *file;
    struct tracecmd_input *buffer;
    int number;
    struct tep_record *record;
    const struct ftrace_class *class;
    unsigned long long offset; /* of the last record; in a compressed file, as it is unpacked */
    char idle_name[24];
};

static int damaged(const struct cpu *cpu, const char *where, const char *why, struct error *err)
{
    return error_set(err, -EBADMSG, "%s is damaged %s offset %llu, in the events of CPU %d: %s",
                     cpu->file->path, where, cpu->offset, cpu->number, why);
}

/* libtracecmd gives no record for a bad page, as at the end. Only after a bad page is there more.
 */
static int check_end(struct cpu *cpu, struct error *err)
{
    cpu->record = tracecmd_read_data(cpu->buffer, cpu->number);
    return cpu->record ? damaged(cpu, "after", "a page's size cannot be right", err) : 0;
}

static int next(struct trace_source *source, struct error *err)
{
    struct cpu *cpu = (struct cpu *)source;
    struct file *file = cpu->file;
    struct trace_losses *losses = &file->trace->losses;
    int page = tep_get_page_size(file->formats);

    tracecmd_free_record(cpu->record);

    struct tep_record *record = cpu->record = tracecmd_read_data(cpu->buffer, cpu->number);
    if (!record)
        return check_end(cpu, err);
    cpu->offset = record->offset;
    if (record->size < COMMON_SIZE || record->size > (page > ID_COUNT ? page : ID_COUNT))
        return damaged(cpu, "at", "an event's size cannot be right", err);
    cpu->class = file->classes[tep_read_number(file->formats, record->data, sizeof(uint16_t))];
    if (!cpu->class)
        return damaged(cpu, "at", "the file lacks the format of the event there", err);
    if (!ftrace_fits(cpu->class, record))
        return damaged(cpu, "at", "a field overruns its event", err);
    if (record->missed_events && (int64_t)record->ts >= file->trace->begin) {
        losses->events += record->missed_events > 0 ? (uint64_t)record->missed_events : 1;
        losses->is_inexact |= record->missed_events < 0;
    }
    source->event.class = &cpu->class->declared->base;
    source->event.time = (int64_t)record->ts;
    return 1;
}

/* The kernel records only the thread's id. It calls a CPU's idle task swapper/N. */
static void identify(struct trace_source *source)
{
    struct cpu *cpu = (struct cpu *)source;
    struct tep_handle *formats = cpu->file->formats;
    uint32_t tid = (uint32_t)tep_read_number(
        formats, (char *)cpu->record->data + COMMON_SIZE - sizeof(tid), sizeof(tid));

    source->event.pid = source->event.tid = tid;
    source->event.cpu = (uint32_t)cpu->record->cpu;
    source->event.execname = "";
    if (source->event.class->is_execname_unread)
        return;
    if (!tid)
        snprintf(cpu->idle_name, sizeof(cpu->idle_name), "swapper/%d", cpu->record->cpu);
    source->event.execname = tid ? tep_data_comm_from_pid(formats, (int)tid) : cpu->idle_name;
}

static const uint8_t *load(struct trace_source *source, uint8_t *buffer)
{
    const struct cpu *cpu = (const struct cpu *)source;
    const struct trace_class *class = source->event.class;
    struct shape_loader loader;

    for (size_t i = 0; i < class->payload->count; i++) {
        const struct type_member *member = &class->payload->members[i];

        if (i < 64 && class->unread >> i & 1)
            continue;
        shape_load_begin(&loader, member->type, buffer + member->bit_offset / 8);
        ftrace_view(cpu->class, i, cpu->record, shape_load_item, &loader);
    }
    return buffer;
}

static void visit(struct trace_source *source, trace_visitor *visitor, void *context)
{
    const struct cpu *cpu = (const struct cpu *)source;

    for (size_t i = 0; i < cpu->class->declared->members.part_count; i++)
        ftrace_view(cpu->class, i, cpu->record, visitor, context);
}

static bool print(struct trace_source *source, struct text *out)
{
    const struct cpu *cpu = (const struct cpu *)source;
    struct tep_record copy = *cpu->record;
    struct trace_seq line;

    copy.size = copy.size < PRINTED_ROOM ? copy.size : PRINTED_ROOM - 1;
    copy.data = memcpy(cpu->file->printed, copy.data, (size_t)copy.size);
    trace_seq_init(&line);
    tep_print_event(cpu->file->formats, &line, &copy, "%s", TEP_PRINT_INFO);
    while (line.len > 0 && line.buffer[line.len - 1] == '\n')
        line.len--;
    text_append(out, line.buffer, line.len);
    out->failed |= line.state != TRACE_SEQ__GOOD;
    trace_seq_destroy(&line);
    memset(copy.data, 0, (size_t)copy.size);
    return true;
}

static void leave_file(struct file *file)
{
    if (--file->users)
        return;
    while (file->buffers.count)
        tracecmd_close(file->buffers.items[--file->buffers.count]);
    vector_release(&file->buffers);
}

static void destroy(struct trace_source *source)
{
    struct cpu *cpu = (struct cpu *)source;

    tracecmd_free_record(cpu->record);
    leave_file(cpu->file);
}

/* Takes the buffer, even on failure. Returns 0 or -ENOMEM. */
static int keep_buffer(struct file *file, struct tracecmd_input *buffer)
{
    if (vector_push(&file->buffers, buffer) == 0)
        return 0;
    tracecmd_close(buffer);
    return -ENOMEM;
}

static int add_cpus(struct file *file, struct tracecmd_input *buffer)
{
    static const struct trace_source_operations operations = {.next = next,
                                                              .identify = identify,
                                                              .load = load,
                                                              .visit = visit,
                                                              .destroy = destroy,
                                                              .print = print};
    int page = tep_get_page_size(file->formats);
    int sub_buffer = tep_get_sub_buffer_size(file->formats);
    uint64_t largest = (uint32_t)(page > sub_buffer ? page : sub_buffer);
    int rc = 0;

    if (file->trace->largest_page < largest)
        file->trace->largest_page = largest;
    for (int number = 0; rc == 0 && number < tep_get_cpus(file->formats); number++) {
        struct cpu *cpu = arena_alloc(&file->trace->arena, sizeof(*cpu));

        if (!cpu)
            return -ENOMEM;
        *cpu = (struct cpu){
            .base.operations = &operations, .file = file, .buffer = buffer, .number = number};
        file->users++;
        rc = trace_add_source(file->trace, &cpu->base);
    }
    return rc;
}

static int declare_events(struct file *file)
{
    for (int i = 0; i < tep_get_events_count(file->formats); i++) {
        struct tep_event *event = tep_get_event(file->formats, i);

        if (event->id >= 0 && event->id < ID_COUNT &&
            !(file->classes[event->id] = ftrace_declare(file->trace, event)))
            return -ENOMEM;
    }
    return 0;
}

/* libtracecmd 1.3 crashes in closing a handle whose data it has refused, so that one stays open. */
static int refuse_data(struct tracecmd_input *top, const char *path, struct error *err)
{
    static struct tracecmd_input *volatile abandoned; /* where a leak checker sees it */

    abandoned = top;
    (void)abandoned;
    return error_set(err, -EBADMSG,
                     "%s is cut short or damaged: libtracecmd cannot find its events", path);
}

static int add_buffers(struct file *file, struct tracecmd_input *top, struct error *err)
{
    int state = tracecmd_init_data(top);

    file->formats = tracecmd_get_tep(top);
    if (state < 0 || tep_get_cpus(file->formats) > MOST_CPUS)
        return refuse_data(top, file->path, err);
    if (keep_buffer(file, top) < 0)
        return error_no_memory(err);
    if (state > 0)
        return error_set(err, -ENOTSUP,
                         "%s holds a latency tracer's text, and no events; print it with: "
                         "trace-cmd report",
                         file->path);
    if (declare_events(file) < 0 || add_cpus(file, top) < 0)
        return error_no_memory(err);
    for (int i = 0; i < tracecmd_buffer_instances(top); i++) {
        struct tracecmd_input *instance = tracecmd_buffer_instance_handle(top, i);

        if (!instance)
            trace_note_damage(file->trace,
                              error_set(err, -EBADMSG, "%s is damaged in the buffer %s", file->path,
                                        tracecmd_buffer_instance_name(top, i)),
                              err);
        else if (keep_buffer(file, instance) < 0 || add_cpus(file, instance) < 0)
            return error_no_memory(err);
    }
    return 0;
}

int ftrace_open(struct trace *trace, const char *path, struct error *err)
{
    struct file *file = arena_alloc(&trace->arena, sizeof(*file));

    if (!file)
        return error_no_memory(err);
    *file = (struct file){.trace = trace,
                          .path = path,
                          .classes =
                              arena_array(&trace->arena, ID_COUNT, sizeof(struct ftrace_class *)),
                          .printed = arena_alloc(&trace->arena, PRINTED_ROOM),
                          .users = 1};
    if (!file->classes || !file->printed)
        return error_no_memory(err);
    tracecmd_set_loglevel(TEP_LOG_NONE);

    /* Without plugins, an event prints by the kernel's own format, as it does live. */
    struct tracecmd_input *top = tracecmd_open_head(path, TRACECMD_FL_LOAD_NO_PLUGINS);
    if (!top)
        return error_set(err, -EBADMSG,
                         "%s is cut short or damaged: libtracecmd cannot read its headers", path);

    int rc = add_buffers(file, top, err);
    leave_file(file);
    return rc;
}
