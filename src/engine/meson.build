sources += files('engine.c', 'matcher.c', 'ticks.c')
subdir('process')
subdir('replay')
subdir('kernel')
