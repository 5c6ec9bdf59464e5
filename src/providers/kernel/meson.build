sources += files(
  'everywhere.c',
  'facts.c',
  'kernel.c',
  'offer.c',
  'prototype.c',
  'rule.c',
  'topology.c',
  'tracefs.c',
  'tracepoint.c',
)
call_lists = {'system_calls.h': 'sys/syscall.h'}
if host_machine.cpu_family() == 'x86_64'
  call_lists += {'system_calls_32.h': 'asm/unistd_32.h'}
endif
foreach list, header : call_lists
  sources += custom_target(
    output: list,
    command: [files('list-system-calls'), header, cc.cmd_array()],
    capture: true,
  )
endforeach
libraries += dependency('libtraceevent', include_type: 'system')
