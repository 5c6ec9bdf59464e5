/*
 * plugin.c - declares the Babeltrace 2 plugin and its component classes.
 */
#include "babeltrace/methods.h"

#define SCRIPT_HELP                          \
    "  script       the script, as D text\n" \
    "  script-file  or the path of a file that holds it\n"

/* CTF 2 sources need version 1 of the protocol between components, which Babeltrace 2.1 added. */
#define SUPPORTED_VERSIONS(kind)                                                        \
    static bt_component_class_get_supported_mip_versions_method_status kind##_versions( \
        bt_self_component_class_##kind *self, const bt_value *parameters, void *data,   \
        bt_logging_level level, bt_integer_range_set_unsigned *versions)                \
    {                                                                                   \
        (void)self, (void)parameters, (void)data, (void)level;                          \
        return (bt_component_class_get_supported_mip_versions_method_status)            \
            bt_integer_range_set_unsigned_add_range(versions, 0, HAVE_BABELTRACE_2_1);  \
    }

SUPPORTED_VERSIONS(source)
SUPPORTED_VERSIONS(filter)
SUPPORTED_VERSIONS(sink)

/* clang-format off */
#pragma GCC visibility push(default)
BT_PLUGIN_MODULE();
#pragma GCC visibility pop

BT_PLUGIN(dowse);
BT_PLUGIN_DESCRIPTION("Live probes, filters and analyses written in D, DTrace's language");
BT_PLUGIN_LICENSE("MIT");

BT_PLUGIN_SOURCE_COMPONENT_CLASS(live, iterator_next);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_DESCRIPTION(live, "Trace a process with a D script.");
BT_PLUGIN_SOURCE_COMPONENT_CLASS_HELP(live,
    "Each firing is an event, as `dowse record` would write it. Parameters:\n" SCRIPT_HELP
    "  command      the command to run and trace, split into words as a shell would\n"
    "  pid          or the process to attach to");
BT_PLUGIN_SOURCE_COMPONENT_CLASS_GET_SUPPORTED_MIP_VERSIONS_METHOD(live, source_versions);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_INITIALIZE_METHOD(live, live_init);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_FINALIZE_METHOD(live, live_finalize);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD(live, live_iterator_init);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_MESSAGE_ITERATOR_CLASS_FINALIZE_METHOD(live, live_iterator_finalize);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_MESSAGE_ITERATOR_CLASS_SEEK_BEGINNING_METHODS(live, iterator_rewind, iterator_can_rewind);

BT_PLUGIN_FILTER_COMPONENT_CLASS(script, iterator_next);
BT_PLUGIN_FILTER_COMPONENT_CLASS_DESCRIPTION(script, "Keep the events that a D script matches.");
BT_PLUGIN_FILTER_COMPONENT_CLASS_HELP(script,
    "An event passes if some clause's probe and predicate match it. All other kinds of\n"
    "message pass too. Parameters:\n" SCRIPT_HELP);
BT_PLUGIN_FILTER_COMPONENT_CLASS_GET_SUPPORTED_MIP_VERSIONS_METHOD(script, filter_versions);
BT_PLUGIN_FILTER_COMPONENT_CLASS_INITIALIZE_METHOD(script, filter_init);
BT_PLUGIN_FILTER_COMPONENT_CLASS_FINALIZE_METHOD(script, filter_finalize);
BT_PLUGIN_FILTER_COMPONENT_CLASS_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD(script, filter_iterator_init);
BT_PLUGIN_FILTER_COMPONENT_CLASS_MESSAGE_ITERATOR_CLASS_FINALIZE_METHOD(script, filter_iterator_finalize);
BT_PLUGIN_FILTER_COMPONENT_CLASS_MESSAGE_ITERATOR_CLASS_SEEK_BEGINNING_METHODS(script, iterator_rewind, iterator_can_rewind);

BT_PLUGIN_SINK_COMPONENT_CLASS(script, sink_consume);
BT_PLUGIN_SINK_COMPONENT_CLASS_DESCRIPTION(script, "Run a D script over events.");
BT_PLUGIN_SINK_COMPONENT_CLASS_HELP(script,
    "Prints the script's results, as `dowse replay` would. Parameters:\n" SCRIPT_HELP);
BT_PLUGIN_SINK_COMPONENT_CLASS_GET_SUPPORTED_MIP_VERSIONS_METHOD(script, sink_versions);
BT_PLUGIN_SINK_COMPONENT_CLASS_INITIALIZE_METHOD(script, sink_init);
BT_PLUGIN_SINK_COMPONENT_CLASS_FINALIZE_METHOD(script, sink_finalize);
BT_PLUGIN_SINK_COMPONENT_CLASS_GRAPH_IS_CONFIGURED_METHOD(script, sink_connect);
/* clang-format on */
