sources += files(
  'arming.c',
  'procfs/gaps.c',
  'procfs/procfs.c',
  'procfs/unreadable.c',
  'ptrace/denial.c',
  'ptrace/hold.c',
  'ptrace/seccomp.c',
  'ptrace/spawn.c',
  'ptrace/tracee.c',
  'target.c',
  'tree.c',
)
