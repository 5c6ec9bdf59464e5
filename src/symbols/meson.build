sources += files(
  'clones.c',
  'debug_file.c',
  'debuginfod.c',
  'demangle.c',
  'elf_file.c',
  'frame_rows.c',
  'frames.c',
  'imports.c',
  'kallsyms.c',
  'process.c',
  'reader.c',
  'search.c',
  'space.c',
  'symbols.c',
  'symtab.c',
  'unwind_table.c',
)
libraries += [dependency('libelf'), cc.find_library('iberty')]
