proto_include = include_directories('.')
xxhash_dep = dependency('libxxhash')

array_lib = static_library(
  'ax_array',
  files(
    'base/arena.c',
    'base/budget.c',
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

subdir('wire')
