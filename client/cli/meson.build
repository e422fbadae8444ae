cli_program = executable(
  'axdsp',
  files(
    'admin_probe.c',
    'bench.c',
    'check.c',
    'console.c',
    'demo.c',
    'health.c',
    'keys.c',
    'main.c',
    'options.c',
    'processors.c',
    'run/answers.c',
    'run/feed.c',
    'run/journal.c',
    'run/run.c',
    'run/state.c',
    'run/stream.c',
    'usage/arguments.c',
    'usage/completion.c',
    'usage/help.c',
  ),
  dependencies: [formats_read_dep, formats_plot_dep, axdsp_dep, auth_dep, sodium_dep, dependency('jansson')],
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
