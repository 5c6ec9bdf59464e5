sources += files(
  'event.c',
  'foreign.c',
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
