xxhash_library_dep = dependency('libxxhash')
host_deps = [processors_dep, codec_dep, sodium_dep, xxhash_library_dep]
if cc.has_function('XXH3_64bits_dispatch', prefix: '#include <xxh_x86dispatch.h>', dependencies: xxhash_library_dep)
  host_deps += declare_dependency(compile_args: '-DAX_HAVE_XXHASH_DISPATCH')
endif

host_lib = static_library(
  'ax_host',
  files(
    'calibration_file.c',
    'host.c',
    'host_session.c',
    'seal.c',
    'snapshot_decode.c',
    'snapshot_encode.c',
  ),
  dependencies: host_deps,
)
host_dep = declare_dependency(link_with: host_lib, dependencies: host_deps)
