public_headers = files(
  '../../include/dowse/builtin.h',
  '../../include/dowse/fault.h',
  '../../include/dowse/native.h',
  '../../include/dowse/value.h',
)
install_headers(public_headers, subdir: 'dowse')

sources += custom_target(
  output: 'kit.o',
  input: 'kit.S',
  depend_files: public_headers + files(
    '../agent/bytes.c',
    '../builtins/result.c',
    '../builtins/text.c',
    'kit.def',
    'kit/services.c',
  ),
  command: [cc.cmd_array(), '-Wa,-I' + meson.project_source_root(), '-c', '@INPUT@', '-o', '@OUTPUT@'],
)

# A module is built for BPF just as dowse's own built-ins are.
bpf_flags = configuration_data({'BPF_FLAGS': '"' + '", "'.join(bpf_args) + '"'})
configure_file(output: 'bpf_flags.h', configuration: bpf_flags)

sources += files('build.c', 'file.c', 'object.c', 'table.c')
