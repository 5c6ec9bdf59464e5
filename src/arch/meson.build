if host_machine.cpu_family() == 'x86_64'
  subdir('x86_64')
  sources += files('x86_64/debuginfo/abi.c')
  sources += files('x86_64/patch/operands.c', 'x86_64/patch/prologue.c', 'x86_64/patch/thread_block.c')
else
  sources += files(
    'unsupported/abi.c',
    'unsupported/jit.c',
    'unsupported/module.c',
    'unsupported/patch.c',
    'unsupported/target.c',
    'unsupported/usdt.c',
  )
endif
