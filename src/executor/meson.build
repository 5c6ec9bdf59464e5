sources += files('delivery.c')
subdir('native')
subdir('bpf')
