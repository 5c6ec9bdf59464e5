unit_tests += [['builtin_reference', files('reference.c')]]
unit_tests += [['builtins_against_libc', files('against_libc.c')]]
unit_tests += [['reals', files('reals.c')]]
