project(
  'axdsp',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=release', 'optimization=2'],
)

cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DAX_VERSION="@0@"'.format(meson.project_version()),
  # Multiply-adds are fused only where the source says so; otherwise results would follow the compiler.
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fvisibility=hidden',
  '-Wshadow',
  '-Wvla',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wformat=2',
  '-Wno-missing-field-initializers',
  language: 'c',
)

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all', '-g1', language: 'c')
endif

math_dep = cc.find_library('m', required: false)
threads_dep = dependency('threads')
sodium_dep = dependency('libsodium')

subdir('proto')
subdir('processors')
subdir('server')
subdir('client')
if not get_option('tests').disabled()
  subdir('tests')
endif
