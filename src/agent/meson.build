agent_binary = []
agent_binary_flags = []
if host_machine.cpu_family() == 'x86_64'
  # These come after the user's flags: the agent can call no sanitizer, profiler or libc.
  agent_args = [
    '-O2',
    '-DBUILDING_AGENT',
    '-fno-sanitize=all',
    '-fno-builtin-bcmp',
    '-fno-stack-protector',
    '-fno-asynchronous-unwind-tables',
    '-fcf-protection=none',
    '-ffunction-sections',
    '-fvisibility=hidden',
    '-mgeneral-regs-only',
    '-U_FORTIFY_SOURCE',
  ] + cc.get_supported_arguments('-mstringop-strategy=libcall')
  agent_options = ['b_sanitize=none', 'b_coverage=false', 'b_lto=false']

  # Built apart, or the compiler would turn their loops into calls to themselves.
  agent_bytes = static_library(
    'agent-bytes',
    'bytes.c',
    c_args: source_args + agent_args + '-ffreestanding'
    + cc.get_supported_arguments('-fno-tree-loop-distribute-patterns'),
    override_options: agent_options,
  )
  agent_elf = executable(
    'agent.elf',
    ['../arch' / host_machine.cpu_family() / 'agent_entry.S'] +
    ['calls.c', 'fire.c', 'guard.c', 'mappings.c', 'request.c', 'threads.c', 'windows.c'] + probe_sources,
    c_args: source_args + agent_args,
    include_directories: includes,
    link_with: agent_bytes,
    link_args: [
      '-nostdlib',
      '-static-pie',
      '-fno-sanitize=all',
      '-Wl,--gc-sections,--build-id=none,-z,noexecstack',
      '-Wl,-T,' + meson.current_source_dir() / 'agent.ld',
    ],
    pie: true,
    link_depends: 'agent.ld',
    override_options: agent_options,
  )
  agent_binary_flags = ['-DHAS_AGENT']
  agent_binary = custom_target(
    output: 'agent.bin',
    input: agent_elf,
    command: [find_program('objcopy'), '-O', 'binary', '-j', '.text', '@INPUT@', '@OUTPUT@'],
  )
endif

sources += custom_target(
  output: 'embed.o',
  input: ['embed.S', agent_binary],
  command: [cc.cmd_array(), agent_binary_flags, '-c', '@INPUT0@', '-o', '@OUTPUT@'],
)
