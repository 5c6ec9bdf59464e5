#include "trace/ctf/foreign_graph.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/vector.h"
#include "trace/ctf/foreign.h"
#include "trace/ctf/foreign_child.h"
#include "trace/ctf/foreign_encoder.h"
#include "trace/ctf/foreign_metadata.h"

#define OVERRUN "an event runs past the end of its packet"

/* Far more than any sound trace needs. A field that takes one byte in a file takes 64 in memory. */
enum {
    BASE_BYTES = 128 << 20,
    BYTES_PER_METADATA_BYTE = 1000,
    BYTES_PER_STREAM_BYTE = 128,
    BASE_SECONDS = 4,
    METADATA_BYTES_PER_SECOND = 10000,
    STREAM_BYTES_PER_SECOND = 10 << 20
};

struct run {
    struct foreign_graph graph;
    VECTOR(const bt_port_output *) ports;
    foreign_job *job;
    void *context;
    struct error *err;
    int result;
    bool is_done;
};

/* The innermost cause says the most. What follows its words is of use only to a debugger. */
static int explain_failure(struct error *err)
{
    const bt_error *error = bt_current_thread_take_error();
    const char *cause = "libbabeltrace2 gave no cause";

    if (error && bt_error_get_cause_count(error))
        cause = bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0));

    if (strstr(cause, "Cannot handle state") == cause)
        cause = OVERRUN;

    const char *details = strchr(cause, '=') ? strstr(cause, ": ") : NULL;
    int rc = strstr(cause, "returned EOF")
                 ? error_set(err, -ENODATA, "it ends too soon")
                 : error_set(err, -EBADMSG, "%.*s",
                             (int)(details ? (size_t)(details - cause) : strlen(cause)), cause);
    if (error)
        bt_error_release(error);
    return rc;
}

int foreign_find_reader(struct foreign_input *input, struct error *err)
{
    const bt_plugin *plugin;

    bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
    setenv("LIBBABELTRACE2_DISABLE_PYTHON_PLUGINS", "1", true);
    /* Only the one that came with the library. */
    if (bt_plugin_find("ctf", BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin) == 0)
        input->reader = bt_plugin_borrow_source_component_class_by_name_const(plugin, "fs");
    if (input->reader)
        return 0;
    return error_set(err, -ENOENT, "reading %s needs Babeltrace 2's ctf plugin",
                     input->folders->path);
}

static uint64_t stream_bytes(const struct foreign_input *input)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < input->folder_count; i++)
        for (size_t j = 0; j < input->folders[i].file_count; j++)
            bytes += input->folders[i].files[j].size;
    return bytes;
}

static void set_limits(const struct foreign_input *input, bool is_open)
{
    uint64_t streams = stream_bytes(input);
    uint64_t metadata = 0;

    for (size_t i = 0; i < input->folder_count; i++)
        metadata += input->folders[i].metadata_size;

    uint64_t seconds = metadata / METADATA_BYTES_PER_SECOND + streams / STREAM_BYTES_PER_SECOND;
    foreign_child_limit(BASE_BYTES + BYTES_PER_METADATA_BYTE * metadata +
                            (is_open ? BYTES_PER_STREAM_BYTE : 1) * streams,
                        BASE_SECONDS + (is_open ? 0 : seconds));
}

static bool add_reader(struct run *run, bt_graph *graph, const bt_value *parameters, size_t number)
{
    const bt_component_source *reader;
    char name[32];

    snprintf(name, sizeof(name), "%zu", number);
    if (bt_graph_add_source_component(graph, run->graph.input->reader, name, parameters,
                                      BT_LOGGING_LEVEL_NONE, &reader) != 0)
        return false;
    for (uint64_t i = 0; i < bt_component_source_get_output_port_count(reader); i++)
        if (vector_push(&run->ports,
                        bt_component_source_borrow_output_port_by_index_const(reader, i)) < 0)
            return false;
    return true;
}

/* Folders with one UUID are chunks or snapshots of one trace, and may repeat each other's packets.
 */
static bool add_readers(struct run *run, bt_graph *graph)
{
    const struct foreign_input *input = run->graph.input;
    bt_value **groups = calloc(input->folder_count + 1, sizeof(bt_value *));
    struct map inputs_by_uuid = {0};
    size_t count = 0;
    bool is_added = groups;

    for (size_t i = 0; is_added && i < input->folder_count; i++) {
        char uuid[FOREIGN_UUID_SIZE] = "";

        if (input->folder_count > 1)
            foreign_metadata_uuid(input->folders[i].real, uuid);

        bt_value *inputs = *uuid ? map_get_string(&inputs_by_uuid, uuid) : NULL;
        if (!inputs)
            is_added =
                (groups[count] = bt_value_map_create()) &&
                bt_value_map_insert_empty_array_entry(groups[count++], "inputs", &inputs) == 0 &&
                map_put_string(&inputs_by_uuid, uuid, inputs) == 0;
        is_added =
            is_added && bt_value_array_append_string_element(inputs, input->folders[i].real) == 0;
    }
    for (size_t i = 0; is_added && i < count; i++)
        is_added = add_reader(run, graph, groups[i], i);
    map_release(&inputs_by_uuid);
    free((void *)groups);
    return is_added;
}

static bt_component_class_initialize_method_status
add_ports(bt_self_component_sink *sink, bt_self_component_sink_configuration *configuration,
          const bt_value *parameters, void *context)
{
    struct run *run = context;

    (void)configuration;
    (void)parameters;
    run->graph.sink = sink;
    run->graph.stream_count = run->ports.count;
    bt_self_component_set_data(bt_self_component_sink_as_self_component(sink), run);
    for (size_t i = 0; i < run->ports.count; i++) {
        char name[32];

        snprintf(name, sizeof(name), "%zu", i);
        if (bt_self_component_sink_add_input_port(sink, name, NULL, NULL) != 0)
            return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_MEMORY_ERROR;
    }
    return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

/* The library refuses to index an incomplete packet, but will read one for as far as it goes. */
static int cut_files(const struct foreign_input *input, struct error *err)
{
    for (size_t i = 0; i < input->folder_count; i++) {
        for (size_t j = 0; j < input->folders[i].file_count; j++) {
            const struct foreign_file *file = &input->folders[i].files[j];
            char path[PATH_MAX];

            snprintf(path, sizeof(path), "%s/%s", input->folders[i].real, file->name);
            if (file->cut && truncate(path, (off_t)file->cut) < 0)
                return error_errno(err, "cannot shorten %s", path);
        }
    }
    return 0;
}

static bt_component_class_sink_consume_method_status consume(bt_self_component_sink *sink)
{
    struct run *run = bt_self_component_get_data(bt_self_component_sink_as_self_component(sink));

    run->result = cut_files(run->graph.input, run->err);
    if (run->result == 0)
        run->result = run->job(&run->graph, run->context, run->err);
    run->is_done = true;
    return BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_END;
}

static bool add_sink(struct run *run, bt_graph *graph)
{
    bt_component_class_sink *class = bt_component_class_sink_create("dowse", consume);
    const bt_component_sink *sink;

    if (!class || bt_component_class_sink_set_initialize_method(class, add_ports) != 0 ||
        bt_graph_add_sink_component_with_initialize_method_data(graph, class, "dowse", NULL, run,
                                                                BT_LOGGING_LEVEL_NONE, &sink) != 0)
        return false;
    for (size_t i = 0; i < run->ports.count; i++)
        if (bt_graph_connect_ports(graph, run->ports.items[i],
                                   bt_component_sink_borrow_input_port_by_index_const(sink, i),
                                   NULL) != 0)
            return false;
    return true;
}

int foreign_graph_run(const struct foreign_input *input, foreign_job *job, void *context,
                      struct error *err)
{
    struct run run = {.graph.input = input, .job = job, .context = context, .err = err};

    set_limits(input, false);

    bt_graph *graph = bt_graph_create(0);
    if (graph && add_readers(&run, graph) && add_sink(&run, graph))
        bt_graph_run_once(graph);
    vector_release(&run.ports);
    return run.is_done ? run.result : explain_failure(err);
}

int foreign_stream_open(struct foreign_stream *stream, const struct foreign_graph *graph,
                        size_t index, struct error *err)
{
    if (index == 0)
        set_limits(graph->input, true);
    *stream = (struct foreign_stream){.most_events = 8 * stream_bytes(graph->input)};
    if (bt_message_iterator_create_from_sink_component(
            graph->sink, bt_self_component_sink_borrow_input_port_by_index(graph->sink, index),
            &stream->iterator) != 0)
        return explain_failure(err);
    return 0;
}

static int check_event(struct foreign_stream *stream, const bt_message *message, struct error *err)
{
    int64_t time = 0;

    if (stream->has_clock &&
        foreign_time(bt_message_event_borrow_default_clock_snapshot_const(message), &time, err) < 0)
        return -ERANGE;
    if (stream->events && time < stream->time)
        return error_set(err, -EBADMSG, "an event is earlier than the one before it");
    if (stream->events == stream->most_events)
        return error_set(err, -EBADMSG, "its events take up no room, so there is no end to them");
    stream->time = time;
    stream->events++;
    return 1;
}

/* Some tracers misjudge a packet's bounds a little. One that crashed leaves the end as 0. */
static int check_packet(struct foreign_stream *stream, const bt_clock_snapshot *bound, bool is_end,
                        struct error *err)
{
    int64_t time = stream->packet_time;

    if (bound && (!is_end || bt_clock_snapshot_get_value(bound)) &&
        foreign_time(bound, &time, err) < 0)
        return -ETIME;
    if (stream->packets_begun && stream->has_beginning_times && time < stream->packet_time)
        return error_set(err, -ETIME, "a packet %s",
                         is_end ? "ends before it begins" : "is earlier than the one before it");
    if (!is_end)
        stream->packet_time = time;
    ++*(is_end ? &stream->packets_ended : &stream->packets_begun);
    return 1;
}

static int check(struct foreign_stream *stream, const bt_message *message, struct error *err)
{
    bt_message_type type = bt_message_get_type(message);
    const bt_clock_snapshot *bound = NULL;

    if (type == BT_MESSAGE_TYPE_EVENT)
        return check_event(stream, message, err);
    if (type == BT_MESSAGE_TYPE_STREAM_BEGINNING) {
        const bt_stream_class *class =
            bt_stream_borrow_class_const(bt_message_stream_beginning_borrow_stream_const(message));

        stream->has_clock = bt_stream_class_borrow_default_clock_class_const(class);
        stream->has_beginning_times =
            bt_stream_class_packets_have_beginning_default_clock_snapshot(class);
        stream->has_end_times = bt_stream_class_packets_have_end_default_clock_snapshot(class);
    }
    if (type != BT_MESSAGE_TYPE_PACKET_BEGINNING && type != BT_MESSAGE_TYPE_PACKET_END)
        return 1;
    if (type == BT_MESSAGE_TYPE_PACKET_BEGINNING && stream->has_beginning_times)
        bound = bt_message_packet_beginning_borrow_default_clock_snapshot_const(message);
    else if (type == BT_MESSAGE_TYPE_PACKET_END && stream->has_end_times)
        bound = bt_message_packet_end_borrow_default_clock_snapshot_const(message);
    return check_packet(stream, bound, type == BT_MESSAGE_TYPE_PACKET_END, err);
}

int foreign_stream_next(struct foreign_stream *stream, const bt_message **message,
                        struct error *err)
{
    if (stream->next == stream->count) {
        int rc = foreign_pull(stream->iterator, &stream->messages, &stream->count, err);

        foreign_child_note_progress();
        stream->next = 0;
        if (rc <= 0) {
            stream->count = 0;
            if (rc == 0 && stream->packets_ended < stream->packets_begun)
                return error_set(err, -EBADMSG, OVERRUN);
            return rc < 0 ? explain_failure(err) : 0;
        }
    }
    *message = stream->messages[stream->next++];

    int rc = check(stream, *message, err);
    if (rc < 0)
        bt_message_put_ref(*message);
    return rc;
}

void foreign_stream_close(struct foreign_stream *stream)
{
    while (stream->next < stream->count)
        bt_message_put_ref(stream->messages[stream->next++]);
    BT_MESSAGE_ITERATOR_PUT_REF_AND_RESET(stream->iterator);
}
