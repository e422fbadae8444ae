server_include = include_directories('.')
server_sources = []
server_deps = []

subdir('net')
subdir('observe')
