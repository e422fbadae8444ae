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
sodium_dep = dependency('libsodium', version: '>=1.0.18')

# nng has no pkg-config file, and its release 2 has another interface.
nng_dep = cc.find_library('nng', has_headers: 'nng/nng.h')
nng_version = '@0@.@1@'.format(
  cc.get_define('NNG_MAJOR_VERSION', prefix: '#include <nng/nng.h>'),
  cc.get_define('NNG_MINOR_VERSION', prefix: '#include <nng/nng.h>'),
)
if not nng_version.version_compare('>=1.5') or not nng_version.version_compare('<2')
  error('axdsp needs nng 1.5 or a later 1.x, but found', nng_version)
endif

# From 0.4.8 on, nanopb's headers have a folder of their own, though its generated code includes <pb.h>.
nanopb_arguments = []
foreach prefix : [get_option('prefix'), '/usr/local', meson.get_external_property('sys_root', '') + '/usr']
  if not cc.has_header('pb.h', args: nanopb_arguments)
    nanopb_arguments = ['-idirafter' + prefix / 'include/nanopb']
  endif
endforeach
if not cc.has_header_symbol('pb.h', 'pb_msgdesc_t', args: nanopb_arguments)
  error('axdsp needs the headers of nanopb 0.4 (libnanopb-dev)')
endif
add_project_arguments(nanopb_arguments, language: 'c')
nanopb_dep = cc.find_library('protobuf-nanopb')

protoc = [find_program('protoc', version: '>=3.12')]
if run_command(protoc, '--version', check: true).stdout().split()[-1].version_compare('<3.15')
  protoc += '--experimental_allow_proto3_optional'
endif

subdir('proto')
subdir('processors')
subdir('server')
subdir('client')
if get_option('wheel') or not (get_option('tests').disabled() or meson.is_cross_build())
  subdir('client/python/native')
endif
if not get_option('tests').disabled()
  subdir('tests')
endif
