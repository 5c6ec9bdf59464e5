# Any build of the tests compiles these, so that they keep up; scripts/fuzz also links them.
fuzz_targets = {
  'compiler': files('compiler.c'),
  'ctf2': files('ctf2.c', 'folder.c'),
  'recording': files('recording.c', 'folder.c'),
  'tsdl': files('tsdl.c', 'folder.c'),
  'verifier': files('verifier.c') + random_programs,
}

foreach name, target_sources : fuzz_targets
  if get_option('fuzz')
    executable(
      'fuzz_' + name,
      target_sources,
      dependencies: core,
      link_args: '-fsanitize=fuzzer',
    )
  else
    static_library('fuzz_' + name, target_sources, dependencies: core)
  endif
endforeach
