babeltrace = dependency('babeltrace2', version: '>= 2.0')

# Meson puts what it builds beside the file that asks for it, and Babeltrace wants a folder of plugins.
shared_module(
  'babeltrace-plugin-dowse',
  plugin_sources,
  name_prefix: '',
  c_args: source_args + [
    '-DHAVE_BABELTRACE_2_1=@0@'.format(babeltrace.version().version_compare('>= 2.1').to_int()),
  ],
  link_args: '-Wl,--exclude-libs,ALL',
  gnu_symbol_visibility: 'hidden',
  dependencies: [library_user, babeltrace],
  install: true,
  install_dir: get_option('libdir') / 'babeltrace2' / 'plugins',
  install_rpath: '$ORIGIN/../..',
)
