if host_machine.cpu_family() == 'x86_64'
  subdir('x86_64')
else
  sources += files(
    'unsupported/jit.c',
    'unsupported/module.c',
    'unsupported/patch.c',
    'unsupported/target.c',
  )
endif
