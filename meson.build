project(
  'dowse',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: [
    'c_std=c11',
    'buildtype=debugoptimized',
    'warning_level=2',
    # The tree is relocatable: `make install` gives its root as Meson's destdir.
    'prefix=/',
    'libdir=lib',
  ],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DDOWSE_VERSION="@0@"'.format(meson.project_version()),
  language: 'c',
)

# Tests build with the default warnings; the source adds these.
source_args = ['-Wconversion', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes']
includes = include_directories('include', 'src')

# Each folder adds to these. `probe_sources` are freestanding, and are also built into the agent.
sources = []
probe_sources = []
libraries = []

# What makes a file's text into the inside of a C string.
c_escapes = [['\\', '\\\\'], ['"', '\\"'], ['?', '\\?'], ['\n', '\\n']]

# Each folder uses only those above it.
subdir('src/base')
base_sources = sources
subdir('src/runtime')
subdir('src/builtins')
subdir('src/types')
subdir('src/dif')
subdir('src/agent')
subdir('src/codegen/native')
subdir('src/codegen/bpf')
subdir('src/module')
subdir('src/symbols')
subdir('src/target')
subdir('src/debuginfo')
subdir('src/providers')
subdir('src/lang')
subdir('src/trace')
subdir('src/executor')
subdir('src/engine')
subdir('src/arch')
subdir('src/output')
subdir('src/session')

core_library = static_library(
  'dowse-core',
  sources + probe_sources,
  c_args: source_args + ['-ffunction-sections', '-fdata-sections'],
  gnu_symbol_visibility: 'hidden', # so that calls within libdowse are direct, and can be inlined
  dependencies: libraries,
  include_directories: includes,
)
core = declare_dependency(
  link_with: core_library,
  dependencies: libraries,
  include_directories: includes,
)

libdowse = shared_library(
  'dowse',
  link_whole: core_library,
  link_args: [
    '-Wl,--version-script=' + meson.project_build_root() / 'src/session/libdowse.map',
    '-Wl,-Bsymbolic',
    '-Wl,--gc-sections',
  ],
  link_depends: export_list,
  dependencies: libraries,
  soversion: 1,
  install: true,
)

# The command and the plugin see the library's exports, and have their own copy of the containers.
library_user = declare_dependency(
  link_with: [
    libdowse,
    static_library('dowse-base', objects: core_library.extract_objects(base_sources)),
  ],
  include_directories: includes,
)

subdir('tools')
subdir('src/tracepoint')
subdir('src/cli')
executable(
  'dowse',
  cli_sources,
  c_args: source_args,
  dependencies: library_user,
  link_with: tracepoint_library.get_static_lib(), # for the doctor's own TRACE_EVENT
  include_directories: tool_includes,
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)

subdir('src/babeltrace')
subdir('plugins')
subdir('packaging')

if get_option('tests')
  subdir('tests')
endif
