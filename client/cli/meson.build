# In the order of --help. A command NAME is the ax_NAME_command of commands/NAME_command.c, with _ for each -.
commands = [
  'run',
  'check',
  'info',
  'processors',
  'demo',
  'watch',
  'bench',
  'sessions',
  'record',
  'replay',
  'health',
  'test-plugin',
  'keygen',
  'token',
  'completion',
  'help',
]

cli_sources = files(
  'common/connection_options.c',
  'common/console.c',
  'common/input_options.c',
  'common/pipeline_options.c',
  'main.c',
  'run/answers.c',
  'run/event_choice.c',
  'run/feed.c',
  'run/file_updates.c',
  'run/held_rows.c',
  'run/input_wiring.c',
  'run/journal.c',
  'run/outputs.c',
  'run/run.c',
  'run/saved_state.c',
  'run/streaming.c',
  'run/summary.c',
  'run/supply.c',
  'run/survey.c',
  'run/training.c',
  'trial/trial.c',
)
subdir('scope')
command_list = ''
foreach command : commands
  cli_sources += files('commands/@0@_command.c'.format(command.underscorify()))
  command_list += 'COMMAND(@0@)'.format(command.underscorify())
endforeach

cli_program = executable(
  'axdsp',
  cli_sources,
  c_args: '-DAX_COMMANDS=' + command_list,
  dependencies: [formats_read_dep, formats_plot_dep, axdsp_dep, auth_dep, usage_dep, nng_dep, sodium_dep, threads_dep],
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
  foreach command : commands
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
