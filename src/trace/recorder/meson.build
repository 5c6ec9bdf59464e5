sources += files(
  'checksum.c',
  'folder.c',
  'metadata.c',
  'note.c',
  'recorder.c',
  'stream.c',
  'tracepoints.c',
)
