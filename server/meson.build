server_include = include_directories('.')
server_sources = files(
  'access/caller.c',
  'access/keyring.c',
  'access/subjects.c',
  'calls/calls.c',
  'calls/change.c',
  'calls/describe.c',
  'calls/open.c',
  'calls/session.c',
  'config.c',
  'dispatch.c',
  'dispatcher.c',
  'flags.c',
  'session/activity.c',
  'session/cost.c',
  'session/replies.c',
  'session/session.c',
  'session/table.c',
  'session/uploads.c',
  'work/arenas.c',
  'work/machine.c',
  'work/priority.c',
  'work/workers.c',
)
server_deps = [host_dep, link_dep, auth_dep, threads_dep]

subdir('grpc')
subdir('net')
subdir('observe')

# All but main, so that tests and fuzzers can link any part.
server_lib = static_library('ax_server', server_sources, dependencies: server_deps)
server_dep = declare_dependency(
  link_with: server_lib,
  include_directories: server_include,
  dependencies: server_deps,
)
server_program = executable('axdsp-server', 'main.c', dependencies: server_dep, install: true)

if meson.can_run_host_binaries()
  custom_target(
    'axdsp-server.1',
    output: 'axdsp-server.1',
    command: executable('write-manual', 'manual.c', 'flags.c', dependencies: server_deps),
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endif
