sources += files(
  'reader.c',
  'reader_class.c',
)
