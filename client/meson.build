client_include = include_directories('include')
client_lib_include = include_directories('lib')
client_dependencies = [host_dep, codec_dep, link_dep, sodium_dep, threads_dep, cc.find_library('dl', required: false)]

client_objects = static_library(
  'ax_client',
  files(
    'lib/api/arrays.c',
    'lib/api/client_calls.c',
    'lib/api/importer.c',
    'lib/api/names.c',
    'lib/api/session_calls.c',
    'lib/api/strides.c',
    'lib/api/watch_calls.c',
    'lib/common/exporter.c',
    'lib/common/forks.c',
    'lib/common/layout_handle.c',
    'lib/common/result.c',
    'lib/embedded/admission.c',
    'lib/embedded/embedded_client.c',
    'lib/embedded/embedded_host.c',
    'lib/embedded/embedded_session.c',
    'lib/embedded/session_store.c',
    'lib/embedded/thread_pool.c',
    'lib/remote/abilities.c',
    'lib/remote/attempts.c',
    'lib/remote/channel.c',
    'lib/remote/checkpoint.c',
    'lib/remote/connection.c',
    'lib/remote/deadline.c',
    'lib/remote/dial.c',
    'lib/remote/following.c',
    'lib/remote/pipelining.c',
    'lib/remote/private_server.c',
    'lib/remote/recovery.c',
    'lib/remote/remote_client.c',
    'lib/remote/remote_session.c',
    'lib/remote/replicas.c',
    'lib/remote/request_log.c',
    'lib/remote/session_state.c',
    'lib/remote/snapshot_transfer.c',
  ),
  c_args: '-DAX_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
  include_directories: [client_include, client_lib_include],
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

# A wheel has no place for a shared library, so its command line holds the library.
axdsp_dep = declare_dependency(
  link_with: get_option('wheel') ? client_objects : libaxdsp,
  include_directories: client_include,
)

subdir('formats')
subdir('cli')
subdir('examples')
