server_sources += files(
  'admin.c',
  'connection.c',
  'conversation.c',
  'link.c',
  'listener.c',
  'network.c',
  'rep.c',
)
server_deps += cc.find_library('nng', has_headers: ['nng/nng.h'])
