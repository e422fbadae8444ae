rig_dep = declare_dependency(
  link_whole: static_library(
    'rig',
    files('support/allocations.c', 'support/made_up.c', 'support/rig.c'),
    dependencies: [cmocka_dep, processors_dep],
  ),
  link_args: '-Wl,--wrap=malloc',
  include_directories: '.',
  dependencies: [cmocka_dep, processors_dep],
)

thread_pool_dep = declare_dependency(
  link_with: client_objects,
  include_directories: client_lib_include,
  dependencies: threads_dep,
)

# test_NAME.c is a CMocka program; its value here is what it links.
unit_tests = {
  'engine': rig_dep,
  'hash': [rig_dep, declare_dependency(link_args: '-Wl,--wrap=ax_coords_fingerprint')],
  'pipeline_text': rig_dep,
  'registry': [rig_dep, thread_pool_dep],
  'state': rig_dep,
  'auth': auth_dep,
  'budget': array_dep,
  'codec': [codec_dep, xxhash_library_dep],
  'machine': array_dep,
}

# These compare our kernels with other libraries, where those are installed.
foreach name, library : {'fft': 'fftw3', 'matrix': 'openblas'}
  oracle_dep = dependency(library, required: false)
  if oracle_dep.found()
    unit_tests += {name: [oracle_dep, processors_dep]}
  endif
endforeach

unit_programs = []
foreach name, dependencies : unit_tests
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [cmocka_dep, dependencies])
  test(name, program, protocol: 'tap', env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'}, timeout: 900)
  unit_programs += program
endforeach
alias_target('unit-tests', unit_programs)
