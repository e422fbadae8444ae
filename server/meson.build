server_include = include_directories('.')
server_sources = []
server_deps = []

subdir('grpc')
subdir('net')
subdir('observe')
