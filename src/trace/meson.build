sources += files(
  'event.c',
  'trace.c',
)

subdir('ctf')
subdir('recorder')
