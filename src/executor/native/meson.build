sources += files('clock.c', 'collect.c', 'drain.c', 'identity.c', 'image.c', 'layout.c', 'machine.c', 'sweep.c')
