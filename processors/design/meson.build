processor_sources += files(
  'fir.c',
  'iir.c',
  'minimum_phase.c',
  'remez.c',
  'response.c',
  'shaped_window.c',
  'wavelet.c',
  'window.c',
)
