nanopb_dep = cc.find_library('protobuf-nanopb', has_headers: 'pb.h')
openssl_dep = dependency('openssl')

wire_lib = static_library(
  'ax_wire',
  schema_code,
  files(
    'chunk.c',
    'codec.c',
    'frame.c',
    'layout.c',
    'layout_table.c',
    'pipeline.c',
    'reader.c',
    'request.c',
    'response.c',
    'tls.c',
    'value.c',
    'writer.c',
  ),
  dependencies: [array_dep, nanopb_dep, openssl_dep],
)
wire_dep = declare_dependency(
  link_with: wire_lib,
  sources: schema_headers,
  dependencies: [array_dep, nanopb_dep, openssl_dep],
)
