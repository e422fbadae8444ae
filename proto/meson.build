proto_include = include_directories('.')
xxhash_dep = dependency('libxxhash').partial_dependency(compile_args: true, includes: true)

array_lib = static_library(
  'ax_array',
  files(
    'array/chunk.c',
    'array/coords.c',
    'array/dtype.c',
    'array/explain.c',
    'array/frozen_coords.c',
    'array/hash.c',
    'array/layout.c',
    'array/layout_freeze.c',
    'array/matching.c',
    'array/simd.c',
    'array/value.c',
    'base/arena.c',
    'base/budget.c',
    'base/byte_queue.c',
    'base/machine.c',
    'base/status.c',
    'base/text.c',
    'base/transaction.c',
  ),
  dependencies: [math_dep, xxhash_dep],
)
array_dep = declare_dependency(
  link_with: array_lib,
  include_directories: proto_include,
  dependencies: [math_dep, xxhash_dep],
)

subdir('axdsp/v1')
subdir('codec')
subdir('link')
subdir('auth')
subdir('usage')
