processor_sources += files(
  'fir_design.c',
  'frequency_response.c',
  'iir_design.c',
  'minimum_phase.c',
  'remez.c',
  'shaped_window.c',
  'taper.c',
  'wavelet.c',
)
