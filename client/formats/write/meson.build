formats_write_deps = [formats_common_dep, codec_dep, dependency('libzip', version: '>=1.6')]

# A recording holds the schema of its items.
item_descriptors = custom_target(
  output: 'item_descriptors.pb',
  command: [
    protoc,
    '--include_imports',
    '--descriptor_set_out=@OUTPUT@',
    '--proto_path=' + meson.project_source_root() / 'proto',
    'axdsp/v1/service.proto',
  ],
  depend_files: schema_files,
)
item_descriptor_header = custom_target(
  input: item_descriptors,
  output: 'item_descriptors.h',
  command: [embed_descriptors, '@INPUT@', '@OUTPUT@'],
)

formats_write_lib = static_library(
  'ax_formats_write',
  item_descriptor_header,
  files(
    'archive.c',
    'brainvision_writer.c',
    'csv_writer.c',
    'event_table.c',
    'file_writer.c',
    'files.c',
    'mcap_writer.c',
    'npy_writer.c',
    'npz_writer.c',
    'sink.c',
  ),
  dependencies: formats_write_deps,
)
formats_write_dep = declare_dependency(link_with: formats_write_lib, dependencies: formats_write_deps)
