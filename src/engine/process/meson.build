libraries += dependency('threads')
sources += files(
  'agent_setup.c',
  'arming.c',
  'listener.c',
  'engine.c',
  'forks.c',
  'handlers.c',
  'ledger.c',
  'ledger_undo.c',
  'points.c',
  'requests.c',
  'sites.c',
  'unwinding.c',
)
