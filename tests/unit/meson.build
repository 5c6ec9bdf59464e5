cmocka = dependency('cmocka')

# Each folder's meson.build adds [name, sources] rows; a row becomes the program test_NAME.
unit_tests = []
foreach folder : ['base', 'runtime', 'builtins', 'types', 'dif', 'jit', 'bpf', 'symbols', 'target', 'patch', 'providers', 'lang', 'trace', 'engine', 'output']
  subdir(folder)
endforeach

foreach row : unit_tests
  executable('test_' + row[0], row[1], dependencies: [core, cmocka, dependency('libdw')])
endforeach
