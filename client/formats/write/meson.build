formats_write_deps = [formats_common_dep, dependency('zlib')]
formats_write_lib = static_library(
  'ax_formats_write',
  files(
    'csv_writer.c',
    'file_writer.c',
    'files.c',
    'npy_writer.c',
    'npz_writer.c',
    'sink.c',
  ),
  dependencies: formats_write_deps,
)
formats_write_dep = declare_dependency(link_with: formats_write_lib, dependencies: formats_write_deps)
