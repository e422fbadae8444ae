processors_include = include_directories('.')
processor_sources = []
families = {}

subdir('numerics/kernels')
subdir('numerics/design')
subdir('support')
subdir('engine')

registry = []
foreach family : [
  'filter',
  'spatial',
  'spectral',
  'shape',
  'scale',
  'event',
  'math',
  'combine',
  'epoch',
  'probe',
  'formula',
]
  subdir('stages' / family)
  foreach name : families[family]
    processor_sources += files('stages' / family / name + '.c')
    registry += 'apply(@0@, @1@)'.format(family, name)
  endforeach
endforeach

processor_sources += files('host/registry.c')
processor_sources += configure_file(
  output: 'processor_list.h',
  configuration: {'AX_EACH_PROCESSOR(apply)': ' '.join(registry)},
)

processors_lib = static_library(
  'ax_processors',
  processor_sources,
  link_whole: kernel_libs,
  dependencies: [array_dep, dependency('libpcre2-8', version: '>=10.30')],
)
processors_dep = declare_dependency(
  link_with: processors_lib,
  include_directories: processors_include,
  dependencies: array_dep,
)

subdir('host')
subdir('plugins/onnx')
