client_include = include_directories('include')
client_dependencies = [codec_dep, link_dep, sodium_dep, threads_dep, cc.find_library('dl', required: false)]

client_objects = static_library(
  'ax_client',
  files(
    'lib/address.c',
    'lib/array.c',
    'lib/channel.c',
    'lib/checkpoint.c',
    'lib/client.c',
    'lib/connection.c',
    'lib/convert.c',
    'lib/deadline.c',
    'lib/private_server.c',
    'lib/queries.c',
    'lib/recovery.c',
    'lib/request_log.c',
    'lib/session.c',
    'lib/snapshot.c',
    'lib/stream.c',
  ),
  c_args: [
    '-DAX_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
    # Public structs are cast to the internal ones that are laid out alike.
    '-fno-strict-aliasing',
  ],
  include_directories: client_include,
  dependencies: client_dependencies,
)

exports = meson.current_source_dir() / 'lib/exports.map'
libaxdsp = shared_library(
  'axdsp',
  link_whole: client_objects,
  link_args: '-Wl,--version-script=' + exports,
  link_depends: exports,
  dependencies: client_dependencies,
  version: meson.project_version(),
  soversion: '0',
  install: true,
)
install_headers('include/axdsp.h')
import('pkgconfig').generate(
  name: 'axdsp',
  description: 'Client of the axdsp signal-processing service',
  version: meson.project_version(),
  libraries: ['-L${libdir}', '-laxdsp'],
)

axdsp_dep = declare_dependency(link_with: libaxdsp, include_directories: client_include)

subdir('formats')
subdir('cli')
subdir('examples')
