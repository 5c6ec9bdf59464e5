sources += files('allocate.c')
