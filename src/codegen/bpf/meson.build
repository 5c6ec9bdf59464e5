libraries += dependency('libbpf', version: '>= 1.1')

# One unit, so that everything but an ENTRY can be inlined. call.c comes last, as it calls the rest.
runtime_parts = files('../../runtime/bpf/common.h') + portable_builtins + files(
  '../../runtime/buckets.c',
  '../../runtime/bpf/aggregate.c',
  '../../runtime/bpf/builtins.c',
  '../../runtime/bpf/clock.c',
  '../../runtime/bpf/context.c',
  '../../runtime/bpf/elements.c',
  '../../runtime/bpf/exchange.c',
  '../../runtime/bpf/firing.c',
  '../../runtime/bpf/guard.c',
  '../../runtime/bpf/mappings.c',
  '../../runtime/bpf/memory.c',
  '../../runtime/bpf/notes.c',
  '../../runtime/bpf/parking.c',
  '../../runtime/bpf/records.c',
  '../../runtime/bpf/samples.c',
  '../../runtime/bpf/stack.c',
)
bpf_args = [
  '--target=bpf',
  '-mcpu=v3',
  '-std=gnu11',
  '-O2',
  '-ffreestanding',
  '-fno-jump-tables',
  '-fno-unroll-loops',
  '-mllvm',
  '-inline-threshold=100000',
  # Either would carry a pointer from the end of one turn of a loop into the next.
  '-mllvm',
  '-rotation-max-header-size=0',
  '-mllvm',
  '-enable-tail-merge=false',
]
runtime_args = bpf_args + [
  '-Wall',
  '-Wextra',
  '-DBPF_FOR_' + host_machine.cpu_family(),
  '-I' + meson.project_source_root() / 'include',
  '-I' + meson.project_source_root() / 'src',
  '-I/usr/include' / run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip(),
] + source_args + '-Wno-missing-prototypes' + (get_option('werror') ? ['-Werror'] : [])
foreach part : runtime_parts
  runtime_args += ['-include', part]
endforeach

runtime_object = custom_target(
  output: 'runtime.bpf',
  input: '../../runtime/bpf/call.c',
  depfile: 'runtime.d',
  command: [find_program('clang'), runtime_args, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
)

sources += custom_target(
  output: 'embed.o',
  input: ['embed.S', runtime_object],
  command: [cc.cmd_array(), '-c', '@INPUT0@', '-o', '@OUTPUT@'],
)
sources += files(
  'atomic.c',
  'clause.c',
  'code.c',
  'exchange.c',
  'flow.c',
  'layout.c',
  'linker.c',
  'load.c',
  'loops.c',
  'program.c',
  'runtime.c',
  'start.c',
  'storage.c',
  'translator.c',
  'update.c',
  'usage.c',
)
