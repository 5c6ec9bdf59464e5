libraries += [
  cc.find_library('m'),
  dependency('zlib'),
  dependency('sqlite3').partial_dependency(compile_args: true), # see sqlite_library.c
]

sources += files(
  'escape.c',
  'event_classes.c',
  'event_output.c',
  'field_name.c',
  'names.c',
  'stack_names.c',
  'output.c',
  'own_fields.c',
  'reads_output.c',
  'recorded_names.c',
  'value.c',
  'writer.c',
)
sources += files(
  'aggregations/figure.c',
  'aggregations/result.c',
  'aggregations/table.c',
  'aggregations/tally.c',
  'aggregations/totals.c',
)
sources += files(
  'functions/extremes.c',
  'functions/histogram.c',
  'functions/percentile.c',
  'functions/stddev.c',
  'functions/sums.c',
)
sources += files(
  'text/charts.c',
  'text/columns.c',
  'text/dump.c',
  'text/event_text.c',
  'text/formatter.c',
  'text/histogram.c',
  'text/rows.c',
  'text/text_output.c',
)
sources += files(
  'formats/database.c',
  'formats/flamegraph.c',
  'formats/flat.c',
  'formats/folded.c',
  'formats/json.c',
  'formats/json_output.c',
  'formats/openmetrics_output.c',
  'formats/perfetto_output.c',
  'formats/pprof.c',
  'formats/pprof_output.c',
  'formats/snapshots.c',
  'formats/sqlite_library.c',
  'formats/sqlite_output.c',
  'formats/stack_keys.c',
  'formats/stacks_output.c',
)

script = import('fs').read('formats/flamegraph.js')
foreach escape : c_escapes
  script = script.replace(escape[0], escape[1])
endforeach
configure_file(
  output: 'flamegraph_script.h',
  configuration: {'FLAMEGRAPH_SCRIPT': '"' + script + '"'},
)
