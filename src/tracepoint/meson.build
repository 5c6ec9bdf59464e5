# Users' programs link this, so it takes none of the build's sanitizers. It is never unloaded, as it
# keeps the hooks of libraries that may be loaded again.
tracepoint_library = both_libraries(
  'dowse-tracepoint',
  files('helpers.c', 'hooks.c', 'parts.c', 'values.c'),
  c_args: source_args,
  link_args: '-Wl,-z,nodelete',
  gnu_symbol_visibility: 'hidden',
  include_directories: includes,
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  soversion: 1,
  install: true,
)

install_headers('../../include/dowse/tracepoint.h', subdir: 'dowse')
install_subdir('../../include/dowse/tracepoint', install_dir: get_option('includedir') / 'dowse')
