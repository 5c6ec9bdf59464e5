sources += files(
  'collect.c',
  'drain.c',
  'exchange.c',
  'load.c',
  'machine.c',
  'maps.c',
  'offsets.c',
  'services.c',
  'unwinding.c',
)
