formats_write_deps = [formats_common_dep, dependency('libzip', version: '>=1.6')]
formats_write_lib = static_library(
  'ax_formats_write',
  files(
    'archive.c',
    'brainvision_writer.c',
    'csv_writer.c',
    'event_table.c',
    'file_writer.c',
    'files.c',
    'npy_writer.c',
    'npz_writer.c',
    'sink.c',
  ),
  dependencies: formats_write_deps,
)
formats_write_dep = declare_dependency(link_with: formats_write_lib, dependencies: formats_write_deps)
