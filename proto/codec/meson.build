codec_lib = static_library(
  'ax_codec',
  schema_code,
  files(
    'chunk_codec.c',
    'codec.c',
    'field_reader.c',
    'field_writer.c',
    'item_codec.c',
    'layout_codec.c',
    'layout_table.c',
    'pipeline_codec.c',
    'request_codec.c',
    'response_codec.c',
    'value_codec.c',
    'watch_codec.c',
    'wire_walk.c',
  ),
  dependencies: [array_dep, nanopb_dep],
)
codec_dep = declare_dependency(link_with: codec_lib, sources: schema_headers, dependencies: [array_dep, nanopb_dep])
