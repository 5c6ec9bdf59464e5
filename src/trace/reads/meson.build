sources += files('programs.c', 'reads.c', 'signature_notes.c', 'type_notes.c')
