xxhash_library_dep = dependency('libxxhash')
host_deps = [processors_dep, codec_dep, sodium_dep, xxhash_library_dep, cc.find_library('dl', required: false)]
if cc.has_function('XXH3_64bits_dispatch', prefix: '#include <xxh_x86dispatch.h>', dependencies: xxhash_library_dep)
  host_deps += declare_dependency(compile_args: '-DAX_HAVE_XXHASH_DISPATCH')
endif

# Plug-ins link with nothing, so their pkg-config file names only the header's folder, and theirs.
plugin_dir = get_option('prefix') / get_option('libdir') / 'axdsp'
install_headers('../api/axdsp_stage.h')
import('pkgconfig').generate(
  name: 'axdsp-stage',
  description: 'The interface for plug-ins of axdsp',
  version: meson.project_version(),
  variables: 'plugindir=' + plugin_dir,
)

host_lib = static_library(
  'ax_host',
  files(
    'calibration_file.c',
    'host.c',
    'host_session.c',
    'plugin/callbacks.c',
    'plugin/declaration.c',
    'plugin/loader.c',
    'plugin/provenance.c',
    'plugin/stage_api.c',
    'reply_digest.c',
    'seal.c',
    'snapshot_decode.c',
    'snapshot_encode.c',
  ),
  c_args: '-DAX_PLUGIN_DIR="@0@"'.format(plugin_dir),
  dependencies: host_deps,
)
host_dep = declare_dependency(link_with: host_lib, dependencies: host_deps)
