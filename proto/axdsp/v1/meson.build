# nanopb's code for each file of the schema, included as "axdsp/v1/NAME.pb.h".
schema_names = ['array', 'calibration', 'pipeline', 'service', 'snapshot']

schema_files = []
foreach name : schema_names
  schema_files += files(name + '.proto')
endforeach

nanopb_plugin = find_program('protoc-gen-nanopb')
nanopb_options = meson.project_source_root() / 'proto/codec/nanopb.options'

schema_code = []
schema_headers = []
foreach name : schema_names
  generated = custom_target(
    name + '.pb',
    input: name + '.proto',
    output: [name + '.pb.c', name + '.pb.h'],
    depend_files: [schema_files, nanopb_options],
    command: [
      protoc,
      '--plugin=protoc-gen-nanopb=' + nanopb_plugin.full_path(),
      '--proto_path=' + meson.project_source_root() / 'proto',
      '--nanopb_opt=--quiet',
      '--nanopb_opt=--options-file=' + nanopb_options,
      '--nanopb_out=' + meson.project_build_root() / 'proto',
      'axdsp/v1' / name + '.proto',
    ],
  )
  schema_code += generated
  schema_headers += generated[1]
endforeach
