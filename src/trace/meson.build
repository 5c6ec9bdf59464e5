sources += files(
  'event.c',
  'foreign.c',
  'long_strings.c',
  'open.c',
  'shape.c',
  'trace.c',
  'window.c',
)

subdir('ctf')
subdir('ftrace')
subdir('reads')
subdir('recorder')
subdir('recording')
