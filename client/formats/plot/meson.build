formats_plot_deps = [formats_write_dep, dependency('zlib'), sodium_dep]
formats_plot_lib = static_library(
  'ax_formats_plot',
  files(
    'curve_plot.c',
    'curves.c',
    'lanes.c',
    'response_plot.c',
    'sketch.c',
    'streams.c',
    'svg.c',
  ),
  dependencies: formats_plot_deps,
)
formats_plot_dep = declare_dependency(link_with: formats_plot_lib, dependencies: formats_plot_deps)
