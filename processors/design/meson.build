processor_sources += files(
  'fir.c',
  'iir.c',
  'response.c',
  'shaped_window.c',
  'window.c',
)
