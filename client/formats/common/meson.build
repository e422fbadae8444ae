formats_common_deps = [formats_base_dep, dependency('jansson'), threads_dep]
formats_common_lib = static_library(
  'ax_formats_common',
  files(
    'decoding.c',
    'epoch.c',
    'errand.c',
    'json_values.c',
    'measure.c',
    'system.c',
    'table_view.c',
    'time_grid.c',
    'units.c',
  ),
  dependencies: formats_common_deps,
)
formats_common_dep = declare_dependency(link_with: formats_common_lib, dependencies: formats_common_deps)
