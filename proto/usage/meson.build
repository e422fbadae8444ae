usage_lib = static_library('ax_usage', files('arguments.c', 'explanation.c'), dependencies: array_dep)
usage_dep = declare_dependency(link_with: usage_lib, dependencies: array_dep)
