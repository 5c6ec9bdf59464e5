libraries += dependency('threads')
sources += files(
  'engine.c',
  'hooks/arming.c',
  'hooks/guards.c',
  'hooks/handlers.c',
  'hooks/plans.c',
  'hooks/points.c',
  'hooks/sites.c',
  'ledger/ledger.c',
  'ledger/ledger_undo.c',
  'requests/forks.c',
  'requests/listener.c',
  'requests/requests.c',
  'setup/agent_setup.c',
  'setup/direct_reads.c',
  'setup/unwinding.c',
)
