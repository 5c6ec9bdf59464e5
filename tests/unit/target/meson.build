unit_tests += [['hold', files('test_hold.c', 'victim.c')]]
unit_tests += [['mapping', files('test_mapping.c', 'victim.c')]]
unit_tests += [['spawn', files('test_spawn.c', 'victim.c')]]
