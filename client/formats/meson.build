# Files in and out. Headers are included as "formats/FOLDER/NAME.h".
formats_base_dep = declare_dependency(
  include_directories: include_directories('..'),
  dependencies: [array_dep, axdsp_dep.partial_dependency(includes: true)],
)

subdir('common')
subdir('read')
subdir('write')
subdir('plot')
