cli_include = include_directories('.')

# The readers need no server, so that the fuzzer can link them alone.
cli_read_deps = [array_dep, dependency('sndfile'), axdsp_dep.partial_dependency(includes: true)]
cli_read_lib = static_library(
  'ax_cli_read',
  files(
    'measure.c',
    'read/brainvision.c',
    'read/cells.c',
    'read/choose.c',
    'read/clock.c',
    'read/columns.c',
    'read/container.c',
    'read/dialect.c',
    'read/edf.c',
    'read/lines.c',
    'read/npy.c',
    'read/packed.c',
    'read/preamble.c',
    'read/reader.c',
    'read/shape.c',
    'read/source.c',
    'read/table.c',
    'read/triggers.c',
    'read/wav.c',
    'read/wfdb.c',
    'read/whole.c',
    'system.c',
  ),
  dependencies: cli_read_deps,
)
cli_read_dep = declare_dependency(
  link_with: cli_read_lib,
  include_directories: cli_include,
  dependencies: cli_read_deps,
)

cli_program = executable(
  'axdsp',
  files(
    'admin_probe.c',
    'bench.c',
    'check.c',
    'console.c',
    'demo.c',
    'epoch.c',
    'health.c',
    'keys.c',
    'main.c',
    'options.c',
    'plot/response.c',
    'plot/sketch.c',
    'plot/streams.c',
    'plot/svg.c',
    'processors.c',
    'rows.c',
    'run/answers.c',
    'run/feed.c',
    'run/journal.c',
    'run/run.c',
    'run/state.c',
    'run/stream.c',
    'usage/arguments.c',
    'usage/completion.c',
    'usage/help.c',
    'write/csv.c',
    'write/files.c',
    'write/npy.c',
    'write/npz.c',
    'write/sink.c',
    'write/writer.c',
  ),
  dependencies: [cli_read_dep, axdsp_dep, auth_dep, sodium_dep, dependency('jansson'), dependency('zlib')],
  install: true,
  install_rpath: get_option('prefix') / get_option('libdir'),
)

# The program writes its own manual pages and completion scripts, which a cross build therefore lacks.
if meson.can_run_host_binaries()
  man_dir = get_option('mandir') / 'man1'
  data_dir = get_option('datadir')
  generated = {
    'axdsp.1': [man_dir, ['help', '--man']],
    'axdsp.bash': [data_dir / 'bash-completion/completions', ['completion', 'bash']],
    '_axdsp': [data_dir / 'zsh/site-functions', ['completion', 'zsh']],
    'axdsp.fish': [data_dir / 'fish/vendor_completions.d', ['completion', 'fish']],
  }
  foreach command : ['run', 'check', 'processors', 'demo', 'bench', 'health', 'keygen', 'token', 'completion', 'help']
    generated += {'axdsp-@0@.1'.format(command): [man_dir, ['help', '--man', command]]}
  endforeach
  foreach name, recipe : generated
    custom_target(
      name,
      output: name,
      command: [cli_program, recipe[1]],
      capture: true,
      install: true,
      install_dir: recipe[0],
    )
  endforeach
endif
