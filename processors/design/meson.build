processor_sources += files(
  'iir.c',
  'response.c',
  'window.c',
)
