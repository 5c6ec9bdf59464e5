sources += files('table.c')

# These are built for BPF too. src/runtime/bpf has its own versions of the rest.
portable_builtins = files(
  'byte_order.c',
  'copyin.c',
  'dates.c',
  'json.c',
  'kernel.c',
  'locks.c',
  'network.c',
  'numbers.c',
  'paths.c',
  'python.c',
  'reals.c',
  'search.c',
  'strings.c',
  'text.c',
  'tokens.c',
)
probe_sources += portable_builtins + files('call.c', 'copy.c', 'dispatch.c', 'frames.c', 'process.c', 'result.c')
