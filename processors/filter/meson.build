# Each name is a processor, defined in the file of that name.
families += {
  'filter': [
    'anti_alias_filter',
    'butterworth_filter',
    'butterworth_zero_phase',
    'chebyshev_filter',
    'comb_filter',
    'decimate',
    'filter',
    'fir_filter',
    'gaussian_smoothing_filter',
    'kaiser_filter',
  ],
}

# What the processors of this family share.
processor_sources += files(
  'cascade.c',
  'common.c',
  'convolver.c',
  'windowed.c',
)
