unit_tests += [
  ['recorder', files('recorder.c')],
]
