sources += files('disassemble.c', 'names.c', 'verify.c', 'verify_registers.c', 'verify_tables.c')
sources += files('compact.c', 'fetch.c', 'usage.c')
sources += files('reads/assembly.c', 'reads/epilogue.c', 'reads/journal.c', 'reads/survey.c')
probe_sources += files('execute.c', 'interpret.c', 'run.c')
sources += files(
  'optimise/dead.c',
  'optimise/draft.c',
  'optimise/fold.c',
  'optimise/optimise.c',
  'optimise/stage.c',
  'optimise/traits.c',
  'optimise/values.c',
)
