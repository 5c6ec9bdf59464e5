libraries += dependency('threads')
sources += files(
  'agent_setup.c',
  'arming.c',
  'listener.c',
  'direct_reads.c',
  'engine.c',
  'forks.c',
  'guards.c',
  'handlers.c',
  'ledger.c',
  'ledger_undo.c',
  'plans.c',
  'points.c',
  'requests.c',
  'sites.c',
  'unwinding.c',
)
