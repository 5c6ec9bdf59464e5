sources += files(
  'checksum.c',
  'metadata.c',
  'recorder.c',
  'stream.c',
  'tracepoints.c',
)
