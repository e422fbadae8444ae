link_deps = [array_dep, dependency('openssl', version: '>=3')]
link_lib = static_library('ax_link', files('frame.c', 'spin.c', 'tls.c', 'url.c'), dependencies: link_deps)
link_dep = declare_dependency(link_with: link_lib, dependencies: link_deps)
