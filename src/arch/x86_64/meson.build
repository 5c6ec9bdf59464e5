libraries += cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')
sources += files(
  'jit/aggregate.c',
  'jit/arithmetic.c',
  'jit/assembler.c',
  'jit/clause.c',
  'jit/elements.c',
  'jit/handler.c',
  'jit/keys.c',
  'jit/load.c',
  'jit/pairing.c',
  'jit/record.c',
  'jit/storage.c',
  'jit/translator.c',
)
sources += files(
  'module/inspect.c',
  'module/link.c',
)
sources += files(
  'patch/arrivals.c',
  'patch/call_number.c',
  'patch/callers.c',
  'patch/capture.c',
  'patch/crowd.c',
  'patch/emit.c',
  'patch/errno_place.c',
  'patch/exits.c',
  'patch/flags.c',
  'patch/indirect.c',
  'patch/instruction.c',
  'patch/layout.c',
  'patch/plain_entry.c',
  'patch/plan.c',
  'patch/references.c',
  'patch/reuse.c',
  'patch/routine.c',
  'patch/scan.c',
  'patch/system_calls.c',
)
sources += files(
  'target/completion.c',
  'target/injection.c',
  'target/loader.c',
  'target/map.c',
  'target/resume.c',
  'target/watch.c',
)
