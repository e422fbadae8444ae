# The readers call nothing of libaxdsp, so that the fuzzer can link them alone.
formats_read_deps = [formats_common_dep, dependency('sndfile')]
formats_read_lib = static_library(
  'ax_formats_read',
  files(
    'brainvision_reader.c',
    'cells.c',
    'choose.c',
    'columns.c',
    'container.c',
    'dialect.c',
    'edf.c',
    'lines.c',
    'npy_reader.c',
    'packed_samples.c',
    'preamble.c',
    'recording.c',
    'shape.c',
    'source.c',
    'table_clock.c',
    'text_table.c',
    'trigger_table.c',
    'wav.c',
    'wfdb.c',
    'whole.c',
  ),
  dependencies: formats_read_deps,
)
formats_read_dep = declare_dependency(link_with: formats_read_lib, dependencies: formats_read_deps)
