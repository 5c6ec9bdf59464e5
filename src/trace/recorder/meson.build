sources += files(
  'checksum.c',
  'metadata.c',
  'recorder.c',
  'stream.c',
  'tracepoints.c',
)
sources += files('../../providers/events/pointers.c')
