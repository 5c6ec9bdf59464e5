sources += files('engine.c', 'needs.c', 'player.c', 'replay.c', 'threads.c')
sources += files('firings.c', 'own_firings.c', 'recall.c', 'texts.c')
