unit_tests += [['options', files('options.c')]]
unit_tests += [['number', files('number.c')]]
unit_tests += [['merge', files('merge.c')]]
