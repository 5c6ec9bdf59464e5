probe_sources += files('buckets.c')
probe_sources += files(
  'context.c',
  'dynamic.c',
  'key.c',
  'memory.c',
  'memory_map.c',
  'patience.c',
  'pool.c',
  'record.c',
  'ring.c',
  'speculation.c',
  'stack.c',
  'table.c',
  'window.c',
)
