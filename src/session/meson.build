sources += files('choice.c', 'consume.c', 'libc_facts.c', 'listing.c', 'oracle.c')
sources += files('replaying.c', 'report.c', 'session.c', 'targets.c', 'tracing.c')
sources += files(
  'api/handle.c',
  'api/modules.c',
  'api/private.c',
  'api/records.c',
  'api/rows.c',
  'api/run.c',
  'api/setup.c',
  'api/values.c',
)

install_headers('../../include/dowse/dowse.h', subdir: 'dowse')
export_list = configure_file(
  input: 'api/libdowse.map.in',
  output: 'libdowse.map',
  configuration: {'VERSION': meson.project_version()},
)
