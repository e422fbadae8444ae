processor_sources += files(
  'window.c',
)
