auth_deps = [array_dep, sodium_dep, dependency('jansson', version: '>=2.13')]
auth_lib = static_library('ax_auth', files('claims.c', 'keys.c', 'paseto.c'), dependencies: auth_deps)
auth_dep = declare_dependency(link_with: auth_lib, dependencies: auth_deps)
