libraries += dependency('libtracecmd', include_type: 'system')
sources += files(
  'classes.c',
  'file.c',
)
