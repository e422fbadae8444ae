# nanopb's code for each file of the schema, included as "axdsp/v1/NAME.pb.h".
schema_names = ['array', 'calibration', 'pipeline', 'service', 'snapshot']

schema_files = []
foreach name : schema_names
  schema_files += files(name + '.proto')
endforeach

install_data(schema_files, install_dir: get_option('includedir') / 'axdsp/v1', install_tag: 'devel')

embed_descriptors = [find_program('python3'), files('../../codec/embed_descriptors.py')]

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
    # The plug-in runs on the system's Python, and must not see the packages of a build by pip.
    env: get_option('wheel') ? {'PYTHONPATH': ''} : {},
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
