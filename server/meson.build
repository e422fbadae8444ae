server_include = include_directories('.')
server_sources = files(
  'fronts/admin/admin.c',
  'fronts/admin/status_page.c',
  'fronts/nng/rep.c',
  'net/conversation.c',
  'net/lane.c',
  'net/lane_places.c',
  'net/lane_socket.c',
  'net/link.c',
  'net/links.c',
  'net/listener.c',
  'net/network.c',
  'net/stream_link.c',
  'platform/arenas.c',
  'platform/event_log.c',
  'platform/flags.c',
  'platform/metrics.c',
  'platform/page.c',
  'platform/priority.c',
  'platform/process_metrics.c',
  'platform/realtime.c',
  'platform/workers.c',
  'service/activity.c',
  'service/allowance.c',
  'service/audience.c',
  'service/caller.c',
  'service/calls.c',
  'service/cost.c',
  'service/directory.c',
  'service/dispatch.c',
  'service/keyring.c',
  'service/mailbox.c',
  'service/profile.c',
  'service/publisher.c',
  'service/replies.c',
  'service/serve_change.c',
  'service/serve_open.c',
  'service/serve_question.c',
  'service/serve_session.c',
  'service/serve_watch.c',
  'service/served_session.c',
  'service/server_request.c',
  'service/service.c',
  'service/session_table.c',
  'service/subjects.c',
  'service/subscription.c',
  'service/uploads.c',
  'service/viewer.c',
)
server_deps = [host_dep, link_dep, auth_dep, usage_dep, nng_dep, threads_dep]

subdir('fronts/grpc')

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
    command: executable('write-manual', 'platform/write_manual.c', 'platform/flags.c', 'platform/realtime.c', dependencies: server_deps),
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endif
