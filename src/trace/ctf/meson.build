libraries += dependency('json-c')
sources += files(
  'decoder.c',
  'folder.c',
  'index.c',
  'json.c',
  'json_fields.c',
  'layout.c',
  'link.c',
  'metadata_file.c',
  'model.c',
  'packets.c',
  'stream.c',
  'tsdl.c',
  'tsdl_roles.c',
  'tsdl_tokens.c',
  'tsdl_types.c',
)
