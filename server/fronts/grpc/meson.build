nghttp2_dep = dependency('libnghttp2', version: '>=1.43')
if cc.has_header_symbol('nghttp2/nghttp2.h', 'nghttp2_option_set_stream_reset_rate_limit', dependencies: nghttp2_dep)
  server_deps += declare_dependency(compile_args: '-DAX_HAVE_RESET_RATE_LIMIT')
endif
server_deps += [nghttp2_dep, sodium_dep, nanopb_dep]

# Reflection serves the schema with its comments. Each standard file goes by its usual name.
schema_root = meson.project_source_root() / 'proto'
schema_files = files('health.proto')
schema_arguments = [
  '--proto_path=' + schema_root,
  'axdsp/v1/service.proto',
  '--proto_path=grpc/health/v1/health.proto=' + meson.current_source_dir() / 'health.proto',
  'grpc/health/v1/health.proto',
]
foreach name : schema_names
  schema_files += files(schema_root / 'axdsp/v1' / name + '.proto')
endforeach
foreach version : ['v1', 'v1alpha']
  made = 'reflection_@0@.proto'.format(version)
  name = 'grpc/reflection' / version / 'reflection.proto'
  schema_files += configure_file(input: 'reflection.proto.in', output: made, configuration: {'VERSION': version})
  schema_arguments += ['--proto_path=@0@=@1@'.format(name, meson.current_build_dir() / made), name]
endforeach

descriptors = custom_target(
  output: 'descriptors.pb',
  command: [
    protoc,
    '--include_imports',
    '--include_source_info',
    '--descriptor_set_out=@OUTPUT@',
    schema_arguments,
  ],
  depend_files: schema_files,
)
server_sources += custom_target(
  input: descriptors,
  output: 'descriptors.h',
  command: [embed_descriptors, '@INPUT@', '@OUTPUT@'],
)
server_sources += files(
  'flood.c',
  'grpc.c',
  'grpc_call.c',
  'grpc_health.c',
  'metadata.c',
  'methods.c',
  'protobuf.c',
  'reflection.c',
)
