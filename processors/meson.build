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
  'learn',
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

# The reference LAPACK, by its own paths: -llapack may be OpenBLAS, whose results depend on the CPU.
lapack_archives = get_option('lapack')
if lapack_archives.length() == 0
  folder = meson.get_external_property('sys_root', '') + '/usr/lib/@0@-linux-gnu'.format(host_machine.cpu_family())
  lapack_archives = [folder / 'lapack/liblapack.a', folder / 'blas/libblas.a']
endif
lapack_deps = []
foreach archive : lapack_archives
  fs = import('fs')
  if not fs.is_file(archive)
    error('axdsp needs', archive, '(liblapack-dev and libblas-dev); or name the archives with -Dlapack')
  endif
  lapack_deps += cc.find_library(fs.stem(archive).substring(3), dirs: fs.parent(archive), static: true)
endforeach

processors_lib = static_library(
  'ax_processors',
  processor_sources,
  link_whole: kernel_libs,
  dependencies: [array_dep, dependency('libpcre2-8', version: '>=10.30'), lapack_deps],
)
processors_dep = declare_dependency(
  link_with: processors_lib,
  include_directories: processors_include,
  dependencies: array_dep,
)

subdir('host')
subdir('plugins/onnx')
