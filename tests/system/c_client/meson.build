# The programs that the tests in this folder drive.
executable('recode', 'recode.c', dependencies: codec_dep)
executable('stream', 'stream.c', 'scenario.c', 'digest.c', dependencies: axdsp_dep)
executable('hostile', 'hostile.c', 'digest.c', dependencies: axdsp_dep)
executable(
  'allocations',
  'allocations.c',
  'scenario.c',
  'digest.c',
  include_directories: client_include,
  link_with: client_objects,
  link_args: ['-Wl,--wrap=malloc', '-Wl,--wrap=free', '-Wl,--wrap=socket'],
)
if cmocka_dep.found()
  executable('calls', 'calls.c', dependencies: [axdsp_dep, cmocka_dep, math_dep, threads_dep])
endif
